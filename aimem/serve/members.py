"""A teammate's MCP calls. Each user has a data folder of their own for each repository: one more machine that syncs.

That folder holds nothing else, so no tool can reach another's ledger, handoff or project.
"""

import os

from aimem import mcp_catalog
from aimem.errors import AimemError
from aimem.serve import hosting, mcp_protocol
from aimem.serve.users import User
from aimem.store import project_lookup, scope
from aimem.sync import remotes, rounds
from aimem.system import files


def environment(user: User, repository: str) -> dict[str, str]:
    """The environment of an `aimem mcp` that is to act as this user."""
    repository = repository or (next(iter(user.access)) if len(user.access) == 1 else "")
    if repository not in user.access:
        raise AimemError(
            f"name a project that you have access to, as /mcp?project=NAME: {', '.join(user.access) or 'none'}."
        )
    home = hosting.folder("members", repository, user.name)
    if not os.path.exists(marker := f"{home}/.aimem.toml"):
        files.replace(marker, f'project = "{repository}"\n'.encode())
    own = {"HOME": home, "USER": user.name, "PATH": os.environ.get("PATH", os.defpath)}
    return {**own, "AIMEM_HOSTED": hosting.folder("hosted", repository), "AIMEM_RIGHT": user.access[repository]}


def respond(data: bytes) -> bytes | None:
    """Answer a teammate's message between two syncs. A write is acknowledged only once the repository has it."""
    message = files.parse_object(data) or {}
    hosted = os.environ["AIMEM_HOSTED"]
    params = message.get("params")
    reads = isinstance(params, dict) and params.get("name") in mcp_catalog.READ_ONLY
    try:
        if not reads and os.environ["AIMEM_RIGHT"] != "write":
            raise AimemError("you may only read this project.\nAsk its owner for access to write.")
        os.chdir(os.environ["HOME"])
        project = project_lookup.ensure(scope.current().checkout)
        if not remotes.load().teams:
            remotes.save(remotes.Remotes("", {project.id: hosted}, False))
        with hosting.opened(hosted, os.environ["USER"]) as repository:
            if repository.head():
                rounds.team(hosted, project, takes_all=True)
            reply = mcp_protocol.respond(data)
            if not reads:
                rounds.team(hosted, project, takes_all=True)
    except AimemError as error:
        return mcp_protocol.failure(message, str(error))
    return reply
