"""A stand-in for Claude Code, for faults and speed. It runs aimem's hook and writes a transcript as the real one does.

A test's own script follows it, with `start`, `turn` and `session` at hand.
"""

import json
import os
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from tests.lab import stores

ROOT = Path(__file__).parents[2]


def install(world, script):
    world.fake("claude", f"import sys; sys.path.append({str(ROOT)!r})\nfrom tests.lab.fake_claude import *\n{script}")


def option(name):
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else None


class Session(stores.Claude):
    def tick(self):
        time.sleep(0.001)
        return stores.stamp(datetime.now(UTC))

    def turn(self, prompt, reply):
        """The hook's text is stored only with the next prompt."""
        payload = json.dumps({"session_id": self.id, "prompt": prompt})
        self.told += "".join(fire(hook, payload) for hook in hooks("UserPromptSubmit"))
        self.user(prompt)
        self.heard = self.told
        if self.told:
            self.record("attachment", attachment={"type": "hook_additional_context", "content": [self.told]})
        self.told = ""
        return self.say(reply)


def start(source="", **payload):
    """Fire the session-start hook. `clear` opens a new session."""
    chosen = option("--resume") or option("--session-id")
    session = Session(Path.home(), os.getcwd(), str(uuid.uuid4()) if source == "clear" else chosen)
    source = source or ("resume" if option("--resume") else "startup")
    payload = {"session_id": session.id, "transcript_path": str(session.path), "source": source, **payload}
    with ThreadPoolExecutor() as pool:
        told = pool.map(lambda hook: fire(hook, json.dumps(payload)), hooks("SessionStart"))
        session.told = "\n".join(filter(None, told))
    return session


def hooks(event):
    return json.loads(Path(option("--plugin-dir"), "hooks/hooks.json").read_text())["hooks"][event][0]["hooks"]


def fire(hook, payload):
    options = {"input": payload, "text": True, "stdout": subprocess.PIPE, "check": True}
    printed = subprocess.run(hook["command"], shell=True, **options).stdout
    return json.loads(printed)["hookSpecificOutput"]["additionalContext"] if printed else ""
