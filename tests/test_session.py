"""The session model, and that every view agrees with it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aimem.events import Event, SessionKey
from aimem.session import fold
from aimem.store import database, ledger, queries, registry, sessions
from aimem.store.indexer import follow
from tests.lab import stores, views
from tests.lab.asking import call
from tests.lab.hooks import begin

SHAPES = {
    "user": ("message", "user", {}),
    "agent": ("message", "assistant", {}),
    "shell": ("tool_call", "assistant", {"action": "shell"}),
    "own": ("tool_call", "user", {"action": "shell"}),
    "todo": ("tool_call", "assistant", {"action": "todo"}),
    "ok": ("tool_result", "tool", {}),
    "failed": ("tool_result", "tool", {"failed": True}),
    "summary": ("compaction", "system", {}),
    "quota": ("annotation", "system", {"note": "quota"}),
    "loss": ("annotation", "system", {"note": "loss"}),
}


def events(*lines, session="s"):
    """Each line is a shape and its text. A result answers the call just before it."""
    made = []
    for seq, line in enumerate(lines):
        shape, _, text = line.partition(" ")
        kind, role, more = SHAPES[shape]
        call = {"tool_call": f"c{seq}", "tool_result": f"c{seq - 1}"}.get(kind, "")
        time = f"2026-01-01T00:00:00.{seq:03}Z"
        made.append(Event(f"{session}{seq}", kind, role, "pi", session, time, seq, text, call=call, **more))
    return made


@pytest.mark.parametrize("turns", [0, 150], ids=["short", "long"])
def test_every_view_agrees_on_the_goal_the_last_reply_and_the_status(world, turns):
    found = views.views(world, views.eventful(world, turns))
    delta, handoff, page, listed = (found[name] for name in ("delta", "handoff", "session page", "memory_recent"))
    goals = {
        "delta": re.search(r"User:\n> (.{9,})", delta)[1],
        "handoff": re.match("Asked: (.*)", handoff["summary"])[1],
        "page": re.search(r"## Request\n- (.*) `", page)[1],
        "title": re.search("title: (.*)", page)[1],
        "listing": listed["first_request"],
    }
    replies = {
        "delta": re.findall("Assistant:\n> (.*)", delta)[-1],
        "handoff": re.search("Last reply: (.*)", handoff["summary"])[1],
        "page": re.findall(r"→ (.*) `", page)[-1],
        "listing": listed["last_reply"],
    }
    statuses = {
        "delta": re.search(r"The work is (\w+)", delta)[1],
        "handoff": "paused" if handoff["open_questions"] or handoff["next_steps"] else "done",
        "page": re.search("status: (.*)", page)[1],
        "listing": listed["status"],
    }
    assert goals == dict.fromkeys(goals, views.GOAL)
    assert replies == dict.fromkeys(replies, views.LAST_REPLY)
    assert statuses == dict.fromkeys(statuses, "paused")
    assert all("`make test` was still failing at the end" in str(view) for view in (delta, handoff, page))
    assert not any("Rust" in str(view) for view in (delta, handoff, page, listed))


def test_a_listing_follows_a_session_that_grows_and_is_live(world):
    session = begin(world).user("Port the scheduler to trio, please").say("Half of it is ported.")
    assert call("memory_recent")["sessions"][0]["status"] == "active"
    session.user("go on").say("It is ported.")
    world.run("aimem", "finalize-session")
    assert call("memory_recent")["sessions"][0].items() >= {"status": "done", "last_reply": "It is ported."}.items()


def test_a_fork_has_its_parents_goal_and_a_page_of_its_own_work(world, aimem):
    parent = stores.Claude(world.home, world.project).user(views.GOAL).call("Edit", file_path="first.py").result("ok")
    aimem("import")
    fork = stores.Claude(world.home, world.project, start=parent.now)
    fork.raw(parent.path.read_bytes()).leaf = parent.leaf
    fork.user("try another way").call("Edit", file_path="second.py").result("ok").say("Done.")
    aimem("import")
    aimem("consolidate")
    (page,) = (path.read_text() for path in world.data.glob(f"wiki/*/*/sessions/*{fork.id[-8:]}.md"))
    assert f"title: {views.GOAL}" in page and "second.py" in page and "first.py" not in page
    assert call("memory_recent")["sessions"][0].items() >= {"session": fork.id, "first_request": views.GOAL}.items()


@pytest.mark.parametrize(
    ("lines", "ending", "status"),
    [
        (["agent done", "summary so far", "loss unknown"], "answered", "done"),
        (["agent done", "own ls", "ok files"], "answered", "done"),
        (["agent let me see", "shell make"], "open", "paused"),
        (["agent Which lock do you prefer? Both work."], "answered", "paused"),
        (["agent Would you like me to:\n1. Keep it\n2. Drop it"], "answered", "paused"),
        (["agent It works. Anything else?"], "answered", "done"),
        (["quota used up"], "quota", "paused"),
        (["shell make", "failed Error: no rule", "agent it fails"], "answered", "paused"),
        (["shell make", "failed Error: no rule", "shell make 2>&1 | tail", "ok built", "agent ok"], "answered", "done"),
        (["shell make", "failed Error: no rule", "shell gmake all", "ok built", "agent ok"], "answered", "done"),
        (["shell make", "failed Error: no rule", "shell cat Makefile", "ok all:", "agent hm"], "answered", "paused"),
        (["shell make", "failed Error: no rule", "user never mind", "agent ok"], "answered", "done"),
        (["shell make", "failed The user doesn't want to proceed", "agent ok"], "answered", "done"),
        (["todo [ ] ship it", "ok", "agent so far"], "answered", "paused"),
    ],
)
def test_how_the_last_turn_ended_and_the_status(lines, ending, status):
    session = fold(events("user build it", *lines))
    assert (session.turns[-1].ending, session.status) == (ending, status)


def test_a_steps_outcome():
    lines = [
        "shell a",
        "ok",
        "shell b",
        "failed no",
        "shell c",
        "failed rejected by user",
        "shell d | cat",
        "ok Error",
        "shell e",
    ]
    assert [step.outcome for step in fold(events(*lines)).steps] == [
        "worked",
        "failed",
        "refused",
        "unknown",
        "unknown",
    ]


def test_one_sessions_reply_never_answers_anothers_request():
    asked, other = events("user deploy it"), events("user explain it", "agent like so", session="t")
    session = fold([other[0], *asked, other[1]])
    assert session.unanswered.request.text == "deploy it" and session.turns[0].reply.text == "like so"
    assert [event.text for event in session.after({SessionKey("pi", "t"): 0}).events] == ["deploy it", "like so"]


TEXTS = [
    "hi",
    "go on",
    "make",
    "Error: it broke",
    "[ ] ship it",
    "- [x] shipped",
    "- [ ] lint",
    "please make the queue safe",
]


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(list(SHAPES)), st.sampled_from(TEXTS)), min_size=1, max_size=20), st.uuids())
def test_the_outline_in_the_index_says_what_the_whole_fold_does(lines, unique):
    project = registry.by_id(registry.create("p", "default", ""))
    made = events(*map(" ".join, lines), session=unique.hex)
    ledger.note(project.id, "events", *({"type": "event", **event.to_json()} for event in made))

    def outline(index):
        follow(index)
        assert queries.session(index, made[0].source).events == len(made)
        return sessions.outline(index, made[0].source, "")

    short, whole = database.using(project, outline), fold(made)
    assert all(getattr(short, name) == getattr(whole, name) for name in ("goal", "last_reply", "status", "todos"))
