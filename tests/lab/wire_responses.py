"""The OpenAI Responses API."""

from __future__ import annotations

import json
from typing import Any

from tests.lab.turn import Turn, named_events, new_id


def reply(request: dict[str, Any], turn: Turn) -> tuple[str, str]:
    items: list[dict[str, Any]] = []
    if turn.think:
        summary = [{"type": "summary_text", "text": turn.think}]
        items.append({"type": "reasoning", "id": new_id("rs"), "summary": summary, "encrypted_content": "ZW5j"})
    if turn.say:
        content = [{"type": "output_text", "text": turn.say, "annotations": []}]
        items.append({"type": "message", "id": new_id("msg"), "role": "assistant", "content": content})
    if turn.tool:
        namespace, _, name = turn.tool.rpartition(".")  # "namespace.name" calls a namespaced tool
        call = {"call_id": new_id("call"), "name": name, **({"namespace": namespace} if namespace else {})}
        if turn.freeform:
            items.append({"type": "custom_tool_call", "id": new_id("ctc"), **call, "input": turn.freeform})
        else:
            items.append({"type": "function_call", "id": new_id("fc"), **call, "arguments": json.dumps(turn.arguments)})
    response = {"id": new_id("resp"), "model": request["model"]}
    usage = {"input_tokens": turn.input_tokens, "output_tokens": 20, "total_tokens": turn.input_tokens + 20}
    usage["input_tokens_details"] = {"cached_tokens": turn.cached_tokens}
    events: list[dict[str, Any]] = [{"type": "response.created", "response": response}]
    events += [{"type": "response.output_item.done", "output_index": i, "item": item} for i, item in enumerate(items)]
    events.append({"type": "response.completed", "response": {**response, "output": items, "usage": usage}})
    return named_events(events)
