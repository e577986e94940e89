"""Reading Crush's database."""

import os
import re
import sqlite3
from contextlib import suppress

from aimem import clock
from aimem.events import Draft, Json, Proof, digest
from aimem.harness_profiles import database, drafts
from aimem.harness_profiles.base import Reading, Source, Unreadable
from aimem.shapes import mapping, string
from aimem.system import files

_ROWS_A_READ = 500
_INITIALIZE = "Analyze this codebase and create/update **"
_SKILL = r"(?s)<loaded_skill>\s*<name>([^<]*)</name>.*</loaded_skill>"
_CONTINUATION = "The previous session was interrupted because it got too long"


def last_row(path: str) -> int:
    with suppress(Unreadable):
        if os.path.exists(path):
            return database.query(path, lambda c: c.execute("SELECT max(rowid) FROM messages").fetchone()[0]) or 0
    return 0


def sessions(path: str, folder: str, session: str | None) -> list[Source]:
    if not os.path.isfile(path):
        return []
    select = "SELECT id, updated_at FROM sessions WHERE coalesce(parent_session_id, '') = '' AND id = coalesce(?, id)"
    rows = database.query(
        path, lambda connection: connection.execute(f"{select} ORDER BY rowid DESC", [session]).fetchall()
    )
    store = os.path.dirname(path)
    folder = os.path.dirname(store) if os.path.basename(store) == ".crush" else folder
    return [
        Source("crush", str(id_), database.files_of(path), clock.moment(updated) or 0.0, folder)
        for id_, updated in rows
    ]


def read(connection: sqlite3.Connection, session: str, position: Json, final: bool, written: float) -> Reading:
    """Read a session's rows by rowid, since times tie. A deleted row's number is reused, so that is checked."""
    start = position.get("row", 0)
    held = connection.execute("SELECT id FROM messages WHERE rowid = ?", [start]).fetchone()
    restarted = bool(start) and (held is None or digest(str(held[0]), 8) != position.get("id"))
    position = {} if restarted else position
    select = "SELECT rowid AS row, * FROM messages WHERE session_id = ? AND rowid > ? ORDER BY rowid LIMIT ?"
    rows = [dict(row) for row in connection.execute(select, [session, position.get("row", 0), _ROWS_A_READ + 1])]
    more = len(rows) > _ROWS_A_READ
    last_reply = max((row["row"] for row in rows if row["role"] == "assistant"), default=0)
    items: list[Draft | Proof] = []
    settled, state = True, dict(position.get("state", {}))
    for row in rows[:_ROWS_A_READ]:
        parts = parts_of(row["parts"])
        finished = parts is None or row["role"] != "assistant" or any(kind == "finish" for kind, _ in parts)
        done = finished or final or more or row["row"] < last_reply
        time = clock.normalise(row.get("created_at"))
        if time:  # As late in its second as the file allows, or it would sort before the leg that it followed.
            time = clock.from_seconds(clock.to_seconds(time) + min(0.999, max(0, written - clock.to_seconds(time))))
        items += [draft._replace(time=time) for draft in decode(row, parts, state, done=done)]
        settled &= done
        if settled and (finished or more or row["row"] < last_reply):
            position = {"row": row["row"], "id": digest(str(row["id"]), 8), **({"state": dict(state)} if state else {})}
    return Reading(items, position, more=more, settled=settled, restarted=restarted)


def title(connection: sqlite3.Connection, session: str) -> str:
    rows = connection.execute("SELECT * FROM sessions WHERE id = ?", [session])
    named = next((string(dict(row).get("title")) for row in rows), "")
    return "" if named in ("New Session", "Untitled Session") or named.startswith("Non-interactive: ") else named


def parts_of(text: object) -> list[tuple[str, Json]] | None:
    listed = mapping(files.parse_object(f'{{"parts":{text}}}')).get("parts")
    if not isinstance(listed, list):
        return None
    return [(string(part.get("type")), mapping(part.get("data"))) for part in map(mapping, listed)]


def text_of(parts: list[tuple[str, Json]] | None) -> str:
    return "\n".join(string(data.get("text")) for kind, data in parts or [] if kind == "text")


def decode(row: Json, parts: list[tuple[str, Json]] | None, state: Json, *, done: bool) -> list[Draft]:
    id_ = string(row["id"]) or f"{row['session_id']}:{row['row']}"
    text = text_of(parts)
    if parts is None or row["role"] not in ("user", "assistant", "tool", "system"):
        return [drafts.loss(f"Not imported: message {id_}, which is damaged or of an unknown kind", key=f"{id_}:loss")]
    found = []
    if row["role"] == "user" and not text.startswith(_CONTINUATION):
        # The TUI trims what is typed. A template's last newline stays, as does the blank line with which `crush run`
        # joins piped input, even none, to its prompt.
        typed = "Initialize Project" if text.startswith(_INITIALIZE) else re.sub(_SKILL, r"/\1", text)
        is_untyped = text.startswith("\n\n") or (typed == text and text.endswith("\n"))
        found.append(drafts.request(id_, typed, script=is_untyped))
    elif row["role"] == "assistant" and (done or any(kind == "tool_call" for kind, _ in parts)):
        found.append(drafts.summary(id_, text) if row.get("is_summary_message") else drafts.reply(id_, text))
    for at, (kind, data) in enumerate(parts):
        call = string(data.get("id") or data.get("tool_call_id"))
        key = f"{id_}:{kind}:{call or at}"
        if kind == "tool_call":
            if done or data.get("finished"):
                found.append(drafts.tool_call(key, call, string(data.get("name")), data.get("input")))
        elif kind == "tool_result":
            found += _result(key, call, data, state)
        elif kind == "shell_command":
            command = string(data.get("command"))
            output = string(data.get("output"))
            found += drafts.user_command(key, command, output, failed=bool(data.get("exit_code")))
        elif kind == "finish" and data.get("reason") == "canceled":
            found.append(drafts.interrupt(f"{id_}:finish"))
        elif kind == "finish" and data.get("reason") == "error":
            said = ": ".join(filter(None, (string(data.get("message")), string(data.get("details")))))
            found.append(drafts.api_error(f"{id_}:finish", said))
        elif kind not in ("text", "reasoning", "finish", "binary", "image_url"):
            found.append(drafts.loss(f"Not imported: part {at} of message {id_}, of the unknown type", kind, key))
    return found


def _result(key: str, call: str, data: Json, state: Json) -> list[Draft]:
    tool, details = data.get("name"), files.parse_object(string(data.get("metadata"))) or {}
    output = re.sub(r"<cwd>[^<]*</cwd>\s*\Z", "", string(data.get("content"))).rstrip()
    exited = tool in ("bash", "job_output") and re.search(r"(?:^|\n)Exit code [1-9]\d*\Z", output[-30:])
    result = drafts.tool_result(key, call, output, failed=bool(data.get("is_error") or exited))
    if data.get("is_error") and output.lower().startswith(("user denied permission", "user cancelled this question")):
        return [drafts.judged(result, "refused")]
    if data.get("is_error") and output == "Tool execution canceled by user":
        return [drafts.judged(result, "pending")]
    job = string(details.get("shell_id"))[:40]
    if tool == "bash" and job:
        drafts.remember(state, "background", job, call)
        return [drafts.judged(result, "pending") if details.get("background") else result]
    if tool == "job_output" and details.get("done") and (started := state.get("background", {}).get(job)):
        return [result._replace(call=started)]
    if tool == "question" and not result.failed:
        pairs = re.findall(r"(?ms)^Q\d+: (.*?)\nUser (?:answered|selected|provided): (.*?)(?=\n\nQ\d+: |\Z)", output)
        return [result, drafts.answers(f"{key}:answer", call, pairs)]
    return [result._replace(role="subagent") if tool == "agent" and not result.failed else result]
