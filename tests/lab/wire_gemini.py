"""The Gemini API's generateContent, and its streamed form."""

from __future__ import annotations

import json
from typing import Any

from tests.lab.turn import Turn


def reply(request: dict[str, Any], turn: Turn) -> tuple[str, str]:
    parts: list[dict[str, Any]] = []
    if turn.think:
        parts.append({"text": turn.think, "thought": True})
    if turn.say:
        parts.append({"text": turn.say})
    if turn.tool:
        parts.append({"functionCall": {"name": turn.tool, "args": turn.arguments}})
    tokens = turn.input_tokens
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 20, "totalTokenCount": tokens + 20}
    usage["cachedContentTokenCount"] = turn.cached_tokens
    chunks = [[part] for part in parts] if request["stream"] and parts else [parts]
    answers: list[dict[str, Any]] = [{"candidates": [{"content": {"role": "model", "parts": c}}]} for c in chunks]
    answers[-1]["candidates"][0]["finishReason"] = "STOP"
    answers[-1]["usageMetadata"] = usage
    if not request["stream"]:
        return "application/json", json.dumps(answers[0])
    return "text/event-stream", "".join(f"data: {json.dumps(answer)}\n\n" for answer in answers)
