"""What the environment says about who started this process."""

import os

# Set by the harnesses in their shell tools.
_AGENT_VARIABLES = (
    "AIMEM_RUN_ID",
    "CLAUDECODE",
    "CODEX_THREAD_ID",
    "OPENCODE",
    "PI_SESSION_ID",
    "CRUSH",
    "GEMINI_CLI",
    "QWEN_CODE",
    "COPILOT_CLI",
    "CURSOR_AGENT",
)


def is_agents_shell() -> bool:
    return any(os.environ.get(name) for name in _AGENT_VARIABLES)
