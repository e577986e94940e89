"""What a release stored still opens whole, and what it accepted is still accepted.

`scripts/write_release_sample.py` writes a release's sample, once. A later version may add to what it shows.
"""

import contextlib
import json
import shlex
from pathlib import Path

import pytest

from aimem import cli, harness_profiles
from aimem.harness_profiles import known_agents
from aimem.launcher import hook_payload, options
from tests.lab import interface, release_sample
from tests.lab.machines import every_byte
from tests.lab.release_sample import MACHINE, PERSONAL, TEAM, TRANSCRIPTS
from tests.lab.world import World

SAMPLES = sorted((Path(__file__).parent / "samples").glob("release-*"))
OF_ONE_MACHINE = ("paths", "current", "worktree")


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def sample(request):
    return request.param


@pytest.fixture
def alice(world, sample):
    """The stored machine, with its checkouts and remotes."""
    world.env["USER"] = "alice"
    release_sample.unpack(sample, world, *MACHINE, PERSONAL, TEAM)
    for name, about in stored(sample, "about.json")["checkouts"].items():
        release_sample.make_checkout(world, name, about)
    return world


@pytest.fixture
def run(aimem, monkeypatch):
    """Run a `--json` command in this process, in a checkout of any world."""

    def call(world, checkout, *args):
        for name, value in world.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(world.root / checkout)
        return aimem(*args, "--json")

    return call


def stored(sample, name):
    text = (sample / name).read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()] if name.endswith(".jsonl") else json.loads(text)


def lacking(now, then, ignored=(), where=""):
    """What `now` no longer has of `then`. It may have more fields and more entries, in any order."""
    if isinstance(then, dict) and isinstance(now, dict):
        wanted = [name for name in then if name not in ignored]
        gone = [f"{where}.{name} is gone" for name in wanted if name not in now]
        return gone + [
            fault
            for name in wanted
            if name in now
            for fault in lacking(now[name], then[name], ignored, f"{where}.{name}")
        ]
    if isinstance(then, list) and isinstance(now, list):
        faults, left = [], list(now)
        for at, entry in enumerate(then):
            match = next((n for n, other in enumerate(left) if not lacking(other, entry, ignored)), None)
            if match is None:
                nearest = (lacking(other, entry, ignored, f"{where}[{at}]") for other in left)
                faults += min(nearest, key=len, default=[f"{where}[{at}] is gone"])
            else:
                del left[match]
        return faults
    return [] if (type(now), now) == (type(then), then) else [f"{where} was {then!r:.200} and is {now!r:.200}"]


def no_longer_shown(run, world, sample, ignored=()):
    """Events must also keep their order and come once, and no rule that was turned down may be back."""
    faults = []
    for shown in stored(sample, "shown.jsonl"):
        args, then = shown["args"], shown["printed"]
        where = f"{shown['in']}: aimem {' '.join(args)}: "
        now = release_sample.neutral(run(world, shown["in"], *args), world)
        faults += lacking(now, then, ignored, where)
        if args[0] == "log":
            ids = [event["id"] for event in then]
            if [event["id"] for event in now if event["id"] in ids] != ids:
                faults.append(f"{where}the events are in another order")
        if args[0] == "review":
            known = {entry["path"] for entry in then}
            faults += [
                f"{where}{one['path']} is back" for one in now if one["type"] == "rule" and one["path"] not in known
            ]
    return faults


def returned(sample, *folders):
    """The forgotten words that these folders hold, in any file or git object."""
    held = b"".join(map(every_byte, folders)).lower()
    return [word for word in stored(sample, "about.json")["forgotten"] if word.lower().encode() in held]


def paths(run, world):
    return {page["path"] for page in run(world, "shop", "read-page")}


def project_in(run, world, checkout):
    return next((project["id"] for project in run(world, checkout, "project") if project["current"]), None)


def test_the_data_folder_shows_all_that_it_showed(sample, alice, run):
    assert no_longer_shown(run, alice, sample) == []
    assert paths(run, alice).isdisjoint(stored(sample, "about.json")["deleted"])


@pytest.mark.parametrize("moved", [False, True], ids=["in place", "moved"])
def test_each_checkout_belongs_to_its_project(sample, alice, run, moved):
    checkouts = stored(sample, "about.json")["checkouts"]
    folders = {name: (alice.root / name).rename(alice.root / f"{name}-moved") if moved else name for name in checkouts}
    found = {name: project_in(run, alice, folder) for name, folder in folders.items()}
    assert found == {name: about["project"] for name, about in checkouts.items()}


def test_a_fresh_machine_restores_everything_from_the_personal_remote(sample, world, run):
    world.env["USER"] = "alice"
    release_sample.unpack(sample, world, PERSONAL)
    checkouts = stored(sample, "about.json")["checkouts"]
    for name, about in checkouts.items():
        release_sample.make_checkout(world, name, {key: value for key, value in about.items() if key != "born"})
    run(world, "scratch", "sync", world.root / PERSONAL)  # The one checkout that only its first commit can place.
    for name in [name for name, about in checkouts.items() if ".aimem.toml" in about.get("committed", {})]:
        world.run("aimem", "project", "trust", cwd=world.root / name)  # The changelog's step for a new checkout.
    travelling = {name: about["project"] for name, about in checkouts.items() if not about.get("relinked")}
    assert {name: project_in(run, world, name) for name in travelling} == travelling
    assert no_longer_shown(run, world, sample, OF_ONE_MACHINE) == []
    assert paths(run, world).isdisjoint(stored(sample, "about.json")["deleted"])
    assert returned(sample, world.data) == []


def test_the_stored_machine_keeps_syncing_with_both_remotes(sample, alice, run):
    about = stored(sample, "about.json")
    with World() as carol, World() as laptop:
        carol.env["USER"], laptop.env["USER"] = "carol", "alice"
        for other in (carol, laptop):
            release_sample.make_checkout(other, "shop", about["checkouts"]["shop"])
        run(alice, "shop", "write-page", "notes/from-alice", "--body", "Written after the upgrade.")
        assert {Path(tally["remote"]).name for tally in run(alice, "shop", "sync")} == {PERSONAL, TEAM}
        run(carol, "shop", "sync", "--team", alice.root / TEAM)
        run(laptop, "shop", "sync", alice.root / PERSONAL)
        for other, name in ((carol, "carol"), (laptop, "laptop")):
            assert "after the upgrade" in run(other, "shop", "read-page", "notes/from-alice")["body"]
            run(other, "shop", "write-page", f"notes/from-{name}", "--body", f"Written by {name}.")
            run(other, "shop", "sync")
        run(alice, "shop", "sync")

        assert run(alice, "shop", "read-page", "notes/from-carol")["teammate"] == "carol"
        assert "by laptop" in run(alice, "shop", "read-page", "notes/from-laptop")["body"]
        assert lacking(release_sample.team_pages(alice), about["team pages"]) == []
        assert set(about["team pages"]) - paths(run, carol) == set()
        assert no_longer_shown(run, alice, sample) == []
        assert all(paths(run, one).isdisjoint(about["deleted"]) for one in (alice, carol, laptop))
        assert returned(sample, alice.data, carol.data, laptop.data, alice.root / PERSONAL, alice.root / TEAM) == []


def test_importing_the_same_transcripts_doubles_nothing_and_brings_back_nothing_forgotten(sample, alice, run):
    def messages():
        return [
            event["id"] for event in run(alice, "shop", "log", "--all", "--limit", "0") if event["kind"] == "message"
        ]

    before = messages()
    release_sample.unpack(sample, alice, *TRANSCRIPTS)
    assert returned(sample, *(alice.root / part for part in TRANSCRIPTS))
    assert run(alice, "shop", "import")["found"]
    run(alice, "shop", "consolidate")
    assert messages() == before
    assert returned(sample, alice.data) == []


def test_every_command_and_flag_is_accepted(sample, capsys):
    lines = stored(sample, "command-lines.json")
    for command, own in lines["argparse"].items():
        for words in map(shlex.split, own):
            # `search` and `remember` take a flag that they do not know for text, which their parser never sees.
            _, read = interface.read_by_parser([command, *words])
            assert [word for arg in read for word in arg.split("=")] == words, command
    helps = [f"{command} {flag}" for command in (*lines["argparse"], "run", "mcp", "hook") for flag in ("-h", "--help")]
    for line in (*helps, *lines["before the command"]):
        with pytest.MonkeyPatch.context() as patch, contextlib.suppress(SystemExit):
            patch.setenv("AIMEM_DATA_DIR", "")  # So that --data-dir does not outlast its line.
            assert cli.dispatch(line.split()) == 0, line
        assert any(capsys.readouterr()), line


def test_run_reads_every_flag_and_knows_every_harness(sample):
    lines = stored(sample, "command-lines.json")
    for flag in lines["run"]:
        given = options.parse([*flag.split(), "claude"])
        assert given.harness == "claude" and given != options.parse(["claude"]), flag
        assert options.parse([flag.replace(" ", "="), "claude"]) == given
    assert options.parse(["claude", "--yolo"]) == options.parse(["--yolo", "claude"])
    assert [harness_profiles.get(name).name for name in lines["harnesses"]] == lines["harnesses"]


def test_hook_and_mcp_act_on_every_flag(sample, alice):
    def filled(flags, **values):
        return [values.get(word, word) for flag in flags for word in flag.split()]

    def told(flags, session, **values):
        argv = filled(flags, AGENT="claude", EVENT="SessionStart", **values)
        given = {"session_id": session, "cwd": str(alice.root / "shop"), "source": "startup"}
        return alice.run("aimem", "hook", *argv, stdin=json.dumps(given), cwd=alice.root / "shop").stdout

    lines = stored(sample, "command-lines.json")
    assert [known_agents.get(name).name for name in lines["agents"]] == lines["agents"]
    assert all(map(hook_payload.moment_of, lines["hook events"]))
    assert "whole cents" in told([flag for flag in lines["hook"] if not flag.startswith("--run")], "direct")
    with interface.running(alice, "shop") as (folder, session):
        alice.env["AIMEM_HOOKS"] = "off"  # Only a run's own hook answers now.
        assert "whole cents" in told(lines["hook"], session, FOLDER=folder)
        direct = alice.json("finalize-session", "--all", cwd=alice.root / "shop")["sessions"]
        assert session not in [one["session"] for one in direct]
        for flag in lines["mcp"]:
            argv = filled([flag], AGENT="claude", FOLDER=folder)
            (status,) = interface.ask_mcp(alice, "shop", [("tools/call", {"name": "memory_status"})], *argv)
            workstream = json.loads(status["content"][0]["text"])["workstream"]
            assert workstream == ("live" if folder in argv else "default"), flag


def test_every_json_field_is_printed(sample, alice, run):
    gone = {}
    with interface.busy(alice):
        for command in stored(sample, "json-fields.jsonl"):
            at, args = command["in"], command["args"]
            if args[0] == "doctor":  # Its status depends on what it finds.
                printed = json.loads(alice.run("aimem", *args, "--json", cwd=alice.root / at, check=False).stdout)
            else:
                printed = run(alice, at, *args)
            if names := set(command["fields"]) - interface.fields(printed):
                gone[" ".join(args)] = names
    assert gone == {}


def test_every_mcp_tool_takes_its_arguments_and_gives_its_fields(sample, alice):
    interface.configure(alice)
    now, then = interface.mcp_tools(alice), stored(sample, "mcp-tools.json")
    assert lacking(now, then, ignored=["required"]) == []
    assert {name: new for name in then if (new := set(now[name]["required"]) - set(then[name]["required"]))} == {}
    calls, faults = stored(sample, "mcp-calls.jsonl"), []
    for checkout in dict.fromkeys(call["in"] for call in calls):
        own = [call for call in calls if call["in"] == checkout]
        replies = interface.mcp_replies(alice, checkout, [(call["tool"], call["arguments"]) for call in own])
        for call, reply in zip(own, replies, strict=True):
            faults += lacking(reply, call["reply"], ["fields"], where := f"{call['tool']} {call['arguments']}")
            faults += [f"{where}: {name} is gone" for name in call["reply"]["fields"] if name not in reply["fields"]]
    assert faults == []
