"""For an agent whose transcript aimem cannot read: what its hooks report becomes events, through the same sanitizer."""

import re
import time

from aimem import clock
from aimem.capture import direct_sessions, pipeline
from aimem.capture.direct_sessions import DirectSession
from aimem.events import Draft, Json
from aimem.harness_profiles import drafts
from aimem.harness_profiles.base import Reading, Source
from aimem.launcher import hook_payload
from aimem.launcher.hook_payload import Moment
from aimem.shapes import mapping
from aimem.store import ledger
from aimem.store.notes import Cursor, HandoffEnd
from aimem.system.files import parse_object

_OUTPUT_KEYS = ("text_result_for_llm", "textResultForLlm", "llmContent", "output", "stdout", "stderr", "error")


def store(direct: DirectSession, moment: Moment, given: Json) -> None:
    """Append the events of one hook straight to the ledger, without the index. `seq` is the time in µs."""
    instant = time.time_ns() // 1000
    if found := _drafts(f"{direct.session}:{instant}", direct, moment, given):
        dated = Reading([draft._replace(time=clock.from_seconds(instant / 1e6)) for draft in found], {})
        chunk = pipeline.Chunk(Source(*direct.key, ()), Cursor(seq=instant), "", dated)
        batch = pipeline.sanitizer_for(direct.cwd, lambda _: None)(chunk)
        if batch.events:
            ledger.append(direct.project, "events", [event.record for event in batch.events])
    if moment == "stop" and direct.handoff:
        ledger.note(direct.project, "events", HandoffEnd(direct.handoff, "accepted", direct.harness))
        direct_sessions.update(direct, handoff="")


def _drafts(key: str, direct: DirectSession, moment: Moment, given: Json) -> list[Draft]:
    if moment == "prompt":
        return [drafts.request(key, drafts.visible_text(hook_payload.field(given, "prompt")), script=direct.script)]
    if given.get("reason") in ("channel_closed", "shutdown"):  # Grok repeats its last stop at exit.
        return []
    if moment in ("reply", "stop") and (said := hook_payload.text(given, "reply")):
        return [drafts.reply(key, said)]
    if moment == "compact" and (said := hook_payload.text(given, "summary")):
        return [drafts.summary(key, said)]
    if moment != "tool":
        return []
    session, call = direct.session, hook_payload.text(given, "call") or key
    output = hook_payload.field(given, "output")
    fields = mapping(parse_object(output) if isinstance(output, str) else output)
    failed = any(source.get(name) for source in (given, fields) for name in ("error", "error_message", "exitCode"))
    text = "\n".join(filter(None, (drafts.visible_text(fields.get(name)) for name in _OUTPUT_KEYS)))
    text = text or drafts.plain_lines(fields) or drafts.visible_text(output)
    failed = failed or fields.get("success") is False or bool(re.search(r"with exit code [1-9]\d*>$", text[-40:]))
    tool, arguments = hook_payload.text(given, "tool"), hook_payload.field(given, "input")
    result = drafts.tool_result(f"{session}:{call}:result", call, text, failed=failed)
    return [drafts.tool_call(f"{session}:{call}:call", call, tool, arguments), result]
