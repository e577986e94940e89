"""ai-memory's data folder: its wiki, and the ledger segments of its workstreams."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from aimem import clock
from aimem.errors import Warn
from aimem.events import Draft, Json, SessionKey, digest
from aimem.harness_profiles import database, drafts, jsonl
from aimem.harness_profiles.base import Unreadable
from aimem.learning.memory_folder import read_text
from aimem.setup import imported
from aimem.setup.imported import ForeignPage, ForeignProject, session_key
from aimem.shapes import mapping, string
from aimem.system import files, folders
from aimem.wiki import paths
from aimem.wiki.page import parse

# Codex's results have no mark of a failure but their words.
_FAILED = r'(?m)^(?:Exit code:|Process exited with code) [1-9]|"exit_code": ?[1-9]|\Aapply_patch verification failed'
_NOT_PAGES = r"_meta\.md|index\.md|bootstrap\.md|log(?:-[\d-]+)?\.md|_(?:lint|pending|prompts)/.*"


def projects_in(folder: str, warn: Warn) -> list[ForeignProject]:
    if os.path.isdir(f"{folder}/segments"):
        return [ForeignProject("", "", tuple, partial(_sessions, [folder]))]
    wikis = sorted(map(os.path.dirname, glob.glob(f"{glob.escape(folder)}/wiki/*/*/_meta.md")))
    metas = {wiki: parse("_meta.md", read_text(f"{wiki}/_meta.md")) for wiki in wikis}
    names = {wiki: meta.word("project") or os.path.basename(wiki) for wiki, meta in metas.items()}
    ordinary = [wiki for wiki in wikis if not names[wiki].startswith("_") and names[wiki] != "scratch"]
    owners = _owners(f"{folder}/db/memory.sqlite")
    by_id = {_plain(os.path.basename(wiki)): wiki for wiki in wikis}
    streams: dict[str, list[str]] = defaultdict(list)
    for name in folders.names(raw := f"{folder}/raw/workstreams"):
        owner = by_id.get(owners.get(_plain(name), "")) or (None if ordinary[1:] else "".join(ordinary))
        if owner is None:
            warn(f"the project of {raw}/{name} is not known.\nIn its checkout, give that folder as the PATH.")
        else:
            streams[owner].append(f"{raw}/{name}")
    found = [
        ForeignProject(name, metas[wiki].word("repo_path"), partial(_notes, wiki), partial(_sessions, streams[wiki]))
        for wiki, name in names.items()
        if not name.startswith("_profile")
    ]
    if streams[""]:
        found.append(ForeignProject("", "", tuple, partial(_sessions, streams[""])))
    return found


def _plain(uuid: object) -> str:
    return uuid.hex() if isinstance(uuid, bytes) else str(uuid).replace("-", "").lower()


def _owners(path: str) -> dict[str, str]:
    """Each workstream's project, which only ai-memory's database tells."""
    with suppress(Unreadable):
        if os.path.isfile(path):
            rows = database.query(path, lambda db: db.execute("SELECT id, project_id FROM workstreams").fetchall())
            return {_plain(id_): _plain(project) for id_, project in rows}
    return {}


def _notes(wiki: str) -> Iterator[ForeignPage]:
    for path, _ in sorted(paths.walk(wiki)):
        if not re.fullmatch(_NOT_PAGES, path):
            page = parse(path, read_text(f"{wiki}/{path}"))
            time = clock.from_seconds(files.modified(f"{wiki}/{path}"))
            fields = {name: value for name, value in page.fields.items() if name not in ("generated", "status")}
            yield ForeignPage(path, fields, page.body, time)


def _sessions(workstreams: Sequence[str]) -> Iterator[tuple[SessionKey, list[Draft]]]:
    for workstream in workstreams:
        found: dict[SessionKey, list[Draft]] = defaultdict(list)
        states: dict[SessionKey, Json] = defaultdict(dict)
        for path in sorted(glob.glob(f"{glob.escape(workstream)}/segments/*.jsonl"), key=files.modified):
            time = clock.from_seconds(files.modified(path))
            for record in jsonl.head(path, 1 << 40):
                key = session_key(record.get("agent"), record.get("native_session_id") or os.path.basename(workstream))
                occurred = clock.normalise(record.get("occurred_at")) or time
                found[key] += [one._replace(time=occurred) for one in _drafts(record, key.harness, states[key])]
        yield from ((key, _paired(sorted(own, key=lambda draft: draft.time or ""))) for key, own in found.items())


def _drafts(record: Json, harness: str, state: Json) -> list[Draft]:
    kind, text, details = record.get("kind"), string(record.get("content")), mapping(record.get("metadata"))
    key = f"ai-memory:{record.get('event_id') or digest(str(record))}"
    call, tool = string(details.get("tool_call_id") or details.get("tool_use_id")), string(details.get("tool"))
    if kind == "message" and record.get("role") == "user":
        return imported.in_users_role(harness, key, text, state)
    if kind == "message":
        return [drafts.reply(key, text)] if record.get("role") == "assistant" else []
    if kind == "tool_call":
        return [drafts.tool_call(key, call, tool, text.removeprefix(f"{tool}:").strip())]
    if kind == "tool_result":
        says_so = harness == "codex" and re.search(_FAILED, text[:400] + text[-400:])
        failed = details.get("is_error") or details.get("exit_code") or says_so
        return [drafts.tool_result(key, call, text, failed=bool(failed))._replace(tool=tool)]
    if kind == "compaction":
        return [drafts.summary(key, text)]
    if kind in ("checkpoint", "annotation"):
        return [Draft(key, kind, "system", text)]
    return [drafts.loss("Not imported: an ai-memory record of the unknown kind", kind, key)]


def _paired(found: list[Draft]) -> list[Draft]:
    """Give each result its call, since ai-memory seldom keeps their ids. It is the oldest that still waits for one.

    The calls that wait are those of the agent's last message. One that was left before that never got its result.
    """
    paired, waiting, was_answered = [], list[Draft](), False
    for draft in found:
        if draft.via == "prompt" or (was_answered and draft.kind == "message"):
            waiting = []
        if draft.kind == "tool_call" and not draft.call:
            draft = draft._replace(call=draft.key)
            waiting += [draft] * (draft.tool != "web_search")  # Codex's has no result.
        elif draft.kind == "tool_result" and not draft.call:
            if call := next((one for one in waiting if draft.tool in ("", one.tool)), None):
                waiting.remove(call)
            draft = draft._replace(call=call.call if call else "")
        was_answered = draft.kind == "tool_result"
        paired.append(draft._replace(tool="") if was_answered else draft)
    return paired
