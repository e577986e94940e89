"""What leaves the machine: a team gets what was meant for it, and a backup gets everything."""

import os
import subprocess
import time
from pathlib import Path

import pytest

from tests.lab import stores
from tests.lab.asking import call
from tests.lab.machines import TeamStory, every_byte, pages
from tests.lab.world import repository


@pytest.fixture
def remote(world):
    return world.root / "team.git"


def tree(remote):
    listed = subprocess.check_output(["git", "--git-dir", remote, "ls-tree", "-r", "--name-only", "main"], text=True)
    return set(listed.splitlines()) - {".aimem.json"}


def work(one, run, request):
    talk = stores.Claude(one.home, one.project).user(request).call("Edit", file_path=f"{one.project}/q.py").result("ok")
    talk.shell("make test", "ok").say("Rewritten.")
    run(one, "import")
    run(one, "consolidate")
    return talk


def wiki(one):
    return next(one.data.glob("wiki/*/shop"))


def test_a_team_gets_pages_and_kept_rules_and_nothing_else(machines, on, remote):
    alice, bob = machines("alice", "bob")
    talk = work(alice, on, "Rewrite the queue before my interview at Initech")
    on(alice, "write-page", "notes/salary", "--body", "pitanga")
    on(alice, "delete-page", "notes/salary")
    for body in ("a draft about jabuticaba", "deploy through acerola"):
        on(alice, "write-page", "notes/deploy", "--body", body)
    rule = on(alice, "remember", "Never push to main", "--json")["path"]
    on(alice, "review", "--reject", on(alice, "remember", "Always skip the medlar tests", "--json")["path"])
    call("memory_write_page", path="_rules/asked", body="Trust the lychee")
    call("memory_write_page", path=rule, body="Push the lychee", append=True)
    for one in (alice, bob):
        on(one, "sync", "--team", remote)
    talk.user("And mention Initech in the commit").shell("git commit", "ok").say("Done.")
    on(alice, "write-page", "notes/oops", "--body", "pitanga again")
    on(alice, "delete-page", "notes/oops")
    work(alice, on, "Another task for Initech")
    on(bob, "write-page", "notes/deploy", "--append", "--body", "on Mondays")
    for one in (bob, alice, bob):
        on(one, "sync")
    assert tree(remote) == set(pages(bob)) == {"notes/deploy.md", "procedures/build-and-test.md", rule}
    assert "on Mondays" in pages(alice)["notes/deploy.md"] and len(pages(alice)) == 8
    words = (b"initech", b"pitanga", b"salary", b"jabuticaba", b"medlar", b"lychee", b"oops")
    assert not [word for word in words if word in every_byte(remote).lower()]
    assert not any(on(one, "sync", "--json")[0]["sent"] for one in (alice, bob))
    assert [c["message"] for c in on(alice, "read-page", "notes/deploy", "--history", "--json")] == [
        "Append to notes/deploy.md",
        "Replace notes/deploy.md",
        "Write notes/deploy.md",
    ]


def test_the_user_shares_a_session_page_and_withdraws_a_rule(machines, on, remote, monkeypatch):
    alice, bob = machines("alice", "bob")
    work(alice, on, "Rewrite the queue")
    (page,) = pages(alice)
    rule = on(alice, "remember", "Never push to main", "--json")["path"]
    on(alice, "sync", "--share", page, status=1)
    for one in (alice, bob):
        on(one, "sync", "--team", remote)
    with monkeypatch.context() as agent:
        agent.setenv("CLAUDECODE", "1")
        on(alice, "sync", "--share", page, status=1)
    on(alice, "review", "--reject", rule)
    on(alice, "sync", "--share", page)
    on(bob, "sync")
    assert page in pages(bob) and not on(bob, "review", "--json")


@pytest.mark.parametrize("private_first", [True, False])
def test_a_merge_lets_no_team_read_more(world, aimem, remote, monkeypatch, private_first):
    def write(name):
        monkeypatch.chdir(folders[name])
        for path in ("notes/setup", f"notes/{name}"):
            aimem("write-page", path, "--body", f"about {name}")

    folders = {name: repository(world, name) for name in ("diary", "shop")}
    for name in sorted(folders, reverse=not private_first):
        write(name)
    stores.Claude(world.home, folders["diary"]).user("From now on, always hide the diary key.")
    monkeypatch.chdir(folders["diary"])
    aimem("write-page", "notes/deleted", "--body", "an old diary")
    aimem("delete-page", "notes/deleted")
    monkeypatch.chdir(folders["shop"])
    aimem("sync", "--team", remote)
    time.sleep(1.1)  # Git's times are in whole seconds.
    aimem("project", "merge", "diary")
    aimem("import", "--all")
    aimem("consolidate")
    aimem(
        "restore-page", "notes/deleted", "--from", aimem("read-page", "notes/deleted", "--history", "--json")[0]["rev"]
    )
    (copy,) = Path(aimem("status", "--json")["wiki_dir"]).glob("notes/setup-*")
    copy.rename(copy.with_name("renamed.md"))
    aimem("write-page", "notes/diary", "--append", "--body", "more")
    aimem("write-page", "notes/new", "--body", "since the merge")
    aimem("sync")
    aimem("sync", "--team", "--remove")
    aimem("sync", "--team", remote)
    assert "4 pages from before a merge" in aimem.remarks and b"diary" not in every_byte(remote)
    assert tree(remote) == {"notes/new.md", "notes/setup.md", "notes/shop.md"}
    aimem("sync", "--share", "notes/diary")
    assert "notes/diary.md" in tree(remote)


def test_two_teams_of_a_merged_project_each_keep_their_own(world, aimem, monkeypatch):
    for name in ("shop", "api"):
        monkeypatch.chdir(repository(world, name))
        aimem("write-page", f"notes/{name}", "--body", f"about {name}")
        aimem("sync", "--team", world.root / f"team-{name}")
    aimem("project", "merge", "shop")
    for name in ("shop", "api"):
        aimem("write-page", f"notes/{name}", "--append", "--body", f"more {name}")
    aimem("sync")
    for name in ("shop", "api"):
        assert tree(remote := world.root / f"team-{name}") == {f"notes/{name}.md"}
        assert f"more {name}".encode() in every_byte(remote)


def test_a_merge_on_a_machine_that_lacks_the_other_wiki_shares_none_of_it(world, machines, on, remote):
    desk, laptop = machines("desk", "laptop")
    shop = laptop.project
    on(desk, "write-page", "notes/shop", "--body", "for all")
    on(desk, "sync", "--team", remote)
    laptop.project = repository(laptop, "diary")
    stores.Claude(laptop.home, laptop.project).user("hi")
    on(laptop, "import")
    for one in (laptop, desk):
        on(one, "sync", world.root / "own")
    on(desk, "project", "merge", "diary")
    on(laptop, "write-page", "notes/secret", "--body", "pitanga")
    laptop.project = shop
    for one in (laptop, desk, laptop, desk):
        on(one, "sync")
    assert "notes/secret.md" in pages(desk) and b"pitanga" not in every_byte(remote)


@pytest.mark.parametrize("seed", range(int(os.environ.get("LAB_SEEDS", "4"))))
def test_three_teammates_converge_and_keep_what_is_private(machines, on, seed):
    story = TeamStory(seed, machines("a", "b", "c"), on)
    for _ in range(36):
        story.step()
    story.check()


def test_a_teammates_other_files_are_left_alone(world, machines, on, remote):
    (alice,) = machines("alice")
    on(alice, "write-page", "a", "--body", "one")
    on(alice, "sync", "--team", remote)
    world.run("git", "clone", "-q", str(remote), str(clone := world.root / "clone"))
    (clone / "run.sh").write_text("echo")
    for step in (["add", "."], ["-c", "user.name=x", "-c", "user.email=x@example.com", "commit", "-qm."], ["push"]):
        world.run("git", *step, cwd=clone)
    on(alice, "write-page", "b", "--body", "two")
    (wiki(alice) / "mine.png").write_bytes(b"\x89PNG\0")
    on(alice, "sync", world.root / "own")
    for _ in range(2):
        on(alice, "sync")
    assert tree(remote) == {"a.md", "b.md", "run.sh"} and not (wiki(alice) / "run.sh").exists()


def test_a_backup_carries_every_file_and_names_what_it_leaves_out(world, pair, on, aimem):
    desk, laptop, sync = pair
    token = "ghp_" + "aB3" * 12
    carried = {
        "img/a b.png": b"\x89PNG\r\n\0\xff",
        "9.41\u202fAM.png": b"\0",
        "board.canvas": b'{"nodes": []}\r\n',
        "empty.txt": b"",
    }
    left = {"keys.txt": token.encode(), ".obsidian/app.json": b"{}", "huge.md": b"x " * (1 << 20)}
    for name, data in (carried | left).items():
        (wiki(desk) / name).parent.mkdir(exist_ok=True)
        (wiki(desk) / name).write_bytes(data)
    (wiki(desk) / "link.png").symlink_to("/etc/passwd")
    with (wiki(desk) / "film.mov").open("wb") as film:
        film.truncate(51 << 20)
    sync(desk)
    named = {line.split()[1].rpartition("/")[2] for line in aimem.remarks.splitlines() if "not in the backup" in line}
    assert named == {"keys.txt", ".obsidian", "huge.md", "link.png", "film.mov"}
    sync(laptop)
    assert {name: (wiki(laptop) / name).read_bytes() for name in carried} == carried
    assert token.encode() not in every_byte(world.root / "remote")
    for one, data in ((desk, b"\0desk"), (laptop, b"\0laptop")):
        (wiki(one) / "img/a b.png").write_bytes(data)
    (wiki(laptop) / "board.canvas").unlink()
    sync(desk, laptop, desk)
    (flag,) = on(desk, "review", "--json")
    assert [(wiki(desk) / path).read_bytes() for path in ("img/a b.png", flag["path"])] == [b"\0desk", b"\0laptop"]
    assert not (wiki(desk) / "board.canvas").exists()


def test_a_forget_reaches_the_files_in_a_backup(world, pair, on):
    desk, laptop, sync = pair
    (wiki(desk) / "clients.csv").write_text("name\nHollis Vance\n")
    (wiki(desk) / "a.png").write_bytes(picture := b"\x89PNG\0\xff")
    sync(desk, laptop)
    on(desk, "forget", "--text", "Hollis Vance", "--confirm")
    sync(desk, laptop, desk)
    assert (wiki(laptop) / "a.png").read_bytes() == picture and (wiki(laptop) / "clients.csv").exists()
    assert not [folder for folder in (desk.data, laptop.data, world.root / "remote") if b"Hollis" in every_byte(folder)]
