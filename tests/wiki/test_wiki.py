import json
import shutil
import signal
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from aimem.wiki import page as pages
from tests.lab import stores
from tests.lab.asking import call
from tests.lab.wiki import folder, git, write
from tests.lab.world import repository

SAMPLE = Path(__file__).parents[1] / "samples/wiki-v1"


def paths_found(aimem, *query):
    return [hit.get("path") for hit in aimem("search", "--json", *query)]


def test_write_append_delete_history_and_restore(world, aimem):
    write(aimem, "decisions/queue", "- first", "--title", 'KB: "retries"', "-t", "queue", "--pinned")
    write(aimem, "decisions/Queue", "more", "--append")
    assert aimem("read-page", "decisions/queue", "--json")["body"] == "- first\n\nmore\n"
    write(aimem, "decisions/queue.md", "second")
    front = yaml.safe_load((folder(world) / "decisions/queue.md").read_text().split("---")[1])
    assert front == {"title": 'KB: "retries"', "tags": ["queue"], "pinned": True}
    aimem("delete-page", "--path", "decisions/queue")
    aimem("read-page", "decisions/queue", status=1)
    history = aimem("read-page", "--path", "decisions/queue", "--history", "--json")
    assert [change["message"].split()[0] for change in history] == ["Delete", "Replace", "Append", "Write"]
    for change, body in ((history[-1], "- first\n"), (history[0], "second\n")):
        aimem("restore-page", "--path", "decisions/queue", "--from", change["rev"])
        assert aimem("read-page", "decisions/queue", "--json")["body"] == body
    assert {path.stat().st_mode & 0o077 for path in (world.data / "wiki").rglob("*")} == {0}
    assert git(world, "status", "--porcelain") == "" and folder(world) == world.data / "wiki/default/project"


def test_a_newer_version_or_another_spelling_is_not_overwritten(world, aimem):
    version = write(aimem, "site-plan", "one", "--json")["page_id"]
    call("memory_read_page", path="site-plan")
    (folder(world) / "site-plan.md").write_text("edited by hand\n")
    write(aimem, "site-plan", "two", "--if-version", version, status=1)
    write(aimem, "Site Plan", "two", status=1)
    assert call("memory_write_page", failing=True, path="site-plan", body="two")["reason"] == "precondition_failed"
    assert call("memory_read_page", path="site-plan")["body"] == "edited by hand\n"
    assert "replaced" in call("memory_write_page", path="site-plan", body="two")
    assert "exists" in call("memory_write_page", failing=True, path="site-plan", body="x", create_only=True)["error"]
    assert [version["author"] for version in call("memory_restore_page", path="site-plan")["versions"]][:2] == [
        "an agent, by MCP",
        "hand edit",
    ]


@pytest.mark.parametrize(
    "path",
    [
        "../x",
        "a/../../x",
        "/etc/x",
        "~/x",
        ".git/config",
        "a//b",
        "a\\..\\b",
        "out/x",
        "link.md",
        "",
        "a\nb",
        "数" * 80,
    ],
)
def test_a_path_cannot_leave_the_wiki(world, aimem, path):
    write(aimem, "first", "text")
    (outside := world.root / "outside").mkdir()
    (outside / "x.md").write_text("confidential")
    (folder(world) / "out").symlink_to(outside)
    (folder(world) / "link.md").symlink_to(outside / "x.md")
    write(aimem, path, "text", status=2)
    for command in (["delete-page"], ["restore-page", "--from", "HEAD"], *[["read-page"]] * bool(path)):
        aimem(*command, "--path", path, status=2)
    assert [file.read_text() for file in outside.iterdir()] == ["confidential"] and paths_found(
        aimem, "confidential"
    ) == []


def test_hand_edits_show_in_the_next_search_and_no_file_is_rewritten(world, aimem):
    write(aimem, "notes/a", "about walruses")
    assert paths_found(aimem, "walrus") == ["notes/a.md"]
    secret = "ghp_" + "z9Y8" * 9
    edits = {
        "notes/a.md": f"about penguins {secret}".encode(),
        "notes/b.md": "\ufeff---\r\nPinned: 'yes'\r\ntags: birds, cold\r\n---\r\nmore penguins\r\n".encode(),
        "notes/c.md": b"---\ntitle: KB: broken\npinned: true\n---\npenguins again\n",
    }
    for name, data in edits.items():
        (folder(world) / name).write_bytes(data)
    assert sorted(paths_found(aimem, "penguin")) == sorted(edits) and "notes/c.md cannot be read" in aimem.remarks
    assert paths_found(aimem, "walrus") == [] and paths_found(aimem, "birds") == ["notes/b.md"]
    assert {name: (folder(world) / name).read_bytes() for name in edits} == edits
    assert "more penguins" in aimem("briefing") and "penguins again" in aimem("briefing")
    assert secret not in git(world, "log", "-p") + aimem("read-page", "notes/a") and "hand edit" in git(
        world, "log", "-1"
    )
    write(aimem, "notes/c", "added", "--append")
    assert (folder(world) / "notes/c.md").read_bytes() == edits["notes/c.md"] + b"\nadded\n"
    (folder(world) / "notes/b.md").unlink()
    assert paths_found(aimem, "birds") == []


def test_an_edit_keeps_comments_and_unknown_keys_and_never_stacks_a_block(aimem):
    write(aimem, "a", "---\n# mine\nversion: 1.10\ntags:\n  - old\nowner: no\n---\ntext")
    write(aimem, "a", "---\nabstract: short\n---\nnew", "-t", "new")
    assert aimem("read-page", "a") == "---\n# mine\nversion: 1.10\ntags: [new]\nowner: no\nabstract: short\n---\nnew\n"


@given(
    st.lists(
        st.text(max_size=8)
        | st.sampled_from(["---\n", "a: ", "[", "&x ", "*x", "\n", "- ", "\t", "!!python/name:os.system "])
    ).map("".join),
    st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1),
)
def test_any_text_is_a_page_and_any_title_survives(text, title):
    page = pages.parse("a.md", text)
    assert json.dumps(page.to_json()) and page.body in text
    assert pages.edited(pages.parse("a.md", ""), "body", {"title": title}).title == title


def test_search_fuses_pages_entities_links_events_and_global(world, aimem):
    stores.Claude(world.home, world.project).user("maybe the zanzibar queue is slow")
    aimem("import")
    write(aimem, "decisions/queue", "We use row locks. See [[gotchas/expiry]].", "--entity", "Zanzibar")
    write(aimem, "gotchas/expiry", "Leases run out.")
    write(aimem, "style", "Never name a queue after an island.", "--global")
    found = paths_found(aimem, "zanzibar queue")
    assert found[0] == "decisions/queue.md" and set(found) == {
        "decisions/queue.md",
        None,
        "gotchas/expiry.md",
        "_global:style.md",
    }
    for hit in aimem("search", "--json", "--kind", "page", "queue"):
        assert aimem("show", hit["id"][:10]) == aimem("show", hit["path"]) and hit["snippet"] in aimem(
            "show", hit["path"]
        )
    before = aimem("search", "--json", "zanzibar queue"), aimem("briefing"), aimem("audit", "--json")
    shutil.rmtree(world.data / "index")
    assert (aimem("search", "--json", "zanzibar queue"), aimem("briefing"), aimem("audit", "--json")) == before


def test_twenty_writers_at_once_lose_nothing(world):
    writers = [
        world.start("aimem", "write-page", *flags, "--body", f"line {number}.")
        for number in range(10)
        for flags in (["--path", f"p{number}"], ["--path", "shared", "--append"])
    ]
    assert [writer.wait(120) for writer in writers] == [0] * 20
    assert sorted((folder(world) / "shared.md").read_text().split("\n\n")) == sorted(
        f"line {n}." + "\n" * (f"line {n}.\n" == (folder(world) / "shared.md").read_text()[-8:]) for n in range(10)
    )
    assert len(git(world, "ls-files", "*.md").split()) == 11 and git(world, "rev-list", "--count", "HEAD") == "21\n"


@pytest.mark.parametrize("first", [True, False], ids=["a new wiki", "an old one"])
def test_a_writer_killed_at_any_step_loses_nothing(world, aimem, first):
    write(aimem, "kept", "kept")
    for step in range(1, 300):
        if first:
            shutil.rmtree(world.data / "wiki")
        status = world.run(
            "killed",
            str(step),
            "write-page",
            "--path",
            "p",
            "--body",
            f"step {step}",
            check=False,
        ).returncode
        world.kill_all()
        wiki = Path(write(aimem, "next", f"after {step}").strip()).parent
        assert world.run("git", "status", "--porcelain", "*.md", cwd=wiki).stdout == ""
        if status != -signal.SIGKILL:
            break
    assert (
        status == 0 and step > 10 and "hand edit" not in git(world, "log") and git(world, "fsck", "--no-dangling") == ""
    )


def test_commits_ignore_the_users_git_set_up_and_a_planted_config(world, aimem, monkeypatch):
    (world.home / ".gitconfig").write_text("[commit]\ngpgsign = true\n[core]\nautocrlf = true\n")
    monkeypatch.setenv("GIT_DIR", str(world.project / ".git"))
    write(aimem, "a", "one")
    trap = f"touch {world.root}/ran"
    with (folder(world) / ".git/config").open("a") as config:
        config.write(f'[core]\nfsmonitor = {trap}\n[filter "x"]\nclean = {trap}\n')
    (folder(world) / ".gitattributes").write_text("* filter=x\n")
    (folder(world) / ".git/index.lock").touch()
    write(aimem, "a", "two")
    assert not (world.root / "ran").exists() and world.run("git", "rev-list", "--count", "HEAD").stdout == "1\n"


def test_a_lost_git_index_takes_no_file_out_of_the_history(world, aimem):
    write(aimem, "a", "one")
    (folder(world) / ".git/index").unlink()
    write(aimem, "b", "two")
    assert git(world, "ls-tree", "--name-only", "HEAD").split() == [".aimem.json", "a.md", "b.md"]
    assert git(world, "log", "--format=%s").splitlines() == ["Write b.md", "Write a.md", "Start the wiki"]


def test_wikis_follow_a_rename_and_a_merge_and_two_of_one_name_stay_apart(world, aimem):
    other = repository(world, "elsewhere/project")
    write(aimem, "same", "ours")
    for path in ("same", "only-theirs"):
        world.run("aimem", "write-page", "--path", path, "--body", "theirs", cwd=other)
    assert paths_found(aimem, "theirs") == []
    aimem("project", "rename", "work/shop")
    assert folder(world) == world.data / "wiki/work/shop"
    aimem("project", "merge", "project")
    assert len(paths_found(aimem, "theirs")) == 2 and aimem("read-page", "same") == "ours\n"
    assert "Write only-theirs.md" in git(world, "log") and len(list(world.data.glob("wiki/*/*"))) == 1
    changes = [change["change"] for change in aimem("audit", "--json")]
    assert "Name the project work/shop" in changes and any(
        change.startswith("Merge with project") for change in changes
    )


def test_the_stored_sample_of_format_1_opens_whole_and_a_newer_one_refuses_writes(world, aimem):
    world.run("git", "remote", "add", "origin", "https://example.com/team/shop.git")
    shutil.copytree(SAMPLE.with_name("ledger-v1") / "ledger", world.data / "ledger")
    wiki = shutil.copytree(SAMPLE, world.data / "wiki/default/shop")
    page = aimem("read-page", "decisions/row-locks", "--json")
    assert [page[name] for name in ("title", "tags", "entities", "pinned", "links")] == [
        "Row locks: why",
        ["queue"],
        ["Postgres"],
        True,
        ["gotchas/expiry"],
    ]
    assert paths_found(aimem, "postgres")[0] == "decisions/row-locks.md" and "Use pnpm" in aimem("briefing")
    (wiki / ".aimem.json").write_text((wiki / ".aimem.json").read_text().replace('"format": 1', '"format": 2'))
    write(aimem, "a", "text", status=1)
    assert "Upgrade" in aimem.remarks and aimem("read-page", "decisions/row-locks", "--json") == page
