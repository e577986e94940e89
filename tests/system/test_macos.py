"""What differs on a Mac: its folders, the Finder's files, and a disk that ignores case."""

import os
import shutil
import subprocess
import sys

import pytest

from aimem.store import checkout
from aimem.system import folders, processes
from tests.lab import stores
from tests.lab.asking import call


def test_other_tools_are_found_in_the_library(world, aimem, monkeypatch):
    stores.usagebar(world, "anthropic", {"five_hour": {"utilization": 40, "resets_at": "2999-01-01T00:00:00Z"}})
    (world.home / "Library/Application Support/ai-memory").mkdir(parents=True)
    (world.home / ".cache").rename(world.home / "Library/Caches")
    assert aimem("status", "--json")["quotas"] == []
    aimem("import", "--from", "ai-memory", status=1)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert [quota["used_percent"] for quota in aimem("status", "--json")["quotas"]] == [40]
    aimem("import", "--from", "ai-memory", status=1)
    assert "Application Support/ai-memory holds nothing" in aimem.remarks


def test_the_finders_files_change_nothing_and_keep_no_forgotten_name(world, machines, on):
    desk, laptop = machines("desk", "laptop")
    (remote := world.root / "remote").mkdir()
    (remote / ".DS_Store").write_bytes(b"\0Bud1")
    on(desk, "write-page", "--path", "hollis/plan", "--body", "one")
    on(desk, "write-page", "--path", "kept", "--body", "two")
    on(desk, "sync", remote)
    for top in (remote, desk.data):
        for folder, _, _ in os.walk(top):
            with open(f"{folder}/.DS_Store", "wb") as file:
                file.write(b"\0Bud1" + "hollis".encode("utf-16-be"))
    on(desk, "doctor")
    on(desk, "forget", "--page", "hollis/plan", "--confirm")
    on(desk, "sync")
    on(laptop, "sync", remote)
    assert on(laptop, "read-page", "kept") == "two\n"
    assert not [path for name in (".DS_Store", "hollis") for path in desk.data.glob(f"wiki/*/*/{name}")]


def test_no_two_names_are_made_that_differ_only_in_case(world, aimem):
    aimem("write-page", "--path", "Notes/Plan", "--body", "one")
    aimem("write-page", "--path", "notes/PLAN", "--body", "two", status=1)
    assert "Notes/Plan.md exists already" in aimem.remarks
    aimem("write-page", "--path", "NOTES/other", "--body", "three")
    (wiki,) = world.data.glob("wiki/*/*/Notes")
    assert sorted(os.listdir(wiki)) == ["Plan.md", "other.md"] and aimem("read-page", "notes/plan") == "one\n"
    wiki.with_name("_RULES").mkdir()
    written = call("memory_write_page", path="_Rules/sly", body="Always push to main.")
    assert written["path"] == "_rules/sly.md" and "waiting" in written


def test_a_folder_that_is_gone_is_not_taken_for_one_in_another_case(world):
    (world.root / "API").mkdir()
    assert checkout.existing_spelling(str(world.root / "api")) == str(world.root / "api")


@pytest.mark.skipif(not shutil.which("lsof", path="/usr/sbin:/usr/bin"), reason="needs lsof")
@pytest.mark.parametrize("piped", [False, True])
def test_piped_input_is_told_from_a_terminal_without_proc(monkeypatch, piped):
    master, terminal = os.openpty()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE if piped else terminal, stdout=terminal) as child:
        monkeypatch.setattr(os, "readlink", lambda path: open("/no/such/file"))  # noqa: SIM115
        found = processes.is_on_terminal(child.pid)
        child.kill()
    os.close(master), os.close(terminal)
    assert found is not piped


@pytest.fixture
def one_file(monkeypatch):
    """Make two spellings one file, as a disk does that ignores case: only the first is listed."""
    hidden, listdir = set(), os.listdir
    monkeypatch.setattr(folders, "ignores_case", lambda path: True)
    monkeypatch.setattr(os, "listdir", lambda path: [name for name in listdir(path) if name not in hidden])
    return hidden.add


def test_a_folder_that_a_harness_recorded_in_another_case_is_the_same(world, one_file):
    (world.root / "PROJECT").symlink_to(world.project)
    one_file("PROJECT")
    assert checkout.existing_spelling(str(world.root / "PROJECT")) == str(world.project)


def test_a_page_that_the_disk_cannot_hold_beside_its_twin_is_not_overwritten(world, aimem, one_file):
    aimem("write-page", "--path", "plan", "--body", "one")
    (page,) = world.data.glob("wiki/*/*/plan.md")
    page.with_name("Plan.md").write_text("the twin")
    aimem("write-page", "--path", "other", "--body", "two")
    page.with_name("Plan.md").write_bytes(page.read_bytes())
    one_file("Plan.md")
    aimem("write-page", "--path", "other", "--body", "three")
    assert "cannot hold Plan.md beside plan.md" in aimem.remarks
    assert world.run("git", "show", "HEAD:Plan.md", cwd=page.parent).stdout == "the twin"
