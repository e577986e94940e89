"""A session that release 1 stored is read again."""

import json
import shutil

import pytest

from aimem.events import digest
from aimem.sanitizer.gate import seal
from aimem.store import ledger, project_lookup, scope
from tests.lab import stores

PLAN, REASON = "# Lock\nTake a row lock.", "leave the quince schema alone"
REFUSED = f"The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n{REASON}"
MATE = '<teammate-message teammate_id="qa">The feijoa tests pass.</teammate-message>'
REPORT = (
    "<task-notification><task-id>a</task-id><summary>Done</summary><result>Hollis agrees.</result></task-notification>"
)


@pytest.fixture
def old(world):
    """The transcript, and the ids that release 1 gave its events."""
    session, events = stores.Claude(world.home, world.project), []

    def stored(kind, role, text, key=None, **fields):
        where = {"harness": "claude", "session": session.id, "time": stores.stamp(session.now), "seq": len(events) + 1}
        id_ = digest(f"claude:{key or session.leaf}")
        events.append({"type": "event", "id": id_, "kind": kind, "role": role, **where, "text": text, **fields})

    session.user(f"Implement the following plan:\n\n{PLAN}")
    stored("message", "user", f"Implement the following plan:\n\n{PLAN}")
    call = digest(session.call("Bash", command="make drop").last_call, 10)
    stored("tool_call", "assistant", "make drop", f"{session.leaf}:0", tool="Bash", call=call, action="shell")
    session.result(REFUSED, failed=True)
    stored("tool_result", "tool", REFUSED, f"{session.leaf}:0", call=call, failed=True)
    session.write({"type": "file-history-delta"})
    stored("annotation", "system", "Not imported: an unknown record", "loss", note="loss")
    session.user(MATE)
    stored("message", "user", MATE)
    session.user(REPORT).say("Hollis says that it is done.")
    stored("message", "assistant", "Hollis says that it is done.", f"{session.leaf}:0")
    session.project = project_lookup.ensure(scope.checkout_of(str(world.project))).id
    cursor = {"harness": "claude", "session": session.id, "seq": len(events), "time": events[-1]["time"]}
    ledger.append(session.project, "events", list(map(seal, events)), [seal(cursor | {"written": events[-1]["time"]})])
    return session, [event["id"] for event in events]


def forgotten_by_release_1(session, /, **tombstone):
    ledger.note(session.project, "forgotten", {"type": "tombstone", "projects": [session.project], **tombstone})


def test_it_gains_what_was_missed_in_its_place_and_every_id_still_opens(world, aimem, imported, old):
    session, ids = old
    session.user("now ship it")
    events = imported(None)
    assert [(event["role"], event["text"], event.get("note"), event["seq"]) for event in events[:-1]] == [
        ("assistant", PLAN, "approved", 1), ("assistant", "make drop", None, 2), ("tool", REFUSED, "refused", 3),
        ("user", REASON, None, 3), ("subagent", "The feijoa tests pass.", None, 3),
        ("subagent", "Done:\nHollis agrees.", None, 3), ("assistant", "Hollis says that it is done.", None, 6),
    ]  # fmt: skip
    assert events[-1]["text"] == "now ship it" and events[-1]["seq"] > 6
    assert [event["id"] for event in aimem("show", *ids, "--json")] == ids
    assert len(aimem("search", "feijoa", "--json")) == 1
    before = world.stored_bytes()
    assert imported(None) == events and len(world.stored_bytes()) == len(before)
    shutil.rmtree(world.data / "index")
    assert imported(None) == events and len(aimem("search", "feijoa", "--json")) == 1


def test_without_its_transcript_it_stays_as_it_was(imported, old):
    session, ids = old
    session.path.unlink()
    assert imported("id") == ids


def test_forgotten_text_does_not_come_back_in_what_was_never_stored(world, imported, old):
    session, ids = old
    forgotten_by_release_1(session, by="text", ids=ids[-1:])
    texts = imported()
    assert REASON in texts and PLAN in texts and "Hollis" not in json.dumps(texts)


def test_the_words_of_a_forgotten_refusal_do_not_come_back_as_the_users(imported, old):
    session, ids = old
    forgotten_by_release_1(session, by="text", ids=ids[2:3])
    assert "quince" not in json.dumps(imported())


@pytest.mark.parametrize("was_imported", [True, False])
def test_a_forgotten_session_stays_forgotten(world, imported, old, was_imported):
    session, ids = old
    if not was_imported:
        next(world.data.glob("ledger/*/*.events.jsonl")).unlink()
    end = "2026-02-01T00:00:00.000Z"
    forgotten_by_release_1(session, by="session", session=session.id, end=end, ids=ids)
    (world.data / "state/forgotten").mkdir(parents=True)
    (world.data / f"state/forgotten/{session.project}.json").write_text(json.dumps({"settled": [end]}))
    assert imported() == []


def test_a_forget_before_it_is_read_again_reaches_what_was_missed(aimem, imported, old):
    aimem("forget", "--text", "agrees", "--confirm")
    assert "agrees" not in json.dumps(imported())


def test_a_setting_that_cannot_be_read_blanks_nothing_that_is_stored(world, imported, old):
    (world.project / ".aimem.toml").write_text("[capture]\nignore_paths = [1]\n")
    assert {"make drop", REFUSED} <= set(imported())


def test_what_a_fork_and_its_parent_both_missed_is_the_parents(world, imported, old):
    parent, _ = old
    fork = stores.Claude(world.home, world.project, start=parent.now).raw(parent.path.read_bytes()).user("go on")
    cursor = {"harness": "claude", "session": fork.id, "seq": 7, "time": stores.stamp(fork.now), "written": "2026"}
    ledger.append(parent.project, "events", [], [seal(cursor)])
    parent.write({"type": "mode"})
    assert [event["session"] for event in imported(None) if event["text"] == REASON] == [parent.id]
