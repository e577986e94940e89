"""How to point the real GitHub Copilot CLI at the scripted model (tried with 1.0.102)."""

from __future__ import annotations

import json
from pathlib import Path

from tests.lab.turn import Turn

NAME = "copilot"
READY = "? help"
QUIT = "/exit\r"


def prepare(home: Path, project: Path, model_url: str) -> dict[str, str]:
    (home / ".copilot").mkdir(parents=True, exist_ok=True)
    (home / ".copilot/config.json").write_text(json.dumps({"trustedFolders": [str(project)]}))
    return {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": f"{model_url}/v1", "COPILOT_MODEL": "scripted"}


def headless(prompt: str) -> list[str]:
    return ["--allow-all", "-p", prompt]


def shell(command: str) -> Turn:
    return Turn(tool="bash", arguments={"command": command, "description": "run"})
