import resource

import pytest

import evodb
from evodb.config import fields, registry
from evodb.config.overrides import Override
from tests.subprocesses import run_process

RUN = ("run", "--algo", "eusane", "--budget", 5)
CLEAN = '[algo]\nhidden = 4\nactivation = "logistic"\n\n[task]\nsteps = 50\n'


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (("--set", "algo.hiden=5"), "algo.hiden. Did you mean algo.hidden?"),
        (("--set", "task.hidden=5"), "did you mean algo.hidden?"),
        (("--set", "hidden=5"), "did you mean algo.hidden?"),
        (("--set", "algos.hidden=5"), "Did you mean algo?"),
        (("--set", "algo.hidden"), "KEY=VALUE"),
        (("--set", "algo.seed=3"), "--seed"),
        (("--set", "algo.noise=5"), "algo.noise must be a number from 0 to 1, not 5"),
        (("--set", "algo.noise=nan"), "algo.noise"),
        (("--set", "algo.noise=0,5"), "algo.noise"),
        (("--set", "algo.hidden=2.5"), "whole number"),
        (("--set", "algo.activation=tan"), "Did you mean tanh?"),
        (("--set", "algo.hidden=20", "--set", "algo.neurons=10"), "fewer than hidden"),
        (("--seed", "4x2"), "--seed"),
        (("--seed", -1), "seed"),
        (("--seed", 2**64), "seed"),
        (("--task", "doublepole"), "Did you mean double-pole?"),
        (("--preset", "papr"), "Did you mean paper?"),
        (("--name", "12"), "id"),
        (("--name", " "), "name"),
        (("--workers", 0), "workers"),
        (("--config", "nowhere.toml"), "nowhere.toml"),
        (("--sed", 3), "--seed"),
    ],
)
def test_bad_input_is_named_before_any_write(db, cli, arguments, named):
    result = cli(*RUN, *arguments)
    assert (result.code, result.out) == (2, "")
    assert named in result.err
    assert not list(db.parent.iterdir())


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"[algo]\nhiden = 4", "Did you mean algo.hidden?"),
        (b"[task]\nhidden = 4", "[algo]"),
        (b"[algo]\nnoise = 5", "from 0 to 1"),
        (b"[algorithm]\nhidden = 4", "Did you mean algo?"),
        (b"[algo]\nhidden = 4\nHidden = 5", "set twice"),
        (b"[algo]\nhidden: 4", "line 2"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (b"x = " + b"[" * 100_000, "TOML"),
        (b"#" * 2_000_000, "1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(db, cli, content, named):
    file = db.with_name("my settings.toml")
    file.write_bytes(content)
    result = cli(*RUN, "--config", file)
    assert (result.code, db.exists()) == (2, False)
    assert named in result.err
    assert str(file) in result.err


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace("\n", "  \n\t").replace("[algo]", "[ algo ]"),
        CLEAN.replace("4", '"4"').replace("50", "5e1"),
        'algo.hidden = 4\nalgo.activation = " Logistic "\ntask.steps = 50',
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(db, cli, saved):
    file = db.with_name("c.toml")
    file.write_bytes(saved.encode())
    settings = {"algo.hidden": 4, "algo.activation": "logistic", "task.steps": 50}
    clean = evodb.run("eusane", budget=5, settings=settings)
    assert cli(*RUN, "--config", file, "--json").json["config"] == clean.config


def test_flags_win_over_the_file_and_the_file_over_the_preset(db, cli):
    file = db.with_name("c.toml")
    file.write_text("[algo]\nhidden = 4\nneurons = 30")
    flags = ("--preset", " Paper", "--config", file, "--set", " ALGO.Hidden = 6 ", "--json")
    algo = cli(*RUN, *flags).json["config"]["algo"]
    assert (algo["hidden"], algo["neurons"], algo["genome"]) == (6, 30, "bits")


@pytest.mark.parametrize("seed", [0, 2**63, 2**64 - 1])
def test_every_unsigned_64_bit_seed_works(cli, seed):
    assert cli(*RUN, "--seed", seed, "--json").json["seed"] == seed
    assert cli("sql", "select seed from runs", "--json").json == [{"seed": seed}]
    assert cli("replay", 1).code == 0


def test_a_drawn_seed_is_stored_and_shown(cli):
    first = cli(*RUN)
    run = evodb.show(1)
    assert f"seed {run.seed}" in first.err
    assert cli(*RUN, "--seed", run.seed, "--json").json["digest"] == run.digest
    assert cli(*RUN, "--json").json["seed"] != run.seed


@pytest.mark.parametrize(
    "settings",
    [
        ["algo.neurons=1000000000"],
        ["algo.hidden=100000"],
        ["algo.hidden=256", "algo.neurons=100000", "algo.blueprints=100000"],
    ],
)
def test_sizes_past_the_limits_are_refused_under_a_cap_on_memory_and_time(db, settings):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    flags = [word for setting in settings for word in ("--set", setting)]
    process = run_process(*RUN, *flags, preexec_fn=cap)
    assert (process.returncode, db.exists()) == (2, False), process.stderr


@pytest.mark.parametrize("value", [1.5, True, "3", 1e19, 10**5000], ids=type)
@pytest.mark.parametrize("key", ["seed", "budget", "workers"])
def test_only_an_exact_whole_number_is_one(db, key, value):
    with pytest.raises(evodb.BadInput, match="whole number"):
        evodb.run("eusane", **{key: value})
    assert not db.exists()


@pytest.mark.parametrize("written", ["10.000", '"10.000"'])
def test_a_point_before_three_digits_is_ambiguous_in_an_integer(db, cli, written):
    file = db.with_name("c.toml")
    file.write_text(f"[algo]\nrestart = {written}")
    for words in (("--set", f"algo.restart={written}"), ("--config", file)):
        result = cli(*RUN, *words)
        assert (result.code, "10.000" in result.err, db.exists()) == (2, True, False)
    file.write_text(f"[sweep]\nalgo = 'sane'\nbudget = {written}")
    assert "Write 10000 or 10" in cli("sweep", "--config", file).err
    assert cli(*RUN, "--set", "algo.restriction=1.000").code == 0


def test_every_built_in_integer_setting_is_bounded():
    entries = [("algo", e) for e in evodb.algos()] + [("task", e) for e in evodb.tasks()]
    for role, entry in entries:
        settings = registry.find(role, entry.name).settings
        for setting in entry.settings:
            if type(setting.default) is int:
                with pytest.raises(evodb.BadInput, match=setting.name):
                    fields.validate(settings, Override(role, setting.name, 2**63))


def test_a_runs_config_serves_as_settings(db):
    first = evodb.run("eusane", seed=1, budget=30, settings={"algo.hidden": 4})
    again = evodb.run(first.algo, first.task, seed=1, budget=30, settings=first.config)
    assert (again.config, again.digest) == (first.config, first.digest)
