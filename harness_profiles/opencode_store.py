"""Reading OpenCode's three layouts: `session_message` rows, `message` and `part` rows, and a tree of JSON files.

Old layouts stay behind with the same ids, so each session is read from the newest that holds it. All three are
brought to the shape of the second, and keyed by message id.
"""

import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from aimem import clock
from aimem.events import Draft, Json, Proof
from aimem.harness_profiles import base, database, drafts, jsonl, opencode_parts
from aimem.harness_profiles.base import Reading, Source, Unreadable, Usage
from aimem.shapes import mapping, number, sequence, string, total
from aimem.system import files, folders

_MESSAGES_A_READ = 300


class Message(NamedTuple):
    id: str
    order: list[int | str]  # Ascends within a layout. A position stays valid when its row is deleted.
    created: object
    data: Json | None
    parts: list[Json | None]


Messages = Callable[[str, list[int | str]], Iterable[Message]]  # Of a session, after a position.


def _data_folder() -> str:
    return os.path.join(folders.xdg("XDG_DATA_HOME", ".local/share"), "opencode")


def sessions(session: str | None, hint: str) -> Iterator[Source | Unreadable]:
    """The root sessions, or the one with this id."""
    folder = _data_folder()
    chosen = os.environ.get("OPENCODE_DB", "")
    names = ["opencode.db", *(name for name in folders.names(folder) if re.fullmatch(r"opencode-.+\.db", name))]
    paths = [os.path.join(folder, name) for name in (chosen, *names, "" if hint.endswith(".json") else hint) if name]
    seen = set()
    for path in filter(os.path.isfile, dict.fromkeys(paths)):
        try:
            found = database.query(path, lambda connection: _session_rows(connection, path, session))  # noqa: B023
        except Unreadable as fault:
            yield fault
            continue
        for source in found:
            if source.session not in seen:
                seen.add(source.session)
                yield source
    for project in folders.names(f"{folder}/storage/session"):
        names = [f"{session}.json"] if session else folders.names(f"{folder}/storage/session/{project}")
        for name in names:
            path = f"{folder}/storage/session/{project}/{name}"
            info = files.read_json(path)
            if (id_ := string(info.get("id"))) and id_ not in seen and not info.get("parentID"):
                paths = [path, f"{folder}/storage/message/{id_}"]
                updated = _seconds(mapping(info.get("time")).get("updated")) or files.modified(path)
                yield Source("opencode", id_, tuple(paths), updated, string(info.get("directory")))


def _session_rows(connection: sqlite3.Connection, path: str, session: str | None) -> list[Source]:
    present = [table for table in ("session_v2", "session") if table in database.tables(connection)]
    if not present:
        raise Unreadable(path, "it has no session table")
    select = "SELECT id, directory, time_updated FROM {} WHERE coalesce(parent_id, '') = ''"
    if session:
        select += " AND id = ?"
    return [
        Source("opencode", str(id_), database.files_of(path), _seconds(updated), string(directory))
        for table in present
        for id_, directory, updated in connection.execute(select.format(table), [session] if session else [])
    ]


def _seconds(value: object) -> float:
    return clock.moment(value) or 0.0


def usage(source: Source) -> Usage:
    def job(connection: sqlite3.Connection) -> Usage:
        present, found = database.tables(connection), Usage()
        for table in present & {"session", "session_v2"}:
            rows = connection.execute(f"SELECT * FROM {table} WHERE ? IN (id, parent_id)", [source.session])
            cost = sum(number(dict(row).get("cost")) or 0 for row in rows)  # A subagent's session has its own.
            found = Usage(cost_usd=max(cost, found.cost_usd or 0) or None)
        for table in filter(present.__contains__, ("session_message", "message")):
            select = f"SELECT time_created, data FROM {table} WHERE session_id = ? ORDER BY time_created DESC LIMIT 20"
            for created, text in connection.execute(select, [source.session]):
                data = files.parse_object(text or "") or {}
                if total(*map((used := mapping(data.get("tokens"))).get, ("output", "reasoning"))):
                    tokens = total(
                        *map(used.get, ("input", "output", "reasoning")), *mapping(used.get("cache")).values()
                    )
                    tokens = None if data.get("summary") is True else tokens  # They count what it has replaced.
                    model = string(data.get("modelID") or mapping(data.get("model")).get("id")) or None
                    return found._replace(model=model, context_tokens=tokens, answered_at=clock.moment(created))
        return found

    return Usage() if source.paths[0].endswith(".json") else database.query(source.paths[0], job)


def read(source: Source, position: Json, *, final: bool) -> Reading:
    path = source.paths[0]
    if path.endswith(".json"):
        info = files.read_json(path)
        after = _after(position, "files")
        info["time_created"] = mapping(info.get("time")).get("created")
        found = _reading(info, "files", after, source, partial(_from_files, os.path.dirname(source.paths[1])), final)
        found = _with_revert(found, info, position, lambda id_: os.path.exists(f"{source.paths[1]}/{id_}.json"))
        return base.titled(found, position, source, _title(info))

    def job(connection: sqlite3.Connection) -> Reading:
        present = database.tables(connection)
        info: Json = {}
        for table in filter(present.__contains__, ("session", "session_v2")):
            for row in connection.execute(f"SELECT * FROM {table} WHERE id = ?", [source.session]):
                info = dict(row)
        probe = "SELECT 1 FROM session_message WHERE session_id = ? AND type IN ('user', 'assistant') LIMIT 1"
        newest = "session_message" in present and connection.execute(probe, [source.session]).fetchone()
        table, messages = ("session_message", _from_sequence) if newest else ("message", _from_parts)
        if table not in present:
            return Reading([], position)
        after = _after(position, table)
        select = f"SELECT 1 FROM {table} WHERE id = ?"
        found = _reading(info, table, after, source, partial(messages, connection), final)
        found = _with_revert(found, info, position, lambda id_: connection.execute(select, [id_]).fetchone())
        return base.titled(found, position, source, _title(info))

    return database.query(path, job)


def _after(position: Json, layout: str) -> list[int | str]:
    return sequence(position.get("after")) if position.get("layout") == layout else []


def _from_parts(connection: sqlite3.Connection, session: str, after: list[int | str]) -> Iterator[Message]:
    rows = connection.execute(
        "SELECT id, coalesce(time_created, time_updated, 0) AS time, data FROM message "
        "WHERE session_id = ? AND (time, id) > (?, ?) ORDER BY time, id",
        [session, *(after or [-1, ""])],
    )
    for id_, created, data in rows:
        select = f"SELECT iif(length(data) < {jsonl.LINE_BYTES}, data, '') FROM part WHERE message_id = ? ORDER BY id"
        parts = [files.parse_object(part or "") for (part,) in connection.execute(select, [id_])]
        yield Message(id_, [created, id_], created, files.parse_object(data or ""), parts)


def _from_files(messages: str, session: str, after: list[int | str]) -> Iterator[Message]:
    for name in folders.names(f"{messages}/{session}"):
        id_ = name.removesuffix(".json")
        if not after or id_ > str(after[0]):
            data = files.read_json(f"{messages}/{session}/{name}") or None
            folder = f"{os.path.dirname(messages)}/part/{id_}"
            parts = [files.read_json(f"{folder}/{part}") or None for part in folders.names(folder)]
            yield Message(id_, [id_], mapping(mapping(data).get("time")).get("created"), data, parts)


def _from_sequence(connection: sqlite3.Connection, session: str, after: list[int | str]) -> Iterator[Message]:
    """Read by sequence number. A revert frees those, so the position holds only while its row does."""
    check = "SELECT 1 FROM session_message WHERE session_id = ? AND seq = ? AND id = ?"
    start = after[0] if after and connection.execute(check, [session, *after]).fetchone() else -1
    select = (
        "SELECT id, seq, type, time_created, data FROM session_message WHERE session_id = ? AND seq > ? ORDER BY seq"
    )
    for id_, seq, kind, created, text in connection.execute(select, [session, start]):
        data = files.parse_object(text or "")
        parts: list[Json | None] = []
        if data is not None:
            data["role"] = {"synthetic": "user", "shell": "assistant", "compaction": "assistant"}.get(kind, kind)
            parts = _parts_of(kind, data)
        yield Message(id_, [seq, id_], created, data, parts)


def _parts_of(kind: str, data: Json) -> list[Json | None]:
    if kind == "shell":
        output = mapping(data.get("output")).get("output", data.get("output"))
        status = "completed" if mapping(data.get("time")).get("completed") else "running"
        state = {"status": status, "input": {"command": data.get("command")}, "output": output, "metadata": data}
        return [{"type": "tool", "tool": "bash", "callID": "shell", "state": state}]
    if kind == "compaction":
        text, data["summary"] = data.get("summary"), True
        data["time"] = {} if data.get("status") == "running" else {"completed": True}
        return [{"type": "text", "text": text}]
    if kind == "assistant":
        parts = map(mapping, sequence(data.get("content")))
        return [{"tool": part.get("name"), "callID": part.get("id"), **part} for part in parts]
    return [{"type": "text", "text": data.get("text"), "synthetic": kind == "synthetic"}]


def _reading(
    info: Json, layout: str, after: list[int | str], source: Source, messages_of: Messages, final: bool
) -> Reading:
    """Decode rows, which change in place. The position waits before the first unfinished message."""
    messages = list(islice(messages_of(source.session, after), _MESSAGES_A_READ + 1))
    edits_of = partial(_subagents_edits, messages_of)
    more = len(messages) > _MESSAGES_A_READ
    replies = [at for at, message in enumerate(messages) if mapping(message.data).get("role") == "assistant"]
    is_fork = "(fork #" in string(info.get("title")) or info.get("fork_session_id")
    forked = _seconds(info.get("time_created")) if is_fork else 0
    scripted = messages[0].id if messages and not after and not forked and _was_begun_by_run(info) else ""
    items: list[Draft | Proof] = []
    settled = True
    for at, message in enumerate(messages[:_MESSAGES_A_READ]):
        data = mapping(message.data)
        overtaken = more or (bool(replies) and at < replies[-1])
        # A prompt's parts are written after its row, so it is whole only once a reply has begun.
        done = overtaken or bool(data.get("error") or mapping(data.get("time")).get("completed"))
        time = clock.normalise(mapping(data.get("time")).get("created") or message.created)
        if not forked or _seconds(time) >= forked:  # A fork starts with copies, under new ids.
            decoded = opencode_parts.decode(
                message.id, message.data, message.parts, edits_of, done=done or final, script=message.id == scripted
            )
            items += [item._replace(time=time) if isinstance(item, Draft) else item for item in decoded]
        settled &= done or (data.get("role") != "user" and final)
        after = message.order if settled else after
    return Reading(items, {"layout": layout, "after": after}, more=more, settled=settled)


def _was_begun_by_run(info: Json) -> bool:
    """Did `opencode run` begin it? That denies a new session the tools that ask the user, for good."""
    rules = info.get("permission")
    if isinstance(rules, str):
        rules = mapping(files.parse_object(f'{{"rules":{rules}}}')).get("rules")
    denied = [rule.get("permission") for rule in map(mapping, sequence(rules)) if rule.get("action") == "deny"]
    return "question" in denied and "plan_exit" in denied


def _with_revert(reading: Reading, info: Json, position: Json, exists: Callable[[str], object]) -> Reading:
    """Add the rewind that `/undo` marks. `/redo` clears the mark, and the next prompt also deletes the rows."""
    revert = info.get("revert")
    target = string(mapping(files.parse_object(revert) if isinstance(revert, str) else revert).get("messageID"))
    earlier, count = position.get("revert", ["", 0])
    before: list[Draft | Proof] = []
    after: list[Draft | Proof] = []
    if target != earlier and not reading.more:
        if earlier and exists(earlier):
            before.append(drafts.retraction(f"{earlier}:redo:{count}", f"{earlier}:undo:{count}"))
        earlier, count = target, count + 1
        if target:
            key = f"{target}:undo:{count}"
            after.append(drafts.rewind(key, target)._replace(call=key))
    position = {**reading.position, "revert": [earlier, count]} if count else reading.position
    return reading._replace(items=[*before, *reading.items, *after], position=position)


def _subagents_edits(messages_of: Messages, session: str) -> list[Draft]:
    found = (
        item
        for one in (messages_of(session, []) if re.fullmatch(r"\w+", session) else ())
        for item in opencode_parts.decode(one.id, one.data, one.parts, lambda _: [], done=True, script=False)
    )
    return drafts.subagents_edits(found, {})


def _title(info: Json) -> str:
    title = string(info.get("title"))
    return "" if title.startswith("New session - ") else title
