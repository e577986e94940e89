"""The Anthropic Messages API."""

from __future__ import annotations

import json
from typing import Any

from tests.lab.turn import Turn, named_events, new_id


def reply(request: dict[str, Any], turn: Turn) -> tuple[str, str]:
    blocks: list[tuple[dict[str, Any], dict[str, Any], list[dict[str, Any]]]] = []
    if turn.think:
        whole = {"type": "thinking", "thinking": turn.think, "signature": "c2ln"}
        deltas = [{"type": "thinking_delta", "thinking": turn.think}, {"type": "signature_delta", "signature": "c2ln"}]
        blocks.append((whole, {**whole, "thinking": "", "signature": ""}, deltas))
    if turn.say:
        whole = {"type": "text", "text": turn.say}
        blocks.append((whole, {**whole, "text": ""}, [{"type": "text_delta", "text": turn.say}]))
    if turn.tool:
        whole = {"type": "tool_use", "id": new_id("toolu"), "name": turn.tool, "input": turn.arguments}
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}]
        blocks.append((whole, {**whole, "input": {}}, deltas))
    stop = "tool_use" if turn.tool else "max_tokens" if turn.cut else "end_turn"
    usage = {"input_tokens": turn.input_tokens - turn.cached_tokens, "output_tokens": 20}
    usage["cache_read_input_tokens"] = turn.cached_tokens
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": request["model"], "usage": usage}
    if not request.get("stream"):
        return "application/json", json.dumps({**message, "content": [b[0] for b in blocks], "stop_reason": stop})
    events = [{"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}]
    for index, (_, start, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage})
    return named_events([*events, {"type": "message_stop"}])
