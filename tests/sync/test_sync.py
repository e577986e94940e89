"""One user's machines, and a bare folder between them."""

import os
import shutil
import signal
import socket
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aimem.sync.forget_plan import FORGOTTEN
from aimem.sync.gaps import overlay
from tests.lab import fake_claude, killed, stores
from tests.lab.hooks import begin, claude, settle
from tests.lab.machines import Story, every_byte, pages
from tests.lab.world import eventually


def edit(world, old, new, page="plan.md"):
    (path,) = world.data.glob(f"wiki/*/shop/{page}")
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    "seed", range(int(os.environ["LAB_SEEDS"])) if "LAB_SEEDS" in os.environ else [0, 1, 2, 3, 9, 33, 50, 57, 64]
)
def test_three_machines_converge_with_nothing_lost_and_nothing_forgotten_returning(machines, on, seed):
    story = Story(seed, machines("a", "b", "c"), on)
    for _ in range(36):
        story.step()
    story.check()


def test_a_sync_killed_at_any_step_is_safe_to_repeat(world, pair, on):
    desk, laptop, sync = pair
    stores.Claude(laptop.home, laptop.project).user("ask Hollis Vance").say("kept reply")
    on(laptop, "import")
    sync(laptop, desk)
    on(desk, "forget", "--text", "Hollis Vance", "--confirm")
    edit(desk, "one", "first")
    sync(desk)
    edit(laptop, "three", "third, says Hollis Vance")
    folders = (laptop.data, world.root / "remote")
    for folder in folders:
        shutil.copytree(folder, f"{folder}-saved")
    for step in killed.steps(7):
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(f"{folder}-saved", folder)
        if (status := laptop.run("killed", str(step), "sync", check=False).returncode) != 0:
            assert status == -signal.SIGKILL
            sync(laptop)
        assert pages(laptop) == {"plan.md": f"first\n\ntwo for {FORGOTTEN}\n\nthird, says {FORGOTTEN}\n"}, step
        assert [event["text"] for event in on(laptop, "log", "--all", "--json")] == ["kept reply"]
        assert not [folder for folder in folders if b"Hollis" in every_byte(folder)], step
        if status == 0:
            break
    assert status == 0 and step > 100


def test_edits_are_merged_and_overlapping_ones_are_both_kept_and_flagged(pair, on):
    desk, laptop, sync = pair
    edit(desk, "one", "first")
    edit(laptop, "three", "third")
    sync(desk, laptop, desk)
    assert pages(desk) == pages(laptop) == {"plan.md": "first\n\ntwo for Hollis Vance\n\nthird\n"}
    edit(desk, "two", "desk")
    edit(laptop, "two", "laptop")
    sync(desk, laptop, desk)
    (flag,) = on(desk, "review", "--json")
    assert (
        flag["status"] == "conflict"
        and "laptop for" in pages(desk)[flag["path"]]
        and "desk for" in pages(desk)["plan.md"]
    )


def test_a_forgotten_page_stays_gone_and_lines_added_to_it_are_kept(world, pair, on):
    desk, laptop, sync = pair
    edit(laptop, "two for", "2 for")
    on(laptop, "write-page", "--path", "plan", "--append", "--body", "An unrelated thought.")
    on(desk, "forget", "--page", "plan", "--confirm")
    sync(laptop, desk, laptop)
    assert pages(desk) == pages(laptop) and list(pages(desk).values()) == ["An unrelated thought.\n"]
    assert not [folder for folder in (desk.data, laptop.data, world.root / "remote") if b"Hollis" in every_byte(folder)]


def test_a_forget_reaches_names_and_what_a_stale_machine_made_from_the_events(world, pair, on):
    desk, laptop, sync = pair
    on(desk, "write-page", "--path", "people/hollis-vance", "--body", "A client.")
    session = stores.Claude(desk.home, desk.project).user("Draft the contract for Hollis Vance").say("Drafted.")
    on(desk, "import")
    sync(desk, laptop)
    on(laptop, "consolidate")
    on(laptop, "write-page", "--path", "people/hollis-vance", "--append", "--body", "Pays late.")
    on(desk, "forget", "--text", "Hollis Vance", "--confirm")
    session.path.unlink()
    sync(desk, laptop, desk)
    assert pages(desk) == pages(laptop) and "A client.\n\nPays late.\n" in pages(desk).values()
    assert not [
        folder for folder in (desk.data, laptop.data, world.root / "remote") if b"hollis" in every_byte(folder).lower()
    ]


def test_it_is_the_backup_and_the_restore(world, machines, on):
    (old,) = machines("old")
    fake_claude.install(old, "start().turn('make the queue safe', 'use row locks')")
    old.run("aimem", "run", "claude")
    settle(old)
    for body in ("first", "second"):
        on(old, "write-page", "--path", "plan", "--body", body)
    on(old, "remember", "--global", "Always answer briefly.")
    views = [("log", "--json"), ("read-page", "plan", "--history", "--json"), ("briefing",), ("delta", "codex")]
    before = [on(old, *view) for view in views]
    on(old, "sync", world.root / "remote")
    shutil.rmtree(old.data)
    on(old, "sync")
    assert [on(old, *view) for view in views] == before
    assert on(old, "sync", "--json") == [
        {
            "remote": str(world.root / "remote"),
            "pages": 0,
            "removed": 0,
            "segments": 0,
            "sent": 0,
            "unsent": 0,
            "conflicts": 0,
        }
    ]


def test_two_machines_that_each_began_have_one_project_and_one_line_of_work(world, machines, on):
    desk, laptop = machines("desk", "laptop", marker=False)
    shutil.rmtree(laptop.project / ".git")
    shutil.copytree(desk.project / ".git", laptop.project / ".git")
    for one in (desk, laptop):
        fake_claude.install(one, f"start().turn('asked on the {one.env['USER']}', 'done')")
        one.run("aimem", "run", "claude")
        settle(one)
    for one in (desk, laptop, desk):
        on(one, "sync", world.root / "remote")
    for one in (desk, laptop):
        assert len(on(one, "project", "--json")) == 1 and on(one, "delta", "codex").count("> asked on the") == 2


def test_it_runs_by_itself_around_direct_and_managed_sessions(pair, on):
    desk, laptop, _ = pair
    for one in (desk, laptop):
        on(one, "sync", "--auto")
    session = begin(desk).user("From now on, always answer in verse.").say("I will.")
    claude(desk, "SessionEnd", session)
    settle(desk)
    fake_claude.install(laptop, "start().turn('a request on the laptop', 'its reply')")
    laptop.run("aimem", "run", "claude")
    settle(laptop)
    assert "always answer in verse" in on(laptop, "briefing")
    begin(desk)
    settle(desk)
    assert "its reply" in desk.texts("--all")


def test_a_remote_that_never_answers_holds_up_no_session(pair, on):
    desk, _, _ = pair
    on(desk, "sync", "--auto")
    on(desk, "remember", "Always answer in verse.")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        config = desk.home / ".config/aimem/remotes.json"
        config.write_text(
            config.read_text().replace('"personal": "/', f'"personal": "http://127.0.0.1:{silent.getsockname()[1]}/')
        )
        fake_claude.install(desk, "start().turn('a request', 'its reply')")
        assert "in verse" in begin(desk).told and not desk.run("aimem", "run", "claude").stderr
    eventually(lambda: "cannot sync" in desk.run("aimem", "doctor", check=False).stdout)
    assert "its reply" in desk.texts()


def test_a_wrong_remote_is_refused_and_not_remembered(world, pair, on, aimem):
    desk, _, _ = pair
    world.run("git", "clone", "-q", "--bare", ".", str(code := world.root / "code.git"))
    for args, status in (
        ([code], 1),
        (["--team", code], 1),
        (["--team", world.root / "remote"], 2),
        (["ext::sh -c true"], 2),
        ([desk.project / ".aimem.toml"], 1),
    ):
        on(desk, "sync", *args, status=status)
        assert len(aimem.remarks.splitlines()) == 2
    assert len(world.run("git", "ls-remote", "--refs", str(code)).stdout.splitlines()) == 1
    assert [one["remote"] for one in on(desk, "sync", "--json")] == [str(world.root / "remote")]


@given(st.lists(st.sampled_from([" and ", "\n", ". Then ", "x", "Hollis Vance", "4471-b"]), max_size=12))
def test_two_scrubbings_of_one_text_overlay_to_both(pieces):
    text = "".join(pieces)
    one, other = text.replace("Hollis Vance", FORGOTTEN), text.replace("4471-b", FORGOTTEN)
    both, _, _ = overlay(one, other)
    assert "Hollis Vance" not in both and "4471-b" not in both
    assert overlay(text, text) == (text, [], []) and overlay(text, text + "!") is None


def test_forgetting_a_project_reaches_a_stale_machine_and_spares_what_it_wrote_since(world, pair, on):
    desk, laptop, sync = pair
    on(desk, "forget", "--project", "--confirm")
    time.sleep(1.1)  # Git's times are in whole seconds.
    on(laptop, "write-page", "--path", "new", "--body", "Written since.")
    sync(laptop, desk, laptop, desk)
    assert pages(desk) == pages(laptop) == {"new.md": "Written since.\n"}
    assert not [folder for folder in (desk.data, laptop.data, world.root / "remote") if b"Hollis" in every_byte(folder)]
    assert not any(on(one, "sync", "--json")[0]["sent"] for one in (laptop, desk))


def test_a_forgotten_page_does_not_survive_under_another_name(pair, on):
    desk, laptop, sync = pair
    (path,) = laptop.data.glob("wiki/*/shop/plan.md")
    path.rename(path.with_name("moved.md"))
    on(desk, "forget", "--page", "plan", "--confirm")
    sync(desk, laptop, desk)
    assert pages(desk) == pages(laptop) == {}


def test_a_page_and_a_folder_with_one_name_are_both_kept(pair, on):
    desk, laptop, sync = pair
    on(desk, "write-page", "--path", "n.md", "--body", "The page.")
    on(laptop, "write-page", "--path", "n.md/sub", "--body", "In the folder.")
    sync(desk, laptop, desk)
    assert pages(desk) == pages(laptop) and {"The page.\n", "In the folder.\n"} < set(pages(desk).values())


def test_a_forges_refusal_is_shown_in_its_own_words(world, aimem):
    world.run("git", "init", "-q", "--bare", str(remote := world.root / "forge"))
    reasons = [
        "GH013: Repository rule violations found",
        "- Changes to a protected branch need a pull request",
        "",
        "- A file was not found to be signed, and its tag already exists",
        "See \x1b[31mthe rules",
    ]
    (hook := remote / "hooks/pre-receive").write_text("#!/bin/sh\ncat <<E\n" + "\n".join(reasons) + "\nE\nexit 1")
    hook.chmod(0o755)
    aimem("write-page", "--path", "plan", "--body", "one")
    aimem("sync", f"file://{remote}", status=1)
    assert "it refused the push" in aimem.remarks and all(f"> {line}" in aimem.remarks for line in reasons[:4] if line)
    assert (
        not [word for word in ("network", "forget", "\x1b") if word in aimem.remarks] and "the rules" in aimem.remarks
    )
