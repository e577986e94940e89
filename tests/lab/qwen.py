"""How to point the real Qwen Code at the scripted model (tried with 0.24.4)."""

from __future__ import annotations

import json
from pathlib import Path

from tests.lab.turn import Turn

NAME = "qwen"
READY = "Type your message"
QUIT = "/quit\r"


def prepare(home: Path, project: Path, model_url: str) -> dict[str, str]:
    settings = {"security": {"auth": {"selectedType": "openai"}}, "privacy": {"usageStatisticsEnabled": False}}
    # Each of these makes requests of its own, which would take the script's turns.
    settings |= {"memory": {"enableManagedAutoMemory": False}, "ui": {"enableFollowupSuggestions": False}}
    (home / ".qwen").mkdir(parents=True, exist_ok=True)
    (home / ".qwen" / "settings.json").write_text(json.dumps(settings))
    # Headless, it can lose the output of a command that ends at once.
    (slow := home / ".qwen/slow-exit").write_text('if [ -n "${QWEN_CODE:-}" ]; then trap "sleep 0.3" EXIT; fi')
    return {
        "BASH_ENV": str(slow),
        "OPENAI_BASE_URL": f"{model_url}/v1",
        "OPENAI_API_KEY": "dummy",
        "OPENAI_MODEL": "scripted",
    }


def headless(prompt: str) -> list[str]:
    return ["--yolo", "-p", prompt]


def shell(command: str) -> Turn:
    return Turn(tool="run_shell_command", arguments={"command": command})
