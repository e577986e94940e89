"""Who or what is making a change."""

import os
import pwd
from typing import NamedTuple

from aimem.errors import AimemError
from aimem.sanitizer.gate import clean
from aimem.store import runs
from aimem.system import programs


class Author(NamedTuple):
    name: str
    is_agent: bool


def user() -> str:
    try:
        return clean(os.environ.get("AIMEM_USER") or os.environ.get("USER") or pwd.getpwuid(os.getuid()).pw_name)
    except KeyError:
        return "user"


def current(*, mcp: bool = False) -> Author:
    if not mcp and not programs.is_agents_shell():
        return Author(user(), False)
    run = runs.published(os.environ.get("AIMEM_RUN_ID", ""))
    agent = run.harness if run else os.environ.get("AIMEM_AGENT", "an agent")
    return Author(f"{clean(agent)}, by {'MCP' if mcp else 'shell'}", True)


def is_agents(name: str) -> bool:
    return name.removesuffix(")").endswith((", by MCP", ", by shell"))


def require_user(author: Author, deed: str) -> None:
    if author.is_agent:
        raise AimemError(f"only the user may {deed}.\nAsk them to run this in their own terminal.")
