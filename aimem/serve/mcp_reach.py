"""Which projects an agent's tools may read. They are approved in advance, so by default only its own and `_global`."""

import os

from aimem.errors import AimemError
from aimem.store import registry, trust
from aimem.store.registry import GLOBAL, Project
from aimem.store.scope import Scope
from aimem.system import settings_files

SHARED = "AIMEM_SHARED"  # Set for a server that answers stateless clients, and cannot tell one from another.
HOLDS_TOKEN = "AIMEM_HOLDS_TOKEN"  # Set for the tools of a client that gave `aimem serve` its owner's token.


def is_everywhere(here: Scope) -> bool:
    """Has the user allowed every project?"""
    return any(trust.recall_switch(here.checkout, key) for key in trust.WIDENING)


def may_choose(here: Scope) -> bool:
    """May this client name any project? A desktop app must, since it starts its servers in none."""
    is_nowhere = not (here.project or here.checkout.in_git or here.checkout.markers)
    return is_nowhere or bool(os.environ.get(HOLDS_TOKEN)) or is_everywhere(here)


def named(here: Scope, name: str) -> Project:
    for own in filter(None, (here.project, GLOBAL)):
        if name in (own.name, f"{own.workspace}/{own.name}", *own.ids):
            return own
    if not may_choose(here):
        raise AimemError(f"these tools read only this project and _global.\n{remedy(here)}")
    return registry.by_name(name)


def remedy(here: Scope) -> str:
    if trust.withheld(here.checkout):
        return f"This repository's marker asks for more. The user can agree to that with {trust.COMMAND}."
    name_one = "Name one with `project`. " if may_choose(here) else ""
    return (
        f"{name_one}The user can allow more with `allow_global = true` under [recall] in {settings_files.user_file()}."
    )
