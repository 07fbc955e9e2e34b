import pytest

import evodb


def test_a_task_is_chosen_by_the_spelling_that_ran_it(tmp_path, cli):
    file = tmp_path / "my tasks" / "bowl_task.py"
    file.parent.mkdir()
    file.write_text("def bowl(x):\n    return -sum(x * x)\n\n\nbowl.parameters = 2\n")
    assert cli("run", "--algo", "cne", "--task", f"{file}:bowl", "--budget", 20).code == 0
    evodb.run("cne", budget=20)
    for name in (f"{file}:bowl", "bowl_task.py:bowl", "bowl_task:bowl"):
        assert len(evodb.compare(task=name).groups) == 1
    with pytest.raises(evodb.BadInput, match="No run has the task"):
        evodb.compare(task="other.py:bowl")


def test_a_run_in_place_of_its_id_is_refused_in_one_line(db):
    with pytest.raises(evodb.BadInput, match=r"^Give the run's id or name, such as run\.run,"):
        evodb.show(evodb.run("cne", budget=20))
