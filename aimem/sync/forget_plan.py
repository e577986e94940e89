"""Working out what a forget covers. It reads the segments and git themselves, so a second run finishes a killed one."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Literal, NamedTuple

from aimem import clock
from aimem.errors import AimemError, UsageError
from aimem.events import HOOK_SEQ, READING, SHORT_ID, Json
from aimem.store import segments, tombstones
from aimem.store.registry import Project
from aimem.store.tombstones import Tombstone
from aimem.text import plain, strip_controls
from aimem.wiki import paths

FORGOTTEN = "(forgotten)"  # In round brackets, so that front matter stays valid YAML.
_WHOLE_WORD_BELOW = 6


class Request(NamedTuple):
    by: Literal["message", "session", "page", "date", "project", "text", "sync"]  # The last applies another machine's.
    value: str = ""  # For `message`, the ids of its events, with spaces between.
    start: str = ""
    end: str = ""

    @property
    def pattern(self) -> re.Pattern[str] | None:
        """Matches the text in any case, Unicode form and wrapping. "Ann" is not found in "planning"."""
        return _pattern(self) if self.by == "text" else None

    @property
    def slug_pattern(self) -> re.Pattern[str] | None:
        """Matches the text as a file's name would spell it, in names without their accents."""
        words = re.findall(r"[^\W_]+", plain(unicodedata.normalize("NFC", self.value)))
        return self.compile(r"[\W_]{0,3}".join(map(re.escape, words)) or "(?!)")

    def compile(self, pattern: str) -> re.Pattern[str] | None:
        if len(self.value) < _WHOLE_WORD_BELOW and self.value.isascii():
            pattern = f"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])"
        return re.compile(pattern, re.IGNORECASE) if self.by == "text" else None


def text_request(given: str) -> Request:
    if len((text := strip_controls(given).strip()).encode()) < 3 or text.lower() in FORGOTTEN:
        raise UsageError("that text is too short or too common to forget safely.\nGive more of it.")
    return Request("text", text)


@lru_cache(maxsize=64)
def _pattern(request: Request) -> re.Pattern[str] | None:
    forms = {unicodedata.normalize(form, request.value) for form in ("NFC", "NFD")}
    pattern = "|".join(r"\s+".join(map(re.escape, form.split())) for form in sorted(forms))
    if len(re.findall("[A-Za-z0-9]", request.value)) >= 3:  # In a file that is not UTF-8, an accent is a stray byte.
        pattern = re.sub(r"[^\x00-\x7f]", "[\\g<0>\ufffd\udc80-\udcff]", pattern)
    return request.compile(pattern)


class Plan(NamedTuple):
    project: Project
    request: Request
    records: list[Json]  # Events and handoffs, stored or not imported yet.
    tombstone: Tombstone
    citations: frozenset[str]  # A page that aimem made from any of these goes too.
    sessions: frozenset[str]  # Those that lose an event. Their pages go, since those quote more than they cite.


def _stored(project: Project) -> Iterator[tuple[str, Json]]:
    """Each record with the id of its ledger."""
    for name in segments.segment_names(project.ids, "events"):
        for batch in segments.read_batches(name):
            kept = (entry.record for entry in batch.entries if entry.record.get("type") in tombstones.FORGETTABLE)
            yield from ((name.partition("/")[0], record) for record in kept)


def names(request: Request, record: Json) -> bool:
    """Is the record among what was asked for?"""
    if request.by == "date":
        return request.start <= str(record.get("time")) < request.end
    if request.by == "message":
        return record.get("id") in request.value.split()
    is_of_session = request.by == "session" and record.get("session") == request.value
    return request.by == "project" or is_of_session or _holds(record, request.pattern) or _wrote_page(record, request)


def make(project: Project, request: Request, unimported: Iterable[Json]) -> Plan:
    tombstone = Tombstone(request.by, project.ids, reading=READING)
    if request.by == "session":
        unimported = [record for record in unimported if record["session"].startswith(request.value)]
        request = request._replace(value=_session(project, request.value, unimported))
        tombstone = tombstone._replace(session=request.value, end=clock.now())
    elif request.by in ("date", "project"):
        end = min(request.end or "A", clock.now())
        tombstone = tombstone._replace(start=request.start, end=end, so_far=end != request.end)
    earlier, settled = tombstones.load(project.ids), tombstones.settled(project.ids)
    covering = {id_: earlier.in_ledger(id_) for id_ in project.ids}
    unsettled = tuple(one for one in covering[project.id].spans if one.end not in settled)
    covering[""] = tombstones.Tombstones(frozenset(), unsettled)
    matched, automatic = {}, []
    pending = (("", record) for record in unimported if record["id"] not in earlier.ids)
    for ledger, record in chain(_stored(project), pending):
        if names(request, record) or (request.by == "sync" and covering[ledger].cover_record(record)):
            matched[str(record.get("id"))] = record
        elif record.get("automatic"):
            automatic.append(record)
    if request.by == "message":
        matched |= {str(record.get("id")): record for record in _repeating(project, list(matched.values()))}
        places = sorted((record.get("seq", 0), str(record.get("session"))) for record in matched.values())
        tombstone = tombstone._replace(reported={session: seq for seq, session in places if seq > HOOK_SEQ})
    sessions = {record.get("session") for record in matched.values()}
    quoting = [handoff for handoff in automatic if handoff.get("session") in sessions]
    matched |= {str(handoff.get("id")): handoff for handoff in quoting}
    citations = frozenset({id_[:SHORT_ID] for id_ in (*matched, *earlier.ids)} | {tombstone.session} - {""})
    ids = tuple(sorted(matched.keys() - earlier.ids if request.by == "sync" else matched))
    page = paths.page_id(project, request.value) if request.by == "page" else ""
    losing = frozenset(str(record.get("session")) for record in matched.values() if record.get("type") == "event")
    return Plan(project, request, list(matched.values()), tombstone._replace(ids=ids, page=page), citations, losing)


def _repeating(project: Project, messages: list[Json]) -> Iterator[Json]:
    """What repeats these messages: the result that carried a refusal or an answer, and a title made of them."""
    sessions = {message.get("session") for message in messages}
    own = [record for _, record in _stored(project) if record.get("session") in sessions]
    for message in [message for message in messages if message.get("kind") == "message"]:
        beside = [record for record in own if record.get("session") == message.get("session")]
        is_first = message == next((record for record in beside if record.get("role") == "user"), None)
        for record in beside:
            if record.get("note") == "title":
                yield from [record] * bool(is_first or _words(record) & _words(message))
            elif record.get("kind") == "tool_result" and message.get("call") and record.get("call") == message["call"]:
                yield record


def _words(record: Json) -> set[str]:
    return set(re.findall(r"\w{4,}", plain(str(record.get("text")))))


def _session(project: Project, given: str, unimported: Iterable[Json]) -> str:
    records = chain(
        (record for _, record in _stored(project)), unimported, segments.read_records(project.ids, "forgotten")
    )
    known = {str(record.get("session")) for record in records}
    found = {given} & known or {session for session in known if len(given) > 3 and session.startswith(given)}
    if len(found) != 1:
        problem = f"{len(found)} sessions start with" if found else "this project has no session"
        raise AimemError(f"{problem} {given[:80]!r}.\n`aimem log --all` and `aimem search` show the ids.")
    return found.pop()


def _holds(record: Json, pattern: re.Pattern[str] | None) -> bool:
    if pattern is None:
        return False
    names = ("text", "tool", "files", "summary", "failed", "open_questions", "next_steps", "files_touched")
    values = [value for held in map(record.get, names) for value in (held if isinstance(held, list) else [held])]
    return any(isinstance(value, str) and pattern.search(value) for value in values)


def _wrote_page(record: Json, request: Request) -> bool:
    """Is it an agent's call that wrote the page? That holds the page's text too."""
    if request.by != "page" or record.get("kind") != "tool_call":
        return False
    text = str(record.get("text"))
    named = re.search(
        rf"(?m)(?:^path: |--path[ =])[\"']?(?:_global:)?{re.escape(request.value[:-3])}(?:\.md)?(?![\w/.-])", text
    )
    return bool(named and re.search("write.page", f"{record.get('tool')} {text}"))
