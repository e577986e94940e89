"""A forget takes what was named: no more across merges, teammates and clocks, and no less before an import."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.lab import stores
from tests.lab.asking import call
from tests.lab.machines import every_byte, pages
from tests.lab.wiki import folder
from tests.lab.world import repository


def test_a_date_is_exact_and_the_preview_prints_its_range(world, aimem, imported):
    noon = datetime.now(UTC).replace(hour=12)
    for days in (2, 3, 4):
        stores.Claude(world.home, world.project, start=noon - timedelta(days)).user(f"{days} days ago")
    imported()
    day = f"{noon - timedelta(3):%Y-%m-%d}"
    assert f"From {day} 00:00 to {day} 23:59" in aimem("forget", "--date", "3 days ago")
    for option in ("--date", "--before"):
        aimem("forget", option, f"{day}4", "--confirm", status=2)
    aimem("forget", "--date", "3 days ago", "--confirm")
    assert imported() == ["4 days ago", "2 days ago"]


@pytest.mark.parametrize("is_known", [True, False])
def test_text_is_forgotten_in_sessions_that_are_not_imported_yet(world, aimem, imported, is_known):
    known = stores.Claude(world.home, world.project).user("hello")
    if is_known:
        imported()
    known.user("bill Zorblatt")
    stores.Codex(world.home, world.project, start=stores.START + timedelta(1)).user("call zorblatt").say("Noted.")
    assert len(aimem("forget", "--text", "Zorblatt", "--json")["records"]) == 2
    aimem("forget", "--text", "Zorblatt", "--confirm")
    assert imported() == ["hello", "Noted."]
    aimem("reindex")
    assert imported() == ["hello", "Noted."] and b"orblatt" not in world.stored_bytes()


def test_a_global_forget_covers_a_project_that_was_never_imported(world, aimem):
    stores.Claude(world.home, other := repository(world, "other")).user("call Zorblatt").say("Noted.")
    aimem("forget", "--text", "Zorblatt", "--global", "--confirm")
    world.run("aimem", "import", cwd=other)
    assert [event["text"] for event in world.json("log", "--all", cwd=other)] == ["Noted."]


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("what", [["--page", "notes/setup"], ["--project"]])
@pytest.mark.parametrize("doomed", ["shop", "api"])
def test_a_forget_that_crosses_a_merge_takes_only_its_own(world, machines, on, doomed, what, first):
    both = one, two = machines("me", "me2")
    checkouts = {"shop": one.project, "api": repository(one, "api")}
    for name, one.project in checkouts.items():
        on(one, "write-page", "notes/setup", "--body", f"about {name}fruit")
        stores.Claude(one.home, one.project).user(f"{name} talk")
        on(one, "import")
    for machine in both:
        on(machine, "sync", world.root / "remote")
    on(two, "project", "merge", "api")
    time.sleep(1.1)  # Git's times are in whole seconds.
    one.project = checkouts[doomed]
    on(one, "forget", *what, "--confirm")
    for machine in (both[first], both[1 - first]) * 2:
        on(machine, "sync")
    (spared,) = checkouts.keys() - {doomed}
    for machine in both:
        assert set(pages(machine).values()) == {f"about {spared}fruit\n"}
        talk = {event["text"] for event in on(machine, "log", "--all", "--json")}
        assert talk == {f"{spared} talk"} | ({f"{doomed} talk"} if "--page" in what else set())
    assert pages(one) == pages(two)
    assert not [f for f in (one.data, two.data, world.root / "remote") if f"{doomed}fruit".encode() in every_byte(f)]


@pytest.mark.parametrize("team", [["--team"], []])
@pytest.mark.parametrize("had_seen", [True, False])
def test_two_forgets_of_one_page_take_only_the_lines_that_either_had_seen(world, machines, on, had_seen, team):
    everyone = alice, bob, carol = machines("alice", "bob", "carol")

    def sync(*order):
        for one in order:
            on(one, "sync", *team, world.root / "remote")

    for path in ("plan", "twin"):
        on(alice, "write-page", path, "--body", "for Hollis Vance" if path == "plan" else "unrelated")
    sync(*everyone)
    on(bob, "write-page", "plan", "--append", "--body", "A thought about lychees.")
    if had_seen:
        sync(bob, carol)
    for one in (alice, carol):
        on(one, "forget", "--page", "plan", "--confirm")
    sync(alice, bob, carol, *everyone)
    for one in everyone:
        assert sorted(pages(one).values()) == ["A thought about lychees.\n"] * (not had_seen) + ["unrelated\n"]
        assert b"Hollis" not in every_byte(one.data) and (b"lychees" in every_byte(one.data)) != had_seen


@pytest.mark.parametrize("team", [["--team"], []])
def test_forgets_of_two_pages_cross_and_spare_a_third_with_the_same_text(world, machines, on, team):
    alice, bob = machines("alice", "bob")
    for path, body in (("a", "same words"), ("b", "other words"), ("c", "same words")):
        on(alice, "write-page", path, "--body", body)
    for one in (alice, bob):
        on(one, "sync", *team, world.root / "remote")
    on(alice, "forget", "--page", "a", "--confirm")
    on(bob, "forget", "--page", "b", "--confirm")
    for one in (alice, bob, alice):
        on(one, "sync")
    assert pages(alice) == pages(bob) == {"c.md": "same words\n"}


@pytest.mark.parametrize("what", ["--project", "--session", "--date"])
def test_work_after_a_forget_is_kept_though_the_clock_was_set_back(world, aimem, imported, what):
    now = datetime.now(UTC)
    talk = stores.Claude(world.home, world.project, start=now - timedelta(seconds=30)).user("old work")
    imported()
    aimem(
        "forget",
        what,
        *{"--project": [], "--session": [talk.id], "--date": [f"{talk.now:%Y-%m-%d}"]}[what],
        "--confirm",
    )
    talk.now -= timedelta(seconds=20)
    talk.user("new work")
    assert imported() == ["new work"]
    aimem("reindex")
    aimem("forget", "--text", "something else", "--confirm")
    assert imported() == ["new work"]


def test_the_last_request_is_the_last_though_the_clock_was_set_back(world, aimem, imported):
    now = datetime.now(UTC)
    stores.Claude(world.home, world.project, start=now + timedelta(hours=2)).user("the older request").say("One.")
    imported()
    stores.Codex(world.home, world.project, start=now).user("the newer request").say("Two.")
    assert imported() == ["the older request", "One.", "the newer request", "Two."]
    assert call("memory_recent", limit=1)["sessions"][0]["first_request"] == "the newer request"


def test_a_page_takes_its_earlier_names_and_no_other_file_that_had_its_text(world, aimem):
    for path, body in (("other", "TODO"), ("other", "done"), ("old", "TODO")):
        aimem("write-page", path, "--body", body)
    aimem("delete-page", "other")
    wiki = folder(world)
    (wiki / "old.md").rename(wiki / "a.md")
    for name in ("a.md~", "c.txt"):
        (wiki / name).write_text("TODO\n")
    assert aimem("forget", "--page", "a", "--json")["pages_removed"] == ["a.md", "a.md~", "old.md"]
