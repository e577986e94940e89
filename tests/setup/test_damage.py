"""Damage is noticed, and a wiki carries on from its pages."""

import pytest

from tests.lab import stores
from tests.lab.machines import pages
from tests.lab.wiki import folder, git, write

PARTS = ["HEAD", "HEAD^{tree}", "HEAD:notes", "HEAD:notes/a.md", "HEAD~", "index", "refs/heads/main", "all"]


def damage(world, part):
    directory = folder(world) / ".git"
    if part == "all":
        paths = [path for path in directory.rglob("*") if path.is_file()]
    elif part.startswith("HEAD"):
        id_ = git(world, "rev-parse", part).strip()
        paths = [directory / "objects" / id_[:2] / id_[2:]]
    else:
        paths = [directory / part]
    for path in paths:
        path.chmod(0o600)
        path.write_bytes(b"")


def faults(world, *flags):
    done = world.run("aimem", "doctor", *flags, check=False)
    assert done.returncode == ("Fault:" in done.stdout), done.stderr
    return [line for line in done.stdout.splitlines() if line.startswith("Fault:")]


@pytest.mark.parametrize("part", PARTS)
def test_learning_goes_on_in_a_damaged_wiki(world, aimem, part):
    for body in ("first", "about loquat"):
        write(aimem, "notes/a", body)
    damage(world, part)
    stores.Claude(world.home, world.project).user("From now on, always answer in verse.")
    aimem("import")
    aimem("consolidate")
    write(aimem, "notes/b", "about jujube")
    assert "in verse" in aimem("briefing") and len(aimem("search", "loquat jujube", "--json")) == 2
    faults(world)
    assert not faults(world) and aimem("read-page", "notes/a", "--history", "--json")
    git(world, "fsck")


@pytest.mark.parametrize("part", PARTS)
def test_doctor_finds_and_mends_it_and_keeps_the_history_aside(world, aimem, part):
    for body in ("first", "about loquat"):
        write(aimem, "notes/a", body)
    damage(world, part)
    (fault,) = faults(world)
    assert "git history" in fault and not faults(world) and world.json("doctor")["set_aside"]
    aimem("forget", "--text", "loquat", "--confirm")
    assert not world.json("doctor")["set_aside"]


@pytest.mark.parametrize("part", ["HEAD", "HEAD:plan.md", "HEAD~:plan.md", "all"])
def test_a_mended_wiki_keeps_syncing(pair, on, part):
    desk, laptop, sync = pair
    on(desk, "write-page", "plan", "--append", "--body", "four")
    on(laptop, "write-page", "other", "--body", "five")
    damage(desk, part)
    sync(laptop, desk, laptop)
    assert pages(desk) == pages(laptop) and "four" in str(pages(laptop)) and "five" in str(pages(desk))


@pytest.mark.parametrize("pattern", ["wiki/*/*/.git/objects/pack/*.idx", "index/sync/*/.git/objects/*/*"])
def test_what_can_be_made_again_costs_no_history(pair, on, pattern):
    desk, laptop, sync = pair
    on(desk, "write-page", "plan", "--body", "rewritten")
    (folder(desk) / '"quoted".png').write_bytes(b"\0")
    git(desk, "gc")
    for path in desk.data.glob(pattern):
        path.chmod(0o600)
        path.write_bytes(b"")
    stores.Claude(desk.home, desk.project).user("hello")
    on(desk, "import")
    sync(desk, laptop)
    assert pages(laptop) == {"plan.md": "rewritten\n"} and on(laptop, "search", "hello", "--json")


@pytest.mark.parametrize("content", [b"", b"\0" * 64, b'{"a": '])
@pytest.mark.parametrize("pattern", ["state/places.json", "ledger/*/*.events.jsonl", "ledger/*/*.project.jsonl"])
def test_doctor_names_a_damaged_file(world, imported, pattern, content):
    stores.Claude(world.home, world.project).user("hello")
    imported()
    assert not faults(world)
    (path,) = world.data.glob(pattern)
    path.write_bytes(content)
    assert any(path.name in fault for fault in faults(world))


def test_a_damaged_line_is_read_again_and_a_torn_one_is_no_fault(world, aimem, imported):
    talk = stores.Claude(world.home, world.project).user("hello").say("there")
    imported()
    (path,) = world.data.glob("ledger/*/*.events.jsonl")
    path.write_bytes(path.read_bytes() + b'{"type":"ev')
    talk.user("again")
    imported()
    assert not faults(world)
    path.write_bytes(path.read_bytes().replace(b'"there"', b'\0there"'))
    (fault,) = faults(world)
    aimem("reindex")
    assert "1 line" in fault and imported() == ["hello", "there", "again"]
    assert not faults(world, "--clear") and not faults(world)
