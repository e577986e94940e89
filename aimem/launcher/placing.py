"""Where a launch works: its project, workstream and worktree."""

import os
from collections.abc import Sequence

from aimem import harness_profiles
from aimem.errors import AimemError
from aimem.harness_profiles.base import Intent, Profile
from aimem.launcher import jail
from aimem.launcher.options import Options
from aimem.launcher.selection import Place
from aimem.store import checkout, project_lookup, scope, workstreams, worktrees
from aimem.store.checkout import Checkout
from aimem.store.registry import Project
from aimem.store.workstreams import Workstream
from aimem.system.settings_files import switch


def arguments(profile: Profile, options: Options) -> Sequence[str]:
    return options.args if options.prompt is None else profile.with_prompt(options.args, options.prompt)


def intent_of(options: Options) -> Intent:
    if not options.harness:
        return Intent(headless=options.prompt is not None)
    profile = harness_profiles.get(options.harness)
    return profile.intent(options.args)._replace(headless=profile.intent(arguments(profile, options)).headless)


def checkout_for(folder: str) -> Checkout:
    """The checkout of a folder, if a run may store its work."""
    jail.prepare()
    here = scope.checkout_of(folder)
    if not switch(here.markers, "capture", "enabled", default=True):
        raise AimemError(
            "this project has opted out of memory, with [capture] enabled = false; nothing was started.\n"
            "Start the harness directly, or set that to true in the project's .aimem.toml."
        )
    return here


def find_place(options: Options) -> Place:
    """The project, workstream and worktree of a launch: those where its harness will work, as its arguments say."""
    intent = intent_of(options)
    here = checkout_for(folder_of(intent))
    project, root = project_lookup.ensure(here), here.root
    if intent.worktree is not None and here.in_git:
        within = here.root.removeprefix(worktrees.top_of(here.root))
        root = intent.worktree and f"{worktrees.main_top(here.root)}/{intent.worktree}{within}"
    if options.new:
        parent = _parent(project, here.root, options.parent).id if options.parent else ""
        workstream = workstreams.create(project, root, options.new, parent)
    elif options.workstream and options.workstream != workstreams.DEFAULT:
        workstream = workstreams.require(project, root, options.workstream)
        return Place(project, workstream, root, here.markers, is_visit=workstream.name == workstreams.DEFAULT)
    else:
        workstream = workstreams.ensure_default(project, root)
    return Place(project, workstream, root, here.markers)


def _parent(project: Project, root: str, name: str) -> Workstream:
    """The workstream that `--from` names. In a worktree with no `default` yet, that is the main checkout's."""
    main = worktrees.main_root(root)
    return workstreams.find(project, root, name, closed=True) or workstreams.require(project, main, name)


def folder_of(intent: Intent) -> str:
    named = os.path.join(current := checkout.current_folder(), os.path.expanduser(intent.folder))
    return os.path.realpath(named) if intent.folder and os.path.isdir(named) else current
