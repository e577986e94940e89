"""Each parser that aimem wrote, as a function of bytes that must never raise. `scripts/fuzz` drives them."""

import io
import json
import os
import sqlite3
from collections import Counter
from contextlib import suppress
from datetime import date
from functools import partial

from aimem.capture import pipeline
from aimem.capture.direct_sessions import DirectSession
from aimem.errors import UsageError
from aimem.events import event_from_json
from aimem.harness_profiles import (
    claude_transcript,
    codex_rollout,
    copilot_events,
    crush_store,
    gemini_chat,
    jsonl,
    kimi_wire,
    opencode_parts,
    opencode_store,
    pi_session,
    qwen_chat,
)
from aimem.harness_profiles.base import Reading, Source
from aimem.launcher import hook_events
from aimem.records import from_json
from aimem.sanitizer.gate import clean, seal
from aimem.sanitizer.paths import IgnoredPaths
from aimem.search import passages, query
from aimem.serve import markdown
from aimem.store import segments, tombstones
from aimem.store.database import TOKENIZER
from aimem.store.notes import Cursor
from aimem.sync.forget_ledger import without_forgotten
from aimem.system import jsonc
from aimem.system.files import parse_object
from aimem.wiki import page

WORDS = sqlite3.connect(":memory:")
WORDS.execute(f'CREATE VIRTUAL TABLE words USING fts5 (text, tokenize = "{TOKENIZER}")')


def text_of(data):
    return data.decode("utf-8", "replace")


def stored(items):
    """Whatever a decoder gives must become valid events."""
    chunk = pipeline.Chunk(Source("any", "session", ()), Cursor(), "", Reading(items, {}))
    for event in pipeline.sanitize(chunk, IgnoredPaths(), "/").events:
        assert event_from_json(json.loads(event.record.line))


def transcript(decoder, initial, data):
    state, items = dict(initial), []
    for line in io.BytesIO(data):
        items += jsonl._decode_line(jsonl.Line(line, len(line)), b"", decoder, state, jsonl.Place("session", "file", 0))
    stored(items)
    seal(state)


def rollout(data):
    transcript(codex_rollout.Decoder(Source("codex", "s", (__file__,)), {}, False, lambda _: None), {"file": "f"}, data)


def opencode(data):
    first, *parts = [parse_object(line) for line in data.split(b"\n")]
    decode = partial(opencode_parts.decode, "id", edits_of=lambda _: [], done=True, script=False)
    stored(decode(first, parts))
    for kind in ("shell", "compaction", "assistant", "user") if first else ():
        whole = {**first, "role": "assistant"}
        stored(decode(whole, opencode_store._parts_of(kind, whole)))


def crush_row(data):
    for role in ("user", "assistant"):
        stored(crush_store.decode({"id": "id", "role": role}, crush_store.parts_of(text_of(data)), {}, done=True))


def hook_payload(data):
    for moment in ("prompt", "tool", "stop", "compact"):
        stored(
            hook_events._drafts(
                "key", DirectSession("any", "session", "", "/", "/", 0.0), moment, parse_object(data) or {}
            )
        )


def segment(data):
    records = [entry.record for batch in segments.batches_in(io.BytesIO(data)) for entry in batch.entries]
    found = filter(None, (from_json(tombstones.Tombstone, record) for record in records))
    forgotten = tombstones.fold([(tombstone, frozenset()) for tombstone in found])
    once = without_forgotten(data, forgotten)
    assert without_forgotten(once, forgotten) == once
    list(map(event_from_json, records))


def front_matter(data):
    parsed = page.parse("notes/a.md", clean(text_of(data)))
    json.dumps(parsed.to_json())
    changed = page.edited(parsed, parsed.body, {"status": "kept"})
    assert parsed.problem or (changed.word("status") == "kept" and changed.word("title") == parsed.word("title"))


def rendering(data):
    html = markdown.render(text_of(data), "a.md", lambda _: "#page")
    assert not any(danger in html for danger in ("<script", "<img", 'href="javascript'))


def search_query(data):
    with suppress(UsageError):
        terms = query.parse(os.fsdecode(data), date(2026, 3, 14)).terms
        for term in terms:
            WORDS.execute("SELECT count(*) FROM words WHERE words MATCH ?", [term.match])
        passages.Reader(terms, [1.0] * len(terms)).snippet(text_of(data))


def sanitizer(data):
    token = "ghp_" + "a1B2" * 9
    cleaned = clean(f"{os.fsdecode(data)} \n {token}", Counter())
    assert token not in cleaned and "\x1b" not in cleaned and cleaned.encode()


def settings_file(data):
    with suppress(ValueError):
        before = jsonc.parse(text := text_of(data)).value
        changed = jsonc.put(text, ["ours"], 1)
        assert "ours" in before or repr(jsonc.parse(jsonc.remove(changed, ["ours"])).value) == repr(before)


TARGETS = {
    "claude": partial(transcript, partial(claude_transcript.decode, "/none.jsonl"), {}),
    "codex": rollout,
    "pi": partial(transcript, partial(pi_session.decode, "/none.jsonl"), {"lineage": "l"}),
    "gemini": partial(transcript, gemini_chat.decode, {}),
    "copilot": partial(transcript, copilot_events.decode, {}),
    "kimi": partial(transcript, partial(kimi_wire.decode, "/none"), {}),
    "qwen": partial(transcript, partial(qwen_chat.decode, "/none"), {}),
    "opencode": opencode,
    "crush": crush_row,
    "payload": hook_payload,
    "segment": segment,
    "front-matter": front_matter,
    "markdown": rendering,
    "query": search_query,
    "sanitizer": sanitizer,
    "jsonc": settings_file,
}
