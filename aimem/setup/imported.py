"""What every importer from another tool hands over, and how that is stored."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from aimem.capture import catch_up, pipeline
from aimem.errors import AimemError, Warn
from aimem.events import Draft, Json, SessionKey
from aimem.harness_profiles import claude_prompts, codex_prompts, drafts, known_agents
from aimem.harness_profiles.base import Reading, Source
from aimem.learning import rules
from aimem.learning.page_batch import PageBatch, batch_for
from aimem.sanitizer.gate import clean
from aimem.store import queries
from aimem.store.bindings import Binding
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.registry import Project
from aimem.wiki import author, paths
from aimem.wiki.page import Page

_NOT_TYPED = (
    *("<!-- ai-memory:", "> **ai-memory managed workstream", "# AGENTS.md instructions", "<environment_context>"),
    *("<user_instructions>", "<permissions instructions>", "Base directory for this skill:"),
)


class ForeignPage(NamedTuple):
    path: str  # Under `_rules/`, it waits in `review`.
    fields: Json
    body: str
    time: str


class ForeignProject(NamedTuple):
    """One project, as the other tool has it."""

    name: str
    root: str  # Its checkout, if the tool knows.
    notes: Callable[[], Iterable[ForeignPage]]
    sessions: Callable[[], Iterable[tuple[SessionKey, list[Draft]]]] = tuple


def session_key(agent: object, session: object) -> SessionKey:
    name = paths.slug(str(agent or "claude"), 40)
    with suppress(AimemError):
        name = known_agents.name_of(name)
    return SessionKey(name, str(session))


def in_users_role(harness: str, key: str, text: str, state: Json) -> list[Draft]:
    """Decode what another tool kept as the user's message. A harness sends much in that role, so its decoder judges."""
    if text.lstrip().startswith(_NOT_TYPED):
        return []
    if harness == "codex":
        return [codex_prompts.decode(key, text, "", state)]
    if harness != "claude":
        return [drafts.request(key, text)]
    record = {"isCompactSummary": text.startswith("This session is being continued from a previous conversation")}
    return claude_prompts.decode(key, record, claude_prompts.typed_text(text), state, beside_result=False)


def store_project(
    project: Project, root: str, foreign: ForeignProject, tool: str, warn: Warn
) -> tuple[list[str], Counter[str]]:
    """Store another tool's project. Returns the pages that changed, and the counts of new events."""
    counts = with_index(project, partial(_store_sessions, foreign.sessions, root, warn))
    if not (notes := list(foreign.notes())):
        return [], counts
    with batch_for(project) as batch:
        for note in notes:
            try:
                _store_note(batch, note, tool)
            except AimemError as error:
                warn(f"{clean(note.path)[:80]} was passed over: {error}")
        return batch.commit(f"Import from {tool}"), counts


def _store_note(batch: PageBatch, note: ForeignPage, tool: str) -> None:
    if note.path.startswith("_rules/"):
        text = " ".join(clean(note.body).split())
        rules.suggest(batch, rules.Proposed(text, rules.category_of(text), tool, note.time))
        return
    path = paths.check(batch.wiki.folder, note.path)
    if (mine := batch.get(path)) and mine.word("origin") != tool:  # Both are kept.
        path = f"{path[:-3]}-{tool}.md"
    page = Page(path, "", note.fields, "")
    is_steering = page.pinned or batch.project.is_global
    waits = {"status": "waiting"} if page.kind == "rule" or (is_steering and author.current().is_agent) else {}
    batch.generate(path, {**note.fields, "origin": tool, **waits}, note.body, note.time)


def _store_sessions(
    sessions: Callable[[], Iterable[tuple[SessionKey, list[Draft]]]], root: str, warn: Warn, index: Index
) -> Counter[str]:
    """Store the sessions. Where the harness's own transcript is or was there, that is the source instead."""
    sanitizer = pipeline.sanitizer_for(root, warn)
    counts = Counter[str]()
    for key, found in sessions():
        before = _count(index, key)
        position = index.ask(queries.cursor(key)).position
        if "moved" not in position and (native := next(catch_up.locate([Binding(*key)], warn), None)):
            pipeline.import_source(index, native, sanitizer)
            counts["events"] += _count(index, key) - before
        elif position.get("moved", 0) != len(found) and ("moved" in position or not before):
            counts += _store_drafts(index, key, found, sanitizer)
    return counts


def _count(index: Index, key: SessionKey) -> int:
    session = queries.session(index, key)
    return session.events if session else 0


def _store_drafts(index: Index, key: SessionKey, found: Sequence[Draft], sanitize: pipeline.Sanitizer) -> Counter[str]:
    source = Source(*key, ())
    whole = Reading(list(found), {"moved": len(found)}, restarted=True)
    chunk = pipeline.Chunk(source, index.ask(queries.cursor(pipeline.stored_key(source))), "", whole)
    return pipeline.commit(index, [sanitize(chunk)]).counts
