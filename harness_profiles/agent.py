"""How one agent is wired for good. Agents differ mostly in paths and names, so each is a row of data."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from aimem.events import Json

if TYPE_CHECKING:  # Every launch loads this module.
    from aimem.system.file_changes import Changes

SHARED_SKILLS = "~/.agents/skills"


class Edit(Protocol):
    """aimem's part of one file. Installing twice changes nothing, and removing takes out only what is ours."""

    @property
    def path(self) -> str: ...

    def install(self, changes: "Changes") -> None: ...

    def remove(self, changes: "Changes") -> None: ...


class Hooks(NamedTuple):
    file: str  # JSON, or TOML by its name.
    events: str  # The agent's own names for them.
    grouped: bool = True  # Each handler sits in a group, as in Claude Code.
    command_key: str = "command"
    handler: Json = {"type": "command", "timeout": 10}
    header: Json = {}  # What the file must also hold.
    at_end: Json = {}  # What differs in the handler of SessionEnd.
    trust: Callable[[Edit], Edit] | None = None  # Wraps the edit, for an agent that runs only hooks that it trusts.


class Plugin(NamedTuple):
    file: str
    source: str  # See `harness_profiles.javascript`.


class Mcp(NamedTuple):
    file: str  # JSON, or TOML by its name.
    key: str = "mcpServers"
    entry: Json = {}  # Beside the command.
    joined: bool = False  # The command and its arguments are one list.
    # The file, the list in it, and how the list spells a tool that needs no approval.
    allow: tuple[str, Sequence[str], str] | None = None


class Agent(NamedTuple):
    name: str
    title: str
    signs: Sequence[str]  # Programs or paths, any of which shows that it is installed.
    mcp: Mcp
    hooks: Hooks | Plugin | None = None
    skills: str = ""
    aliases: Sequence[str] = ()
    context_key: str = ""  # Where a hook's reply carries text for the model, if not in Claude Code's envelope.
    told_at: Literal["start", "prompt", "tool"] = "start"  # The first moment at which a reply reaches the model.

    def injection(self, event: str, text: str) -> Json | None:
        if not text:
            return None
        if self.context_key:
            return {self.context_key: text}
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
