import getpass
import re
import socket
import subprocess

import numpy as np

import evodb


def git(*arguments):
    identity = "-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=false"
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def test_each_part_of_a_run_has_its_commit_and_none_splits_a_group(module, cli, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2")
    code = module("notes", "")
    evodb.run("sane", seed=0, budget=25)
    git("init", "--quiet")
    git("remote", "add", "origin", "https://me:hunter2@example.org/private.git")
    git("add", code.name)
    git("commit", "--quiet", "--message", "First")
    first = git("rev-parse", "HEAD")
    code.with_name("results.csv").write_text("not code")
    evodb.run("sane", seed=1, budget=25)
    code.write_text("# edited")
    evodb.resume(2, budget=50)
    git("commit", "--quiet", "--all", "--message", "Second")
    second = git("rev-parse", "HEAD")
    evodb.sweep("sane", seeds=[2], budget=25, workers=1)
    module("untracked", "")
    evodb.fork(2, 0)
    evodb.Recorder("a", "b").close()

    query = "select run, event, commit, dirty from provenance where run <> 4 or event = 'forked'"
    assert evodb.sql(query).fetchall() == [
        (1, "started", None, None),
        (2, "started", first, False),
        (2, "resumed", first, True),
        (3, "started", second, False),
        (4, "forked", second, True),
        (5, "started", second, True),
    ]
    assert [group.run_ids for group in evodb.compare().groups] == [[1, 2, 3]]
    [entry] = evodb.provenance(5)
    assert entry.cpu and entry.packages["numpy"] == np.__version__ and "pytest" in entry.packages
    assert f"{first}, then {first} with uncommitted changes" in cli("show", 2).out
    told = cli("sql", "from provenance", "--json").out + cli("show", 5).out
    secrets = [
        "hunter2",
        "example.org",
        str(code.parent),
        socket.gethostname(),
        f"/{getpass.getuser()}",
    ]
    assert [secret for secret in secrets if re.search(rf"(?<!\w){re.escape(secret)}\b", told)] == []


def test_a_run_starts_where_git_is_missing(module, monkeypatch):
    module("notes", "").with_name(".git").mkdir()
    monkeypatch.setenv("PATH", "")
    [entry] = evodb.provenance(evodb.Recorder("a", "b").close().run)
    assert (entry.commit, entry.dirty) == (None, None)
