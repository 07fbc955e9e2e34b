import shlex
import subprocess
import sys

import pytest

import evodb

FIELDS = {
    *("run", "name", "algo", "task", "seed", "status", "evaluations", "solved_at"),
    *("generations", "best_fitness", "digest"),
}
AWKWARD_NAME = "=[bold red]x[/] ':smile:\" \x1b[2J\n"


def test_the_main_job(cli):
    run = cli("run", "--algo", "eusane", "--seed", 0, "--name", "first", "--json").json
    assert run.keys() >= FIELDS
    assert (run["status"], run["best_fitness"]) == ("solved", 120_000)
    assert cli("show", "first", "--json").json == cli("resume", 1, "--json").json == run
    assert cli("runs", "--json").json == [run]
    assert cli("replay", "first", "--json").json["identical"]
    assert cli("check", "--json").json["ok"]
    (row,) = cli("sql", "select count(*) as n, max(credit) as top from credits", "--json").json
    assert row == {"n": 10 * run["evaluations"], "top": 120_000}


def test_every_suggestion_after_a_run_works(cli):
    result = cli("run", "--algo", "sane", "--budget", 10, "--preset", "paper")
    lines = [shlex.split(line) for line in result.err.splitlines() if line.startswith("  evodb")]
    assert lines[0][1] == "resume"
    assert {cli(*words[1:]).code for words in lines if words[1] != "tui"} == {0}


def test_a_name_is_unique_and_a_near_miss_is_offered(cli):
    evodb.run("sane", budget=1, name="baseline")
    assert cli("run", "--algo", "sane", "--name", "baseline").code == 2
    assert "Did you mean baseline?" in cli("show", "basline").err
    assert len(evodb.runs()) == 1


@pytest.mark.parametrize(
    "command",
    [
        ("show", 2),
        ("show", 10**30),
        ("show", "²"),
        ("show", "\udcff"),
        ("replay", 1, "--trial", 9),
        ("resume",),
        ("resume", 1, "--all"),
        ("nonsense",),
        ("algos", "nope"),
        ("run", "--algo", "sane", "--config", "~no-such-user/x"),
        ("merge", "~no-such-user/x"),
    ],
)
def test_references_to_nothing_are_bad_input(cli, command):
    evodb.run("sane", budget=1)
    assert cli(*command).code == 2


@pytest.mark.parametrize("command", [("runs",), ("show", 1), ("sql", "select name from runs")])
def test_names_stay_text(cli, command):
    evodb.run("sane", budget=1, name=AWKWARD_NAME + "end")
    shown = cli(*command).out
    assert "=[bold red]x[/] ':smile:\" \\x1b[2J\\nend" in shown
    assert "\x1b" not in shown


def test_the_catalog_describes_every_setting(cli):
    for kind in ("algos", "tasks"):
        for entry in cli(kind, "--json").json:
            assert entry["summary"]
            assert all(setting["description"] for setting in entry["settings"]), entry["name"]
    assert "algo.hidden" in cli("algos", "eusane").out


@pytest.mark.parametrize("command", [["--help"], ["runs"], ["show", "1"]])
def test_light_commands_load_nothing_heavy(db, command):
    evodb.run("sane", budget=1)
    heavy = {"numba", "duckdb", "scipy", "alembic", "textual", "pandas", "pyarrow"}
    script = (
        f"import sys; from evodb.cli.main import execute; assert execute({command}) == 0;"
        f"assert not (found := {heavy} & sys.modules.keys()), found"
    )
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


def test_bash_completes_commands_and_options(cli):
    script = cli("completion", "bash").out
    function = script.split("complete -F ")[1].split()[0]

    def offers(*words):
        line = f"COMP_WORDS=({' '.join(words)}); COMP_CWORD={len(words) - 1}; {function}"
        program = f'{script}\n{line}; echo "${{COMPREPLY[@]}}"'
        return subprocess.check_output(["bash"], input=program, text=True).split()

    assert "resume" in offers("evodb", "res")
    assert offers("evodb", "run", "--pre") == ["--preset"]


def test_values_after_a_space_are_named_with_the_remedy(cli):
    refused = cli("sweep", "--algo", "sane", "eusane")
    assert refused.code == 2
    assert "Unexpected argument: eusane. An option takes one value" in refused.err
