import shutil
import unicodedata

import pytest

from aimem.store.remote_names import name_of
from tests.lab import fake_claude, stores
from tests.lab.world import repository


@pytest.fixture
def work(world):
    """Do one turn in a folder. Gives what the project there then remembers."""
    fake_claude.install(world, "start().turn('ask', os.environ['SAY'])")

    def call(folder, words, *flags):
        world.env["SAY"] = words
        world.run("aimem", "run", *flags, "claude", cwd=folder)
        return replies(world, folder, "--all")

    return call


def replies(world, folder, *flags):
    return [event["text"] for event in world.json("log", *flags, cwd=folder) if event["role"] == "assistant"]


def test_two_folders_with_one_name_are_two_projects(world, work):
    work(repository(world, "work/api"), "one")
    assert work(repository(world, "personal/api"), "two") == ["two"]


def test_worktrees_clones_and_submodules_share_the_project_and_not_the_workstream(world, work):
    work(world.project, "main")
    world.run("git", "worktree", "add", "-q", str(world.root / "tree"))
    world.run("git", "clone", "-q", ".", str(world.root / "clone"))
    world.run("git", "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(repository(world, "lib")), "lib")
    (world.root / "tree/sub").mkdir()
    work(world.root / "tree/sub", "tree")
    assert work(world.root / "clone", "clone") == ["main", "tree", "clone"]
    assert replies(world, world.root / "tree") == ["tree"]
    assert replies(world, world.project / "lib") == ["main"]


def test_memory_follows_a_move_a_new_remote_a_renamed_one_and_a_marker(world, work):
    work(world.project, "one")
    stores.Claude(world.home, world.project).user("from before the move")
    world.project = world.project.rename(world.root / "moved")
    assert replies(world, world.project) == ["one"]
    assert world.json("import")["events"] == 1
    for change in (("add", "origin", "git@host:a/b.git"), ("set-url", "origin", "git@host:a/c.git")):
        world.run("git", "remote", *change)
        assert replies(world, world.project) == ["one"]
    (world.project / ".ai-memory.toml").write_text('workspace = "work"\nproject = "shop"\n')
    assert work(world.project, "two") == ["one", "two"]
    assert [(p["workspace"], p["name"]) for p in world.json("project")] == [("work", "shop")]


def test_home_swallows_no_other_folder_but_a_plain_project_takes_its_own(world, work):
    (world.home / "notes/deep").mkdir(parents=True)
    work(world.home, "home")
    assert work(world.home / "notes", "notes") == ["notes"]
    assert replies(world, world.home / "notes/deep") == ["notes"]


def test_rename_relink_and_merge(world, work):
    other = repository(world, "other")
    work(world.project, "one")
    work(other, "two")
    world.run("aimem", "project", "rename", "team/shop")
    assert world.json("project", "workspaces") == [
        {"name": "default", "projects": ["other"]},
        {"name": "team", "projects": ["shop"]},
    ]
    world.run("aimem", "project", "relink", "shop", cwd=other)
    assert replies(world, other, "--all") == ["one"]
    world.run("aimem", "project", "merge", "other")
    assert replies(world, other, "--all") == ["one", "two"]
    assert [project["name"] for project in world.json("project")] == ["shop"]


def test_workstreams_are_named_renamed_closed_and_reopened(world, work):
    work(world.project, "one")
    work(world.project, "two", "--new", "spike")
    for args, words in (
        (["--new", "spike"], "exists already"),
        (["--workstream", "nope"], "no workstream"),
        (["--new", "a/b"], "cannot be a name"),
    ):
        assert words in world.run("aimem", "run", *args, "claude", check=False).stderr
    world.run("aimem", "workstreams", "rename", "spike", "redis")
    assert replies(world, world.project, "--workstream", "redis") == ["two"]
    assert [hit["text"] for hit in world.json("workstream-search", "one two")] == ["one"]
    world.run("aimem", "workstreams", "close", "redis")
    assert [w["name"] for w in world.json("workstreams")] == ["default"]
    work(world.project, "three", "--workstream", "redis")
    assert replies(world, world.project, "--workstream", "redis") == ["two", "three"]


def test_inside_a_run_commands_mean_its_workstream_from_any_folder(world, work):
    work(world.project, "needle", "--new", "spike")
    fake_claude.install(world, "subprocess.run(['aimem', 'workstream-search', 'needle'], cwd='/')")
    assert "> needle" in world.run("aimem", "run", "--workstream", "spike", "claude").stdout


def test_folder_names_that_collide_and_unicode_forms(world):
    mine, theirs = repository(world, "项目é"), repository(world, "资料é")
    stores.Claude(world.home, unicodedata.normalize("NFD", str(mine))).user("mine")
    stores.Claude(world.home, theirs).user("theirs")
    world.run("aimem", "import", cwd=mine)
    assert [event["text"] for event in world.json("log", "--all", cwd=mine)] == ["mine"]
    assert world.json("import", "--all")["events"] == 1
    assert [event["text"] for event in world.json("log", "--all", cwd=theirs)] == ["theirs"]


@pytest.mark.parametrize(
    "url",
    [
        "git@Host.example:team/app.git",
        "https://u:p%40@host.example/team/app/",
        "ssh://git@host.example:22/team/app.git",
    ],
)
def test_remotes_are_normalised_without_credentials(url):
    assert name_of(url) == "host.example/team/app"


@pytest.mark.parametrize(
    ("spelled", "plain"),
    [
        ("work:team/app.git", "https://host.example/team/app"),
        ("ssh://git@lab-7/team/app", "https://lab-7.example/team/app"),
        ("hx:app", "https://host.example/team/app"),
        ("https://old.example/team/app", "git@host.example:team/app"),
        ("git@github.com-work:team/app", "https://github.com/team/app"),
        ("ssh://git@ssh.github.com:443/team/app.git", "https://www.github.com/team/app"),
        ("git@ssh.dev.azure.com:v3/org/team/app", "https://me@dev.azure.com/org/team/_git/app"),
        ("git@tunnel.example:team/app", "https://tunnel.example/team/app"),
    ],
)
def test_one_repository_is_one_project_however_its_remote_is_spelled(world, spelled, plain):
    (world.home / ".ssh/more").mkdir(parents=True)
    (world.home / ".ssh/more/work").write_text("Host other work\r\n\tHostname = host.example # ours\r\n")
    (world.home / ".ssh/config").write_text(
        "Include more/*\nHost lab-* !lab-0\n HostName %h.example\nHost github.com-work\n HostName ssh.github.com\n"
        "Host tunnel.example\n HostName 127.0.0.1\n"
    )
    (world.home / ".gitconfig").write_text(
        '[include]\n\tpath = .more\n[url "https://mirror.example/"]\n\tinsteadOf = https://github.com/\n'
    )
    (world.home / ".more").write_text(
        '[url "work:team/"]\n\tinsteadOf = hx:\n[url "https://host.example/"]\n\tinsteadOf = "https://old.example/"\n'
    )
    for name, url in (("one", spelled), ("two", plain)):
        world.run("git", "remote", "add", "origin", url, cwd=(folder := repository(world, name)))
        world.run("aimem", "write-page", "--path", name, "--body", "text", cwd=folder)
    (project,) = world.json("project")
    assert "mirror" not in str(project["aliases"]) and "127" not in str(project["aliases"])


@pytest.mark.parametrize("clue", ["remote", "seen", "unpruned", "came from"])
@pytest.mark.parametrize("everywhere", [[], ["--all"]], ids=["here", "all"])
def test_a_removed_worktrees_sessions_still_belong_to_the_project(world, clue, everywhere):
    world.run("git", "remote", "add", "origin", "git@host.example:team/app.git")
    (world.project / ".aimem.toml").write_text('[capture]\nignore_paths = ["vault/keys"]\n')
    world.run("git", "worktree", "add", "-q", str(side := world.root / "side"))
    if clue == "came from":
        one = stores.Claude(world.home, side)
        one.write({"type": "worktree-state", "worktreeSession": {"originalCwd": str(world.project)}})
    else:
        noted = {"git": {"repository_url": "https://host.example/team/app"}} if clue == "remote" else {}
        one = stores.Codex(world.home, side, **noted)
    one.user("ours").shell("cat vault/keys/one", "the combination")
    theirs = {"repository_url": "https://host.example/team/other"}
    stores.Codex(world.home, world.root / "side-by-side", git=theirs).user("theirs")
    if clue == "seen":
        world.run("aimem", "write-page", "--path", "a", "--body", "text")
    shutil.rmtree(side)
    if clue != "unpruned":
        world.run("git", "worktree", "prune")
    world.run("aimem", "import", *everywhere)
    assert [event["text"] for event in world.log("--all") if event["role"] == "user"] == ["ours"]
    assert b"the combination" not in world.stored_bytes()


def test_a_worktrees_opt_out_outlasts_it(world):
    world.run("aimem", "write-page", "--path", "a", "--body", "text")
    world.run("git", "worktree", "add", "-q", str(side := world.project / ".claude/worktrees/side"))
    (side / ".aimem.toml").write_text("[capture]\nenabled = false\n")
    stores.Claude(world.home, side).user("Nobody's business")
    assert world.json("import")["events"] == 0
    world.run("git", "worktree", "remove", "--force", str(side))
    assert (world.json("import")["events"], world.json("sessions")) == (0, [])
