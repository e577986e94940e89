"""`aimem hook`. Most calls are a prompt or a tool call of a session that is known already, and need nothing done.

This module answers those before any slow import, `json`, `re` and `typing` among them. `launcher.hook` does the rest.
"""

import os
import select
import time
from _blake2 import blake2b

from aimem.system import folders

_HEARTBEAT_SECONDS = 30  # As in `direct_sessions`.
_PROMPTS, _TOOLS = (
    ("UserPromptSubmit", "BeforeAgent", "userPromptSubmitted"),
    ("PostToolUse", "AfterTool", "postToolUse"),
)


def main(argv: list[str]) -> int:
    begun = b""
    match argv:
        case ["--agent", agent, "--event", event] if event in (*_PROMPTS, *_TOOLS):
            try:
                if _is_routine(agent, begun := _ready_input(), is_prompt=event in _PROMPTS):
                    return 0
            except (OSError, ValueError):
                pass
        case ["--agent", _, "--event", "UserPromptSubmit", "--run", folder] if _has_no_news(folder):
            _ready_input()
            return 0
    from aimem.launcher import hook

    return hook.main(argv, begun)


def _ready_input() -> bytes:
    data = b""
    while len(data) < 1 << 20 and select.select([0], [], [], 0.05)[0] and (chunk := os.read(0, 1 << 20)):
        data += chunk
    return data


def _has_no_news(folder: str) -> bool:
    """Is all as it was when the run's supervisor last found none? See `run_folder.news_path`.

    A jail hides the files that would show it.
    """
    try:
        with open(f"{folder}/news", "rb") as file:
            marks = [line.split(b" ", 1) for line in file.read().splitlines()]
        return (
            bool(marks)
            and "AIMEM_WALLED" not in os.environ
            and all(int(then) == (os.stat(path).st_mtime_ns if os.path.exists(path) else 0) for then, path in marks)
        )
    except (OSError, ValueError):
        return False


def _is_routine(agent: str, given: bytes, *, is_prompt: bool) -> bool:
    """Is this a known session that needs nothing done? A wrong guess at its id only takes the slow path."""
    field = b'"sessionId"' if given.startswith(b'{"sessionId"') else b'"session_id"'
    session = [*given.partition(field)[2][:300].split(b'"'), b""][1]
    name = blake2b(agent.encode() + b":" + session, digest_size=10).hexdigest()  # As in `direct_sessions.path_of`.
    with open(path := folders.data_path("state", "sessions", f"{name}.json"), "rb") as file:
        if b'"routine": true' not in file.read() or not given.rstrip().endswith(b"}") or len(given) >= 1 << 20:
            return False
    if is_prompt:
        os.utime(path)
    return time.time() - os.stat(path).st_mtime < _HEARTBEAT_SECONDS
