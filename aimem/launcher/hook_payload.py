"""What a hook is given. Agents spell the same events and fields in several ways, and all are taken from any of them."""

import os
import select
import time
from typing import Literal

from aimem.errors import UsageError
from aimem.events import Json
from aimem.system.files import decode, parse_object

Moment = Literal["start", "prompt", "tool", "reply", "compact", "stop", "end", "other"]

_EVENTS: dict[Moment, str] = {
    "start": "sessionstart",
    "prompt": "userpromptsubmit userpromptsubmitted beforesubmitprompt beforeagent userprompt",
    "tool": "posttooluse posttoolusefailure aftertool",
    "reply": "afteragentresponse",
    "compact": "precompact postcompact precompress postcompaction",
    "stop": "stop stopfailure agentstop afteragent interrupt",
    "end": "sessionend",
    "other": "pretooluse beforetool notification subagentstart subagentstop permissionrequest",
}
_FIELDS = {
    "session": "session_id sessionId conversation_id",
    "transcript": "transcript_path transcriptPath",
    "cwd": "workspace_roots workspaceRoot cwd",
    "source": "source",
    "prompt": "submitted_prompt prompt",
    "tool": "tool_name toolName",
    "call": "tool_use_id toolUseId tool_call_id",
    "input": "tool_input toolInput toolArgs",
    "output": "tool_response tool_output tool_result toolResult toolResponse error_message error",
    "reply": "last_assistant_message lastAssistantMessage prompt_response text",
    "summary": "compact_summary summary",
    "subagent": "agent_id agentId subagentType",
}
_INPUT_SECONDS = 1.0
_INPUT_BYTES = 16 << 20


def moment_of(event: str) -> Moment:
    name = event.lower().replace("_", "").replace("-", "")
    for moment, names in _EVENTS.items():
        if name in names.split():
            return moment
    raise UsageError("it was called with no --event that aimem knows")


def field(payload: Json, name: str) -> object:
    return next((payload[key] for key in _FIELDS[name].split() if payload.get(key)), None)


def text(payload: Json, name: str) -> str:
    match field(payload, name):
        case str(value) | [str(value), *_]:
            return value
    return ""


def read(begun: bytes) -> Json:
    """Read the payload from stdin. That may never close, so this returns as soon as it has a whole object."""
    data = bytearray(begun)
    deadline = time.monotonic() + _INPUT_SECONDS
    while len(data) <= _INPUT_BYTES:
        if (
            data[-100:].rstrip().endswith(b"}")
            and (payload := parse_object(decode(bytes(data), errors="replace"))) is not None
        ):
            return payload
        if not (select.select([0], [], [], max(0, deadline - time.monotonic()))[0] and (chunk := os.read(0, 1 << 20))):
            raise UsageError("its input was not a JSON object" if data else "it was given no input")
        data += chunk
    raise UsageError("its input was larger than 16 MiB")


def is_borrowed(agent: str, payload: Json) -> bool:
    """Is another agent running Claude Code's or Cursor's hooks? Its own hooks report the same already."""
    in_grok, in_devin = "GROK_HOOK_EVENT" in os.environ, "DEVIN_PROJECT_DIR" in os.environ
    if agent == "claude":
        return in_grok or in_devin or "cursor_version" in payload
    return agent == "cursor" and in_grok
