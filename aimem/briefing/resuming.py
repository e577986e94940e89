"""The delta of any session, for one that was started directly and asks for it."""

import os
import re
import time
from contextlib import suppress
from functools import partial

from aimem import clock
from aimem.briefing import delta, fencing, opening, story
from aimem.briefing.story import Story
from aimem.capture import direct_sessions, discovery, whereabouts
from aimem.capture.catch_up import read_project
from aimem.errors import AimemError
from aimem.events import SessionKey
from aimem.harness_profiles import HARNESSES
from aimem.search import session_ids, session_list
from aimem.search.session_list import Entry
from aimem.store import bindings, checkout, ledger, project_lookup, queries, scope, sessions, workstreams
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.matching import Filters
from aimem.store.notes import Offer
from aimem.store.registry import Project
from aimem.store.scope import Scope
from aimem.store.workstreams import Workstream
from aimem.system import screen
from aimem.system.own_commands import typed_command

# What the harnesses tell their shells and servers of the session.
_OWN_IDS = {"claude": "CLAUDE_CODE_SESSION_ID", "codex": "CODEX_THREAD_ID", "pi": "PI_SESSION_ID"}
_ASKS = r"memory_resume|aimem\S* delta"
_LOOKED_AT = 50
_UNDER_WAY_SECONDS = 120


def text_for(here: Scope, id_: str, max_bytes: int | None, *, elsewhere: bool) -> str:
    """What a new session in a run would be told of this session's work. With no id, of the last in this checkout."""
    caller = _caller()
    project, key, _ = session_ids.session(here, id_, elsewhere=elsewhere) if id_ else _last_work(here, caller)
    line = scope.line_ending_in(project, key) or Workstream("", "", False, "", "", {key: ""}, picked_up={key: ""})
    line = line if line == here.workstream else line._replace(name="")
    told = read_project(project, lambda index: story.unseen(index, line, here.checkout.root, None))
    if told.is_empty:
        raise AimemError(f"nothing was said in session {key.session}.\n`aimem sessions` lists the others.")
    if caller and caller != key and project == project_lookup.find(here.checkout):
        _note(project, caller, told)
    budget = fencing.room(max_bytes or opening.max_bytes(here.checkout, screen.remark), 0)
    return "".join(fencing.fence(delta.delta(told, budget, "", typed_command()), opening.PREVIEW_TOKEN))


def _note(project: Project, caller: SessionKey, told: Story) -> None:
    """Record what the caller has taken over, so that whoever goes on from it hears that too."""
    with suppress(AimemError):  # A harness's sandbox may not let it be written.
        ledger.note(project.id, "events", Offer(os.urandom(10).hex(), "", *caller, told.positions, asked=True))


def _caller() -> SessionKey | None:
    if (direct := direct_sessions.of_caller()) and not direct.session.startswith(direct_sessions.ANY):
        return direct.key
    named = (SessionKey(harness, os.environ[name]) for harness, name in _OWN_IDS.items() if os.environ.get(name))
    return next(named, None)


def _last_work(here: Scope, caller: SessionKey | None) -> session_ids.Named:
    for entry in session_list.newest(here, Filters(), _LOOKED_AT, screen.remark):
        if entry.key != caller and _was_here(entry, here):
            named = session_ids.session(here, str(entry.key), elsewhere=False)
            if with_index(named.project, partial(_is_earlier_work, key=entry.key)):
                return named
    raise AimemError("this checkout has no earlier session.\n`aimem sessions` lists those of the whole project.")


def _was_here(entry: Entry, here: Scope) -> bool:
    """Did the session last work in this worktree? One whose place is unknown may have."""
    source = entry.source and entry.key.harness in HARNESSES and discovery.describe(entry.source, screen.remark)
    if source:
        if not os.path.isdir(source.cwd):
            return False
        root = whereabouts.worktree_of(source, source.cwd) or scope.checkout_of(source.cwd).root
        return checkout.same_path(root, here.checkout.root)
    line = here.project and workstreams.holding(workstreams.all_workstreams(here.project), entry.key)
    return not line or bindings.load(line.id).worktree in ("", here.checkout.root)


def _is_earlier_work(index: Index, key: SessionKey) -> bool:
    """Is it more than a greeting, and not the session of a caller who could not be recognised?"""
    session = sessions.sketch(index, queries.select(index, [key]), "")
    if (turn := session.unanswered) is None:
        return session.did_work
    is_under_way = turn.ending == "open" and time.time() - clock.to_seconds(turn.events[-1].time) < _UNDER_WAY_SECONDS
    is_asking = any(re.search(_ASKS, f"{step.call.tool} {step.call.text}") for step in turn.steps if not step.result)
    return not (is_under_way and (is_asking or (len(session.asked) == 1 and not session.steps)))
