"""Going on from any session, side lines, worktrees and aborted launches, with a fake harness."""

import json
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.lab import fake_claude, stores
from tests.lab.terminal import Terminal
from tests.lab.world import repository

ONE_TURN = """
s = start(); s.turn(os.environ["ASK"], os.environ["SAY"])
print(json.dumps({"session": s.id, "resumed": "--resume" in sys.argv, "told": s.heard, "cwd": os.getcwd()}))
"""
TALKS = """
s = start(); print("ready", flush=True)
for line in sys.stdin:
    s.turn(*line.strip().split("/")); print(json.dumps(s.heard), flush=True)
"""


def leg(world, *options, ask="go on", say="going on", args=(), cwd=None, script=ONE_TURN):
    fake_claude.install(world, script)
    world.env |= {"ASK": ask, "SAY": say}
    done = world.run("aimem", "run", *options, *args, cwd=cwd)
    return json.loads(done.stdout) | {"remarks": done.stderr}


def names(world):
    return sorted(line["name"] for line in world.json("workstreams"))


class Talk:
    """An open session."""

    def __init__(self, world, *options):
        fake_claude.install(world, TALKS)
        self.process = world.start("aimem", "run", *options, "claude", stdin=subprocess.PIPE)
        assert self.process.stdout.readline() == "ready\n"

    def turn(self, ask, say):
        """What it is told with this prompt."""
        print(f"{ask}/{say}", file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


def test_an_old_session_goes_on_natively_and_stays_out_of_the_current_work(world):
    old = stores.Claude(world.home, world.project).user("Port the lexer").say("Half of the lexer is ported.")
    leg(world, "claude", ask="Tune the cache", say="The cache is tuned.")
    picked = leg(world, "--session", old.id[:8], say="The lexer is whole.")
    assert (picked["session"], picked["resumed"]) == (old.id, True) and "cache" not in picked["told"]
    back = leg(world, "claude")
    assert back["resumed"] and back["session"] != old.id and "lexer" not in back["told"]
    assert leg(world, "--session", f"claude:{old.id}")["session"] == old.id
    assert names(world) == [f"claude-{old.id[:8]}", "default"]


def test_a_session_whose_transcript_is_gone_or_of_another_harness_is_told_whole(world):
    gone = stores.Claude(world.home, world.project).user("Port the lexer").say("Half of the lexer is ported.")
    other = stores.Codex(world.home, world.project).user("Shard the queue").say("Two shards work.")
    world.run("aimem", "import")
    gone.path.unlink()
    picked = leg(world, "--session", gone.id)
    assert not picked["resumed"] and "Half of the lexer" in picked["told"] and "shards" not in picked["told"]
    hit = world.json("search", "shards")[0]["id"][:10]
    assert "Two shards work." in leg(world, "--session", hit, "claude")["told"]
    refused = world.run("aimem", "run", "--session", other.id, check=False)
    assert f"aimem run --session {other.id} claude" in refused.stderr


def test_a_workstreams_earlier_session_leaves_it_and_takes_what_it_knew(world):
    stores.Codex(world.home, world.project).user("Design the parser").say("Pratt parsing it is.")
    first = leg(world, "--adopt", "claude", ask="Write the parser", say="The parser is written.")
    leg(world, "--fresh", "claude", ask="Now the docs", say="The docs are done.")
    picked = leg(world, "--session", first["session"], "--fresh", "claude", say="Operators are added.")
    assert "Pratt" in picked["told"] and "parser is written" in picked["told"] and "docs" not in picked["told"]
    leg(world, "--session", first["session"], say="Precedence is fixed.")
    told = world.run("aimem", "delta", "codex", "--fresh").stdout
    assert "parser is written" in told and "Precedence" not in told and "Operators" not in told
    assert "Precedence is fixed." not in world.texts()


def test_a_workstreams_current_session_goes_on_in_it(world):
    first = leg(world, "claude")
    assert leg(world, "--session", first["session"])["resumed"] and names(world) == ["default"]


def test_a_session_goes_on_in_its_own_worktree_or_project(world):
    world.run("git", "worktree", "add", "-q", str(side := world.root / "side"))
    for folder in (side, repository(world, "elsewhere")):
        old = stores.Claude(world.home, folder).user("Port the lexer").say("Ported.")
        assert leg(world, "--session", old.id)["cwd"] == str(folder)
    assert [line["worktree"] for line in world.json("workstreams")] == [str(side)]


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["--session"], "needs an id"),
        (["--session", "feedbeef"], "nothing has the id"),
        (["--session", "feedbeef", "--adopt"], "exclude each other"),
        (["--session", "feedbeef", "claude", "--continue"], "exclude each other"),
        (["--from", "default", "claude"], "--new review --from default"),
        (["--new", "x", "--from", "nowhere", "claude"], "no workstream 'nowhere'"),
        (["--new", "x"], "name a harness"),
        (["cluade"], "Did you mean `claude`?"),
        (["--yollo", "claude"], "Did you mean `--yolo`?"),
        (["--new", "x", "claude", "--no-such-flag"], ""),
    ],
)
def test_a_launch_that_comes_to_nothing_says_why_and_leaves_no_workstream(world, args, said):
    world.fake("claude", "raise SystemExit(2)")
    done = world.run("aimem", "run", *args, check=False)
    assert done.returncode and said in done.stderr and world.json("workstreams", "--all") == []


def test_mistyped_names_get_a_suggestion(world, aimem):
    leg(world, "--new", "review", "claude")
    for args, meant in (
        (["claude", "--yolo"], "aimem run claude --yolo"),
        (["codx"], "aimem run codex"),
        (["sesions"], "aimem sessions"),
        (["log", "--workstream", "reveiw"], "review"),
        (["search", "--harness", "gemni", "x"], "gemini"),
    ):
        assert f"Did you mean `{meant}`?" in world.run("aimem", *args, check=False).stderr


def test_a_session_that_the_run_resumed_itself_is_not_offered_for_adoption(world):
    leg(world, "claude")
    now = datetime.now(UTC)
    newer = stores.Claude(world.home, world.project, start=now - timedelta(seconds=2)).user("Port the lexer").say("ok")
    resumes = f"time.sleep(1.5); sys.argv += ['--resume', {newer.id!r}]\n{ONE_TURN}"
    assert "--adopt" not in leg(world, "claude", "--continue", script=resumes)["remarks"]


@pytest.mark.needs("tmux")
def test_the_picker_filters_previews_and_goes_on(world):
    made = [stores.Claude(world.home, world.project, start=stores.START + timedelta(day)) for day in range(40)]
    for day, (one, subject) in enumerate(zip(made, ["léxer \x1b[31m", *["cache"] * 39], strict=True)):
        one.user(f"Rework the {subject} for case {day}").say(f"Finding number {day}.")
    fake_claude.install(world, "print('resumed', option('--resume'))")
    with Terminal(world) as terminal:
        terminal.keys("aimem run --session; echo status=$?\r")
        terminal.wait("Finding number 39.")
        terminal.keys("\x1b[B", whole=True)
        terminal.wait("Finding number 38.")
        terminal.keys("\x1b")
        terminal.wait("status=130")
        terminal.keys("aimem run --session\r")
        terminal.wait("40 of 40.")
        terminal.keys("LEXER")
        terminal.wait("Finding number 0.")
        terminal.keys("\r")
        terminal.wait(f"resumed {made[0].id}")
    assert len(names(world)) == 1


def test_side_lines_hear_each_other_once_while_both_are_open(world):
    main = Talk(world)
    main.turn("Write the queue", "The queue uses row locks.")
    side = Talk(world, "--new", "review", "--from", "default")
    opening = side.turn("Review it", "The lock is never released on error.")
    assert "row locks" in opening and 'side line of "default"' in opening
    assert main.turn("Add retries", "Retries back off twice.").count("never released") == 1
    heard = side.turn("Look again", "Fine now.")
    assert "back off twice" in heard and "row locks" not in heard and "never released" not in heard
    heard = main.turn("Thanks", "Welcome.")
    assert "Fine now." in heard and "never released" not in heard
    assert main.turn("More", "Done.") == ""
    assert "Done." in side.turn("Anything else?", "No.")
    assert "Fine now." not in world.texts() and "in use" in world.run("aimem", "run", "claude", check=False).stderr


def test_a_prompt_with_no_line_beside_it_starts_no_aimem(world):
    script = "s = start(); print(hooks('UserPromptSubmit')[0]['command']); time.sleep(1); print(os.listdir(Path(option('--plugin-dir')).parent))"
    fake_claude.install(world, script)
    line, listed = world.run("aimem", "run", "claude").stdout.splitlines()
    assert line.startswith("test -e ") and line.split()[2].endswith("/news") and "'news'" not in listed


def test_news_waits_for_the_next_launch_and_is_brief(world):
    leg(world, "claude", ask="Write the queue", say="The queue uses row locks.")
    leg(world, "--new", "review", "--from", "default", ask="Review it", say="Locks leak. " + "And more. " * 3000)
    told = leg(world, "claude", say="The leak is mended.")["told"]
    assert told.count("Locks leak.") == 1 and len(told) < 4500
    assert "Locks leak." not in leg(world, "claude")["told"]
    fresh = leg(world, "--workstream", "review", "--fresh", "claude")["told"]
    assert fresh.index("row locks") < fresh.index("News from") < fresh.index("leak is mended")


@pytest.mark.needs("tmux")
def test_a_second_launch_on_a_busy_workstream_is_offered_a_side_line(world):
    Talk(world).turn("Write the queue", "The queue uses row locks.")
    assert "--new NAME --from default claude" in world.run("aimem", "run", "claude", check=False).stderr
    fake_claude.install(world, "print('told' if 'row locks' in start().told else 'blank')")
    with Terminal(world) as terminal:
        terminal.keys("aimem run claude; echo status=$?\r")
        terminal.wait("Start the side line 'side'?")
        terminal.keys("n\r")
        terminal.wait("status=1")
        assert names(world) == ["default"]
        terminal.keys("clear; aimem run claude; echo status=$?\r")
        terminal.wait("Start the side line")
        terminal.keys("\r")
        terminal.wait("told\n")
        terminal.wait("status=0")  # A launch that is hung up before its first turn takes its workstream back.
    assert names(world) == ["default", "side"]


IN_A_WORKTREE = """
folder = f".claude/worktrees/{option('--worktree') or 'made-up'}"
if not os.path.isdir(folder):
    subprocess.run(["git", "worktree", "add", "-q", folder], check=True)
os.chdir(folder)
"""


def test_each_worktree_that_the_harness_makes_has_its_own_workstream(world):
    main = leg(world, "claude", say="Said in main.")
    made = leg(world, "claude", "--worktree", "feat", say="Said in feat.", script=IN_A_WORKTREE + ONE_TURN)
    assert not made["resumed"] and made["told"] == "" and "worktrees/feat" in made["remarks"]
    assert leg(world, "claude", "--worktree", "feat", script=IN_A_WORKTREE + ONE_TURN)["session"] == made["session"]
    unnamed = leg(world, "claude", "--worktree", "", say="Said somewhere.", script=IN_A_WORKTREE + ONE_TURN)
    for one, said, branch in ((made, "Said in feat.", "feat"), (unnamed, "Said somewhere.", "made-up")):
        told = world.run("aimem", "delta", "codex", cwd=one["cwd"]).stdout
        assert said in told and f"Branch {branch}," in told and "Said in main." not in told
    assert leg(world, "claude")["session"] == main["session"]


def test_a_new_worktree_does_not_take_a_removed_ones_workstream_and_a_moved_one_keeps_its_own(world):
    world.run("git", "worktree", "add", "-q", str(one := world.root / "one"))
    first = leg(world, "claude", cwd=one)
    world.run("git", "worktree", "move", str(one), str(moved := world.root / "moved"))
    assert leg(world, "claude", cwd=moved)["session"] == first["session"]
    world.run("git", "worktree", "remove", str(moved))
    world.run("git", "worktree", "add", "-q", str(two := world.root / "two"))
    assert [leg(world, "claude", cwd=folder)["told"] for folder in (two, world.project)] == ["", ""]


def test_a_session_that_moves_is_followed_and_ignored_paths_hold_there(world):
    (world.project / ".aimem.toml").write_text('[capture]\nignore_paths = ["vault/keys"]\n')
    moves = """
s = start(); s.turn("Work apart", "Entering.")
subprocess.run(["git", "worktree", "add", "-q", ".claude/worktrees/apart"], check=True)
s.cwd += "/.claude/worktrees/apart"
s.call("Read", file_path=s.cwd + "/vault/keys/one").result("the combination"); s.say("Working apart now."); print("{}")
"""
    leg(world, "claude", script=moves)
    for folder in (world.project / ".claude/worktrees/apart", world.project):
        told = world.run("aimem", "delta", "codex", cwd=folder).stdout
        assert "Working apart now." in told and "Branch apart," in told
    assert b"the combination" not in world.stored_bytes()


def test_a_moved_session_with_a_stub_left_behind_is_resumed(world):
    first = leg(world, "claude")
    (path,) = world.home.glob(".claude/projects/*/*.jsonl")
    (folder := path.parent.with_name("moved")).mkdir()
    shutil.move(path, folder)
    path.write_text(json.dumps({"type": "bridge-session", "sessionId": first["session"]}) + "\n")
    world.fake("claude", "import sys; print(*sys.argv)")
    assert f"--resume {first['session']}" in world.run("aimem", "run", "claude").stdout
    assert world.json("import")["problems"] == []


def test_codex_is_not_resumed_from_a_file_that_a_rewind_in_a_jail_has_left_behind(world):
    first = stores.Codex(world.home, world.project).user("Port the lexer").say("Ported.")
    later = stores.START + timedelta(hours=1)
    second = stores.Codex(world.home, world.project, first.id, later, segment="_next").user("Again").say("Done.")
    threads = stores.Database(
        world.home / ".codex/state_5.sqlite", "CREATE TABLE threads (id PRIMARY KEY, rollout_path)"
    )
    world.fake("codex", "import sys; print('resume' in sys.argv)")
    for known, resumed in ((second, "True\n"), (first, "False\n")):
        threads.insert("threads", first.id, str(known.path))
        assert world.run("aimem", "run", "--session", first.id).stdout == resumed


def test_a_pick_up_that_fails_or_finds_the_session_open_takes_it_from_no_workstream(world):
    first = leg(world, "claude", say="The parser is written.")
    world.fake("codex", "raise SystemExit(2)")
    world.run("aimem", "run", "--session", first["session"], "--new", "x", "codex", check=False)
    assert names(world) == ["default"]
    talk = Talk(world)
    assert "parser is written" in leg(world, "--session", first["session"], "--new", "y", "--fresh", "claude")["told"]
    talk.turn("More", "Said afterwards.")
    assert (
        "Said afterwards." in world.texts()
        and world.json("sessions", "--workstream", "default")[0]["session"] == first["session"]
    )


def test_a_synced_default_goes_to_the_main_checkout_and_no_other(world, machines, on):
    desk, laptop = machines("desk", "laptop")
    desk.run("git", "worktree", "add", "-q", str(side := desk.root / "side"))
    leg(desk, "claude", say="Said in main.")
    leg(desk, "claude", say="Said at the side.", cwd=side)
    for one in (desk, laptop):
        on(one, "sync", world.root / "remote")
    laptop.run("git", "worktree", "add", "-q", str(new := laptop.root / "new"))
    assert "Quoted history" not in leg(laptop, "claude", cwd=new)["told"]
    told = leg(laptop, "claude")["told"].partition("Quoted history")[2]
    assert "Said in main." in told and "at the side" not in told
