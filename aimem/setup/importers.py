"""Reading another tool's store, and choosing which of aimem's projects each of its own goes to."""

import os
from collections import Counter
from collections.abc import Iterator

from aimem.errors import AimemError, UsageError, Warn
from aimem.events import Json
from aimem.harness_profiles.base import Unreadable
from aimem.learning import memory_folder
from aimem.learning.page_batch import batch_for
from aimem.setup import import_ai_memory, import_claude_mem, import_claude_memory, imported
from aimem.setup.imported import ForeignProject
from aimem.setup.other_tools import TOOLS, usual_path
from aimem.store import checkout, project_lookup, registry, scope, worktrees
from aimem.store.checkout import Checkout
from aimem.store.registry import GLOBAL, Project


def import_from(tool: str, given: str, wanted: str, warn: Warn, *, everywhere: bool) -> Json:
    """Import a tool's memory. `wanted` is the tool's name for this checkout's project, where they differ."""
    tool, here = tool.lstrip("."), scope.current().checkout
    if tool not in TOOLS:
        raise UsageError(f"aimem cannot import from {tool!r}.\nChoose one of: {', '.join(TOOLS)}.")
    usual = {"claude-memory": import_claude_memory.usual_folder(here.root), "memory": f"{here.root}/.memory"}
    path = os.path.abspath(os.path.expanduser(given or usual.get(tool) or usual_path(tool)))
    if not os.path.exists(path):
        raise AimemError(f"{path} does not exist.\nSay where {tool} keeps its memory: --from {tool} PATH")
    pages, counts = list[str](), Counter[str]()
    if tool == "memory":
        with batch_for(project := project_lookup.ensure(here)) as batch:
            memory_folder.import_folder(batch, path)
            return {"pages": batch.commit("Import a .memory folder"), "events": 0}
    try:
        for foreign, project, root in list(_targets(_projects_in(tool, path, warn), here, wanted, warn, everywhere)):
            changed, new = imported.store_project(project, root, foreign, tool, warn)
            pages, counts = pages + changed, counts + new
    except Unreadable as fault:
        raise AimemError(f"{fault}.\nCheck that this is where {tool} keeps its memory.") from None
    return {"pages": pages, "events": counts["events"]}


def _projects_in(tool: str, path: str, warn: Warn) -> list[ForeignProject]:
    if tool == "ai-memory":
        found = import_ai_memory.projects_in(path, warn)
    else:
        found = (import_claude_mem.projects_in if tool == "claude-mem" else import_claude_memory.projects_in)(path)
    if not found:
        raise AimemError(f"{path} holds nothing of {tool}'s.\nCheck the path.")
    return found


def _targets(
    projects: list[ForeignProject], here: Checkout, wanted: str, warn: Warn, everywhere: bool
) -> Iterator[tuple[ForeignProject, Project, str]]:
    def is_here(foreign: ForeignProject) -> bool:
        roots = (here.root, worktrees.main_root(here.root))
        by_place = bool(foreign.root) and any(checkout.same_path(foreign.root, root) for root in roots)
        by_name = foreign.name in ("", here.name, *map(os.path.basename, roots)) and not os.path.isdir(foreign.root)
        return foreign.name == wanted if wanted else by_place or by_name

    own = [foreign for foreign in projects if foreign.name != GLOBAL.name]
    if not everywhere and own and not any(map(is_here, own)):
        raise AimemError(
            f"none of its projects is {wanted or here.name!r}. It has: {', '.join(one.name for one in own[:40])}.\n"
            "Name this checkout's with --project NAME, or take them all with --all."
        )
    known = {project.name: project for project in registry.all_projects()}
    for foreign in projects:
        if foreign.name == GLOBAL.name:
            yield foreign._replace(sessions=tuple), GLOBAL, here.root
        elif is_here(foreign):
            yield foreign, project_lookup.ensure(here), here.root
        elif everywhere and os.path.isdir(foreign.root):
            yield foreign, project_lookup.ensure(scope.checkout_of(foreign.root)), foreign.root
        elif everywhere and foreign.name in known:
            yield foreign, known[foreign.name], here.root
        elif everywhere:
            warn(
                f"the checkout of {foreign.name!r} is not known.\nIn it, run this again with --project {foreign.name}."
            )
    if not everywhere and (others := [foreign.name for foreign in own if not is_here(foreign)]):
        warn(f"its other projects were left: {', '.join(others[:40])}.\nTake them too with --all.")
