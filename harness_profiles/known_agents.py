"""Every agent that can be wired. A harness's row comes from its profile, and the others are here."""

import os

from aimem import harness_profiles
from aimem.errors import AimemError, UsageError
from aimem.harness_profiles.agent import SHARED_SKILLS, Agent, Hooks, Mcp
from aimem.system import folders
from aimem.system.programs import which
from aimem.text import suggestion

_EVENTS = "SessionStart UserPromptSubmit PostToolUse PostToolUseFailure Stop SessionEnd"
_STDIO = {"type": "stdio"}


def _table() -> list[Agent]:
    config = folders.xdg("XDG_CONFIG_HOME", ".config")
    apps = folders.config_home()
    grok, kiro, cline = (
        os.environ.get(variable) or f"~/.{name}"
        for name, variable in (("grok", "GROK_HOME"), ("kiro", "KIRO_HOME"), ("cline", "CLINE_DIR"))
    )
    desktop, zero = f"{apps}/Claude", f"{config}/zero/config.json"
    old_cline = f"{apps}/Code/User/globalStorage/saoudrizwan.claude-dev"
    cline = f"{cline}/data" if _exists(cline) or not _exists(old_cline) else old_cline
    return [
        Agent(
            "cursor", "Cursor", ("cursor", "cursor-agent", "~/.cursor"), Mcp("~/.cursor/mcp.json", entry=_STDIO),
            Hooks(
                "~/.cursor/hooks.json",
                "sessionStart beforeSubmitPrompt postToolUse postToolUseFailure afterAgentResponse stop sessionEnd",
                False, "command", {"timeout": 10}, {"version": 1},
            ),
            "~/.cursor/skills", (), "additional_context",
        ),
        Agent(
            "grok", "Grok Build", (f"{grok}/config.toml",), Mcp(f"{grok}/config.toml", "mcp_servers"),
            Hooks(f"{grok}/hooks/aimem.json", _EVENTS), f"{grok}/skills", ("grok-build",), told_at="tool",
        ),
        Agent(
            "devin", "Devin", ("devin", f"{config}/devin/config.json"), Mcp(f"{config}/devin/mcp_config.json"),
            Hooks(f"{config}/devin/config.json", _EVENTS.replace("PostToolUseFailure", "PostCompaction")),
            SHARED_SKILLS,
        ),
        Agent("claude-desktop", "Claude Desktop", (desktop,), Mcp(f"{desktop}/claude_desktop_config.json")),
        Agent("vscode", "VS Code", (f"{apps}/Code/User",), Mcp(f"{apps}/Code/User/mcp.json", "servers", _STDIO)),
        Agent("zed", "Zed", (f"{config}/zed",), Mcp(f"{config}/zed/settings.json", "context_servers")),
        Agent("zero", "Zero", (zero,), Mcp(zero, "mcp.servers", _STDIO)),
        Agent("cline", "Cline", ("cline", cline), Mcp(f"{cline}/settings/cline_mcp_settings.json")),
        Agent("windsurf", "Windsurf", ("~/.codeium/windsurf",), Mcp("~/.codeium/windsurf/mcp_config.json")),
        Agent("kiro", "Kiro", ("kiro-cli", kiro), Mcp(f"{kiro}/settings/mcp.json")),
        Agent(
            "antigravity", "Antigravity", ("agy", "~/.gemini/antigravity", "~/.gemini/antigravity-cli"),
            Mcp("~/.gemini/config/mcp_config.json"),
        ),
    ]  # fmt: skip


def _exists(path: str) -> bool:
    return os.path.exists(os.path.expanduser(path))


def every() -> list[Agent]:
    return [*(profile.agent() for profile in harness_profiles.every()), *_table()]


def name_of(given: str) -> str:
    names = {**harness_profiles.HARNESSES, **{agent.name: agent.aliases for agent in _table()}}
    for name, aliases in names.items():
        if given.lower() in (name, *aliases):
            return name
    remedy = f"{suggestion(given, names)}Choose one of: {', '.join(names)}."
    raise UsageError(f"{given[:40]!r} is not an agent that aimem knows.\n{remedy}")


def get(given: str) -> Agent:
    name = name_of(given)
    return next((agent for agent in _table() if agent.name == name), None) or harness_profiles.get(name).agent()


def installed() -> list[Agent]:
    return [agent for agent in every() if any(_exists(sign) if "/" in sign else which(sign) for sign in agent.signs)]


def require_installed() -> list[Agent]:
    if found := installed():
        return found
    raise AimemError("no agent that aimem knows is installed.\nInstall one, or name one with --agent NAME.")
