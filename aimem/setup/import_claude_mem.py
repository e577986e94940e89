"""claude-mem's database. Prompts and tool calls become events; what its model wrote becomes a page a session."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from aimem import clock
from aimem.events import Draft, Json, SessionKey, digest
from aimem.harness_profiles import database, drafts
from aimem.harness_profiles.base import Unreadable
from aimem.setup.imported import ForeignPage, ForeignProject, in_users_role, session_key
from aimem.shapes import sequence, string
from aimem.wiki.paths import slug

_SUMMARY = ("request", "investigated", "learned", "completed", "next_steps", "notes")


def projects_in(path: str) -> list[ForeignProject]:
    path = f"{path}/claude-mem.db" if os.path.isdir(path) else path
    if "sdk_sessions" not in database.query(path, database.tables):
        raise Unreadable(path, "it is not claude-mem's database")
    sessions = _rows(path, "sdk_sessions")
    written: dict[str, list[Json]] = defaultdict(list)
    for row in [*_rows(path, "session_summaries"), *_rows(path, "observations")]:
        written[_project(row)].append(row)
    found = []
    for name in sorted({*written, *map(_project, sessions)}):
        own = [row for row in sessions if _project(row) == name]
        folders = (string(use.get("cwd")) for row in own[-20:] for use in _rows(path, "tool_uses", row, 1))
        root = next((folder for folder in folders if os.path.basename(folder) == name), "")
        found.append(
            ForeignProject(name, root, partial(_notes, written[name], sessions), partial(_sessions, path, own))
        )
    return found


def _project(row: Json) -> str:
    """The repository's name. A worktree's project is named `repo/worktree`."""
    return string(row.get("merged_into_project") or row.get("project")).partition("/")[0]


def _rows(path: str, table: str, session: Json | None = None, limit: int = -1) -> list[Json]:
    """A table's rows, or none if it is missing: releases differ in their tables and columns."""

    def job(db: sqlite3.Connection) -> list[Json]:
        where, values = ("WHERE content_session_id = ?", [session.get("content_session_id")]) if session else ("", [])
        select = f"SELECT * FROM {table} {where} ORDER BY rowid LIMIT ?"
        return [dict(row) for row in db.execute(select, [*values, limit])] if table in database.tables(db) else []

    return database.query(path, job)


def _time(row: Json) -> str:
    return clock.normalise(row.get("created_at_epoch") or row.get("created_at")) or clock.EPOCH


def _decoded(value: object) -> object:
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(value)  # type: ignore[arg-type]
    return value


def _sessions(path: str, sessions: list[Json]) -> Iterator[tuple[SessionKey, list[Draft]]]:
    for session in sessions:
        key = session_key(session.get("platform_source"), session.get("content_session_id"))
        found, state = list[Draft](), Json()
        for row in _rows(path, "user_prompts", session):
            said = in_users_role(
                key.harness, f"{key.session}:prompt:{row.get('id')}", string(row.get("prompt_text")), state
            )
            found += [draft._replace(time=_time(row)) for draft in said]
        for row in _rows(path, "tool_uses", session):
            call = f"{key.session}:tool:{row.get('id')}"
            output = _decoded(row.get("tool_response"))
            text = drafts.plain_lines(output) if isinstance(output, dict) else drafts.visible_text(output)
            pair = (
                drafts.tool_call(call, call, string(row.get("tool_name")), row.get("tool_input")),
                drafts.tool_result(f"{call}:result", call, text, failed=False),
            )
            found += [draft._replace(time=_time(row)) for draft in pair]
        yield key, sorted(found, key=lambda draft: draft.time or "")


def _notes(rows: list[Json], sessions: list[Json]) -> Iterator[ForeignPage]:
    grouped: dict[str, list[Json]] = defaultdict(list)
    for row in sorted(rows, key=_time):
        grouped[string(row.get("memory_session_id"))].append(row)
    natives = {row.get("memory_session_id"): string(row.get("content_session_id")) for row in sessions}
    for id_, own in grouped.items():
        titles = (string(row.get(name)) for name in ("request", "title") for row in own)
        title = " ".join(next(filter(None, titles), "Notes").split())[:100]
        is_manual = id_.startswith("manual-")
        path = f"{'notes' if is_manual else 'sessions'}/{_time(own[0])[:10]}-claude-mem-{slug(digest(id_, 8))}.md"
        fields = {"title": title, "session_id": "" if is_manual else natives.get(id_, "")}
        lead = "From claude-mem." if is_manual else "From claude-mem, whose model wrote this."
        yield ForeignPage(path, fields, "\n\n".join([lead, *map(_section, own)])[:250_000], _time(own[-1]))


def _section(row: Json) -> str:
    if "request" in row:
        parts = [f"**{name.replace('_', ' ').capitalize()}:** {row[name]}" for name in _SUMMARY if row.get(name)]
        return "\n\n".join([f"## Summary, {clock.short(_time(row))}", *parts])
    prose = [string(row.get(name)) for name in ("subtitle", "narrative", "text")]
    facts = "\n".join(f"- {fact}" for fact in sequence(_decoded(row.get("facts"))))
    changed = ", ".join(f"`{path}`" for path in sequence(_decoded(row.get("files_modified"))))
    heading = f"## {string(row.get('type')) or 'note'}: {' '.join(string(row.get('title')).split())}"
    return "\n\n".join(filter(None, [heading, *dict.fromkeys(prose), facts, changed and f"Changed: {changed}"]))
