"""The OpenAI Chat Completions API."""

from __future__ import annotations

import json
from typing import Any

from tests.lab.turn import Turn, new_id


def reply(request: dict[str, Any], turn: Turn) -> tuple[str, str]:
    parts: list[dict[str, Any]] = [{"role": "assistant"}]
    if turn.think:
        parts.append({"reasoning_content": turn.think})
    if turn.say:
        parts.append({"content": turn.say})
    if turn.tool:
        function = {"name": turn.tool, "arguments": json.dumps(turn.arguments)}
        parts.append({"tool_calls": [{"index": 0, "id": new_id("call"), "type": "function", "function": function}]})
    stop = "tool_calls" if turn.tool else "length" if turn.cut else "stop"
    usage = {"prompt_tokens": turn.input_tokens, "completion_tokens": 20, "total_tokens": turn.input_tokens + 20}
    usage["prompt_tokens_details"] = {"cached_tokens": turn.cached_tokens}
    head = {"id": new_id("chatcmpl"), "created": 0, "model": request["model"]}
    if not request.get("stream"):
        message = {key: value for part in parts for key, value in part.items()}
        choices = [{"index": 0, "message": message, "finish_reason": stop}]
        return "application/json", json.dumps({**head, "object": "chat.completion", "choices": choices, "usage": usage})
    head["object"] = "chat.completion.chunk"
    chunks = [{**head, "choices": [{"index": 0, "delta": part, "finish_reason": None}]} for part in parts]
    chunks.append({**head, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage})
    return "text/event-stream", "".join(f"data: {json.dumps(c)}\n\n" for c in chunks) + "data: [DONE]\n\n"
