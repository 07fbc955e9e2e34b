import pytest
from msgspec.structs import replace

import evodb
from evodb.cli import output, reports, sweep_report
from evodb.cli.progress import describe_progress
from evodb.core.text import readable_setting
from evodb.envs.double_pole import DoublePole
from evodb.sweeps.execute import Sweep


@pytest.fixture
def plain(db):
    return evodb.run("sane", seed=1, budget=5)


@pytest.fixture
def noisy(plain):
    facts = {"validated_fitness": 16.5, "restarts": 2, "unrepeatable": "it reads the clock"}
    return replace(plain, run=2, best_fitness=22.0, **facts)


def words_by_line(capsys):
    return [line.split() for line in capsys.readouterr().out.splitlines()]


def test_a_run_shows_its_validated_fitness_before_its_luck(plain, noisy, capsys):
    reports.print_run(noisy)
    shown = " ".join(capsys.readouterr().out.split())
    assert (
        "validated fitness 16.5, on the trials that chose the champion, so partly luck luckiest "
        "trial 22" in shown
    )
    assert "restarts 2" in shown
    assert "unrepeatable it reads the clock" in shown
    assert describe_progress(noisy).endswith("2 restarts, validated fitness 16.5")
    assert "best fitness" in describe_progress(plain)


def test_tables_have_only_the_columns_that_apply(plain, noisy, capsys):
    reports.print_runs([plain])
    assert words_by_line(capsys)[0][-2:] == ["evaluations", "best_fitness"]
    reports.print_runs([plain, noisy])
    head, *_, row = words_by_line(capsys)
    assert head[-4:] == ["validated_fitness", "best_fitness", "restarts", "unrepeatable"]
    assert row[-4:] == ["16.5", "22", "2", "yes"]
    runs = [plain, noisy, replace(noisy, validated_fitness=0.0, unrepeatable=None)]
    sweep_report.print_sweep(Sweep(runs, 3, 0, 0, 0, []), None)
    head, _, row = words_by_line(capsys)
    assert head[-3:] == ["validated_fitness", "restarted", "unrepeatable"]
    assert row[-5:] == ["0", "to", "16.5", "2", "1"]


def test_an_outside_run_has_no_made_up_seed_or_budget(plain, capsys):
    reports.print_run(replace(plain, seed=None, budget=0, external=True))
    lines = words_by_line(capsys)
    assert ["seed", "unknown"] in lines
    assert ["evaluations", "5"] in lines


def test_a_warning_is_one_plain_line(cli, monkeypatch):
    monkeypatch.setattr(DoublePole, "verify", lambda _: "it reads\nthe clock")
    ended = cli("run", "--algo", "sane", "--budget", 5)
    assert ended.err.startswith("Warning: double-pole doesn't repeat: it reads the clock.")
    assert "evodb replay" not in ended.err


def test_json_holds_a_file_name_that_is_not_utf_8(capsys):
    output.print_json({"files": ["caf\udce9"]})
    assert capsys.readouterr().out == '{"files":["caf\\\\udce9"]}\n'


def test_a_long_list_in_a_setting_is_shortened():
    assert readable_setting([64, 64]) == "[64, 64]"
    assert readable_setting([0.5] * 1000) == "[0.5, 0.5, 0.5, … 1,000 in all]"
