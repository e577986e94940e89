"""How to point the real Kimi Code CLI at the scripted model (tried with 2.1.0)."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

from tests.lab.turn import Turn

NAME = "kimi"
READY = "context: "
QUIT = "/exit\r"


def prepare(home: Path, project: Path, model_url: str) -> dict[str, str]:
    (trusted := home / ".kimi-code/workspace-trust").mkdir(parents=True, exist_ok=True)
    name = f"wd_{project.name}_{hashlib.sha256(bytes(project)).hexdigest()[:12]}"
    (trusted / name).write_text(json.dumps({"root": str(project), "trustedAt": 1}))
    (home / ".kimi-code" / "config.toml").write_text(
        f"""default_model = "scripted"

[providers.scripted]
type = "openai"
base_url = "{model_url}/v1"
api_key = "dummy"

[models.scripted]
provider = "scripted"
model = "scripted"
max_context_size = 200000
"""
    )
    return {"KIMI_DISABLE_TELEMETRY": "1", "KIMI_CODE_NO_AUTO_UPDATE": "1"}


def headless(prompt: str) -> list[str]:
    return ["-p", prompt]


def shell(command: str) -> Turn:
    return Turn(tool="Bash", arguments={"command": command})
