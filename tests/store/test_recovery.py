"""Nothing lost and nothing doubled, whatever happens to the process, the disk or the index."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aimem import harness_profiles
from aimem.events import Draft
from aimem.harness_profiles.base import Source
from aimem.store import ledger, segments
from aimem.system import locks
from tests.lab import fake_claude, stores
from tests.lab.ledger import assert_whole, committed_ids, talk
from tests.lab.world import World, eventually

SAMPLE = Path(__file__).parents[1] / "samples/ledger-v1"


def test_a_kill_before_every_write_sync_and_statement(world, imported):
    expected = talk(stores.Claude(world.home, world.project), 2)
    for step in range(1, 1000):
        shutil.rmtree(world.data, ignore_errors=True)
        status = world.run("killed", str(step), "import", check=False).returncode
        assert_whole(world, imported(), expected)
        if status != -signal.SIGKILL:
            break
    assert status == 0 and step > 30


def test_kills_of_whole_runs_at_seeded_moments(world):
    fake_claude.install(
        world,
        "session = start()\nfor n in range(400):\n"
        "    session.turn(f'ask {os.getpid()} {n}', f'answer {os.getpid()} {n}'); time.sleep(0.01)",
    )
    moments = random.Random(2)
    for _ in range(8):
        launcher = world.start("aimem", "run", "claude")
        time.sleep(moments.uniform(0.02, 2.0))
        world.kill_all()
        launcher.wait()
    native = [
        json.loads(line) for path in world.home.glob(".claude/projects/*/*") for line in path.read_text().splitlines()
    ]
    contents = [
        record["message"]["content"] for record in sorted(native, key=lambda r: r["timestamp"]) if "message" in record
    ]
    expected = [content if isinstance(content, str) else content[0]["text"] for content in contents]
    assert_whole(world, [event["text"] for event in world.log() if event["kind"] == "message"], expected)
    assert expected


@pytest.mark.parametrize("kind", ["claude", "codex", "legacy", "pi", "omp"])
def test_a_transcript_cut_at_every_byte(world, kind):
    session = {
        "claude": lambda: stores.Claude(world.home, world.project),
        "codex": lambda: stores.Codex(world.home, world.project),
        "legacy": lambda: stores.Codex(world.home, world.project, legacy=True),
        "pi": lambda: stores.Pi(world.home, world.project),
        "omp": lambda: stores.Pi(world.home, world.project, program="omp"),
    }[kind]()
    talk(session, 1)
    session.shell("make", "ok").user("continue").user("continue")
    data = session.path.read_bytes().replace(b"\\u6570", "数".encode())
    profile = harness_profiles.get("codex" if kind == "legacy" else kind)
    source = Source(profile.name, session.id, (str(session.path),))
    session.path.write_bytes(data)
    whole = profile.read(source, {}, final=False).items
    assert len({item.key for item in whole if isinstance(item, Draft)}) == 6
    for cut in range(len(data)):
        session.path.write_bytes(data[:cut])
        first = profile.read(source, {}, final=cut % 2 == 0)
        session.path.write_bytes(data)
        assert first.items + profile.read(source, json.loads(json.dumps(first.position)), final=False).items == whole


@settings(max_examples=40)
@given(st.data())
def test_a_segment_cut_anywhere_is_mended_from_the_source(world, imported, data):
    shutil.rmtree(world.home)
    session = stores.Claude(world.home, world.project)
    expected = talk(session, 2)
    imported()
    expected += talk(session, 2, first=2)
    imported()
    (segment,) = world.data.glob("ledger/*/*.events.jsonl")
    os.truncate(segment, data.draw(st.integers(0, 2400)) % segment.stat().st_size)
    assert_whole(world, imported(), expected)
    shutil.rmtree(world.data / "index")
    assert_whole(world, imported(), expected)


@pytest.mark.parametrize("room", [0, 100, 3000, 40_000, 70_000, 200_000])
def test_a_full_disk_is_an_error_that_loses_nothing(world, imported, room):
    session = stores.Claude(world.home, world.project)
    expected = talk(session, 2)
    imported()
    expected += talk(session, 700, first=2)
    done = subprocess.run(
        ["aimem", "import"], env=world.env, capture_output=True, text=True, check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )  # fmt: skip
    assert done.returncode == 1 and "space" in done.stderr and "Traceback" not in done.stderr
    assert_whole(world, imported(), expected)


@pytest.mark.parametrize("damage", ["reindex", "deleted", "garbage", "pages", "emptied", "halved"])
def test_the_index_is_rebuilt_the_same(world, damage):
    fake_claude.install(world, "start().turn('ask', 'answer ' + os.environ['AIMEM_RUN_ID'])")
    for flags in ([], ["--fresh"], ["--new", "other"]):
        world.run("aimem", "run", *flags, "claude")
    eventually(lambda: not world.processes())

    def everything():
        deltas = [world.run("aimem", "delta", name).stdout for name in ("claude", "codex")]
        return world.log("--all"), world.json("workstreams"), world.json("search", "answer"), deltas

    before, ledger = everything(), committed_ids(world)
    (index,) = world.data.glob("index/*.sqlite")
    size = index.stat().st_size
    if damage == "reindex":
        assert "9 events of 3 sessions" in world.run("aimem", "reindex").stdout
    elif damage == "deleted":
        shutil.rmtree(world.data / "index")
    else:
        head = {"garbage": b"", "pages": index.read_bytes()[:4096]}.get(damage)
        index.write_bytes(
            index.read_bytes()[: size // 2 * (damage == "halved")] if head is None else head.ljust(size, b"\xa5")
        )
    assert everything() == before and before[3][0] == "" and "answer" in before[3][1]
    assert committed_ids(world) == ledger


def test_deleting_the_index_or_killing_the_supervisor_does_not_stop_a_run(world):
    script = "s = start()\nfor n in range(3):\n    s.turn('ask', f'answer {n}'); print(flush=True); input()"
    fake_claude.install(world, script)
    launcher = world.start("aimem", "run", "claude", stdin=subprocess.PIPE)

    def kill_supervisor():
        os.kill(next(pid for pid, command in world.processes().items() if " supervise " in command), signal.SIGKILL)

    for number, harm in enumerate([lambda: shutil.rmtree(world.data / "index"), kill_supervisor, lambda: None]):
        launcher.stdout.readline()
        eventually(lambda number=number: len(committed_ids(world)) == 2 * number + 2)
        harm()
        print(file=launcher.stdin, flush=True)
    assert launcher.wait(30) == 0 and launcher.stderr.read() == ""
    assert len(world.log()) == 7


def test_importers_that_race_store_each_event_once(world, imported):
    expected = talk(stores.Claude(world.home, world.project), 500)
    assert [process.wait(120) for process in [world.start("aimem", "import") for _ in range(8)]] == [0] * 8
    assert_whole(world, imported(), expected)
    assert len(segments.project_ids()) == 1


def test_writers_share_an_fsync_and_none_returns_before_one_has_covered_its_batch(world, monkeypatch):
    ledger.note("project", "events", {"type": "first"})
    (segment,) = world.data.glob("ledger/*/*.events.jsonl")
    on_disk, fsync = [], os.fsync

    def slow(descriptor):
        covered = segment.read_text()
        time.sleep(0.01)
        fsync(descriptor)
        on_disk.append(covered)

    def write(number):
        ledger.note("project", "events", {"type": f"note-{number}."})
        return any(f"note-{number}." in covered for covered in on_disk)

    monkeypatch.setattr(os, "fsync", slow)
    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(write, range(200)))
    assert len(on_disk) < 200
    with locks.held("project.events.synced"):  # As by a writer that is suspended.
        assert write(200)


def test_two_ledgers_copied_together_read_as_one(world, imported):
    with World(project="elsewhere") as other:
        for place, url in ((world, "git@host.example:team/app.git"), (other, "https://me:pw@host.example/team/app")):
            place.run("git", "remote", "add", "origin", url)
            fake_claude.install(place, f"start().turn('ask', 'on {place.project.name}')")
            place.run("aimem", "run", "claude")
        shared = stores.Claude(world.home, world.project).user("seen by both")
        stores.Claude(other.home, other.project, shared.id).raw(
            shared.path.read_bytes().replace(bytes(world.project), bytes(other.project))
        )
        imported()
        assert other.json("import")["events"] == 1
        shutil.copytree(other.data / "ledger", world.data / "ledger", dirs_exist_ok=True)
    assert [e["text"] for e in world.log("--all") if e["kind"] == "message"] == [
        "seen by both",
        "ask",
        "on project",
        "ask",
        "on elsewhere",
    ]
    assert len(world.json("project")) == 1
    assert b"me:pw" not in world.stored_bytes()


def test_a_copied_data_folder_writes_segments_of_its_own(world, imported):
    session = stores.Claude(world.home, world.project)
    talk(session, 1)
    imported()
    shutil.copytree(world.data, world.root / "copy")
    talk(session, 1, first=1)
    world.run("aimem", "--data-dir", str(world.root / "copy"), "import")
    assert len(list(world.root.glob("copy/ledger/*/*.events.jsonl"))) == 2


def test_unknown_records_are_skipped_and_a_newer_format_refuses_writes(world, imported, aimem):
    session = stores.Claude(world.home, world.project)
    expected = talk(session, 1)
    imported()
    (segment,) = world.data.glob("ledger/*/*.events.jsonl")
    with segment.open("a") as file:
        file.write('{"type":"prophecy"}\n{"type":"commit","lines":1}\n')
    assert imported() == expected
    segment.with_name("29990101T000000-ab.events.jsonl").write_text('{"type":"segment","format":2}\n')
    talk(session, 1, first=1)
    aimem("import", status=1)
    assert "format 2" in aimem.remarks and "Upgrade" in aimem.remarks
    assert world.texts("--all") == expected


def test_the_stored_sample_of_format_1_opens_whole(world):
    world.run("git", "remote", "add", "origin", "https://example.com/team/shop.git")
    shutil.copytree(SAMPLE / "ledger", world.data / "ledger")
    assert world.log() == json.loads((SAMPLE / "log.json").read_text())
    assert [session["harness"] for session in world.json("workstreams")[0]["sessions"]] == ["claude", "codex"]


def test_the_data_folder_is_private(world):
    fake_claude.install(world, "start().turn('ask', 'answer')")
    world.run("aimem", "run", "claude")
    eventually(lambda: not world.processes())
    assert {path.stat().st_mode & 0o777 for path in [world.data, *world.data.rglob("*")]} == {0o600, 0o700}
