"""Ollama's own chat API, as 0.24.0 answers it. The model here has a context of 8,192 tokens, of three bytes each."""

import json


def reply(request, turn):
    used = sum(len(message["content"]) for message in request["messages"]) // 3
    if used > min(8192, request["options"]["num_ctx"]) and request.get("truncate") is False:
        return "application/json", json.dumps({"error": "the input length exceeds the context length"})
    ending = {"done_reason": "length" if turn.cut else "stop", "prompt_eval_count": turn.input_tokens, "eval_count": 20}
    return "application/json", json.dumps({"message": {"role": "assistant", "content": turn.say}, **ending})
