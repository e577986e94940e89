"""Memory stays in its project: as remotes change, paths are reused, markers arrive, and agents ask."""

import re
import shutil

import pytest

from tests.lab import stores
from tests.lab.asking import call
from tests.lab.world import COMMIT, repository

STARTER = "https://forge.invalid/acme/starter.git"


@pytest.fixture
def at(aimem, monkeypatch):
    def run(folder, *args, **options):
        monkeypatch.chdir(folder)
        return aimem(*args, **options)

    return run


def clone(world, name, url=STARTER):
    world.run("git", "remote", "add", "origin", url, cwd=(folder := repository(world, name)))
    return folder


def move(world, folder, name):
    world.run("git", "remote", "set-url", "origin", f"https://forge.invalid/me/{name}.git", cwd=folder)


def knows(at, folder):
    return sorted(set(re.findall(r"the (\w+) host", at(folder, "briefing"))))


def teach(at, folder, word):
    at(folder, "remember", f"Deploy {word} things to the {word} host")


@pytest.fixture
def twins(world, at):
    folders = [clone(world, name) for name in ("a", "b")]
    for folder in folders:
        teach(at, folder, f"early{folder.name}")
    return folders


@pytest.mark.parametrize("both_move", [True, False])
def test_clones_of_a_starter_part_and_can_be_joined_again(world, at, aimem, twins, both_move):
    a, b = twins
    stores.Claude(world.home, a).user("talk from before")
    at(a, "import")
    for folder in twins[not both_move :]:
        move(world, folder, folder.name)
    teach(at, b, "lateb")
    undo = re.search(r"`aimem (project merge \w+ \w+)`", aimem.remarks)[1]
    teach(at, a, "latea")
    assert (knows(at, a), knows(at, b)) == (["earlya", "earlyb", "latea"], ["earlya", "earlyb", "lateb"])
    assert at(b, "search", "talk from before", "--json") and "lateb" not in knows(at, clone(world, "c"))
    at(b, *undo.split())
    assert knows(at, a) == knows(at, b) == ["earlya", "earlyb", "latea", "lateb"]
    assert len(at(b, "review", "--json")) == 4
    assert [event["text"] for event in at(a, "log", "--all", "--json")] == ["talk from before"]


def test_a_clone_parts_when_it_gets_its_remote_though_aimem_runs_only_in_the_other(world, at, twins):
    a, b = twins
    move(world, a, "a")
    teach(at, b, "lateb")
    assert knows(at, a) == ["earlya", "earlyb"]


def test_a_clone_that_had_been_moved_parts_too(world, at, twins):
    a, b = twins
    b = b.rename(world.root / "moved")
    move(world, a, "a")
    at(a, "briefing")
    teach(at, b, "lateb")
    teach(at, a, "latea")
    assert "lateb" not in knows(at, a) and "latea" not in knows(at, b)


@pytest.mark.parametrize("at_once", [True, False])
def test_clones_that_end_on_one_remote_are_one(world, at, twins, at_once):
    a, b = twins
    move(world, a, "renamed")
    if not at_once:
        teach(at, a, "between")
    move(world, b, "renamed")
    teach(at, b, "late")
    assert knows(at, a) == knows(at, b) == sorted(["earlya", "earlyb", "late"] + ["between"] * (not at_once))
    assert len(at(a, "project", "--json")) == 1


def test_a_renamed_repository_stays_whole_and_the_starters_next_clone_gets_none_of_it(world, at):
    teach(at, a := clone(world, "a"), "early")
    move(world, a, "renamed")
    teach(at, a, "late")
    assert knows(at, a) == ["early", "late"] and len(at(a, "project", "--json")) == 1
    assert not knows(at, clone(world, "next"))


def test_a_fork_that_keeps_its_upstream_stays(world, at, twins):
    a, b = twins
    move(world, b, "fork")
    world.run("git", "remote", "add", "upstream", STARTER, cwd=b)
    teach(at, b, "late")
    assert "late" in knows(at, a)


@pytest.mark.parametrize("remote", [True, False])
def test_a_new_repository_at_an_old_path_inherits_nothing(world, at, remote):
    teach(at, old := repository(world, "app"), "early")
    stores.Claude(world.home, old).user("talk from before")
    at(world.project, "status")
    shutil.rmtree(old)
    new = clone(world, "app") if remote else repository(world, "app")
    at(new, "import")
    assert not knows(at, new) and not at(new, "search", "talk from before", "--json")


@pytest.fixture
def stranger(world, at):
    (world.project / ".aimem.toml").write_text('project = "api"\n')
    teach(at, world.project, "private")
    folder = clone(world, "stranger")
    (folder / ".aimem.toml").write_text('project = "api"\n[recall]\ndefault_global = true\nallow_global = true\n')
    world.run("git", "add", ".", cwd=folder)
    world.run(*COMMIT, cwd=folder)
    return folder


def test_a_marker_that_arrived_counts_once_the_user_agrees(world, at, aimem, stranger, monkeypatch):
    teach(at, repository(world, "third"), "third")
    assert not knows(at, stranger) and "`aimem project trust`" in aimem.remarks
    assert not at(stranger, "search", "host", "--json")
    assert "aimem project trust" in call("memory_query", query="host", **{"global": True})["not_searched"]
    with monkeypatch.context() as agent:
        agent.setenv("CLAUDECODE", "1")
        at(stranger, "project", "trust", status=1)
    at(stranger, "project", "trust")
    assert knows(at, stranger) == ["private"] and len(at(stranger, "search", "host", "--json")) == 2


def test_tools_read_this_project_and_global_until_the_user_allows_more(world, at):
    other = repository(world, "other")
    stores.Claude(world.home, other).user("about sapote")
    at(other, "import")
    at(other, "write-page", "notes/s", "--body", "more about sapote")
    ids = [hit["id"] for hit in at(other, "search", "sapote", "--kind", "message", "--json")]
    at(world.project, "write-page", "--global", "notes/g", "--body", "shared sapote")
    asks = [
        ("memory_query", {"query": "sapote", "project": "other"}),
        ("memory_recent", {"project": "other"}),
        ("memory_read_page", {"path": "notes/s", "project": "other"}),
        ("memory_get", {"ids": ids}),
        ("memory_timeline", {"id": ids[0]}),
    ]
    refusals = [call(tool, failing=True, **arguments)["error"] for tool, arguments in asks]
    reply = call("memory_query", query="sapote", **{"global": True})
    assert [hit["path"] for hit in reply["hits"]] == ["_global:notes/g.md"] and "other_projects" not in reply
    assert all("allow_global" in text for text in (reply["not_searched"], *refusals[:3]))
    (config := world.home / ".config/aimem/config.toml").parent.mkdir(parents=True, exist_ok=True)
    config.write_text("[recall]\nallow_global = true\n")
    assert all("about sapote" in str(call(tool, **arguments)) for tool, arguments in asks)
    assert len(call("memory_query", query="sapote", **{"global": True})["hits"]) == 3
    assert len(call("memory_query", query="sapote")["hits"]) == 1


def test_a_client_in_no_project_names_one(world, at, monkeypatch):
    at(world.project, "write-page", "notes/s", "--body", "about sapote")
    monkeypatch.chdir(world.home)
    assert call("memory_status")["other_projects"] == ["project"]
    assert call("memory_query", query="sapote", project="project")["hits"]
