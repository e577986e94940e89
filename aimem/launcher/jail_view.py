"""`aimem run --jail`: the ai-jail command line for one harness, which shows it one project's memory.

The launcher and the supervisor stay outside. They import, learn and sync as in any run, and outlast a killed jail.
"""

import os
import sys
from collections.abc import Mapping, Sequence

from aimem.errors import AimemError, HarnessMissing, UsageError
from aimem.harness_profiles.base import Profile
from aimem.launcher import jail, jail_needs
from aimem.launcher.selection import Place
from aimem.store import database, notices, runs, scope, segments, worktrees
from aimem.store.registry import GLOBAL, Project
from aimem.store.runs import Run
from aimem.system import files, folders
from aimem.system.programs import which

# Whatever the user's own settings say, the home is hidden, and the checkout gets no `.ai-jail`.
_FLAGS = "--network --private-home --no-agent-state --no-save-config --worktree".split()


def program() -> str:
    if sys.platform != "linux":
        raise UsageError("--jail works only on Linux, where a jail can stand one folder in for another.\nLeave it out.")
    if path := which("ai-jail"):
        return path
    raise HarnessMissing(
        "`ai-jail` is not on PATH; nothing was started.\nInstall ai-jail 1.18 or later, or leave out --jail."
    )


def command(
    place: Place, run: Run, profile: Profile, argv: Sequence[str], cwd: str, variables: Mapping[str, str | None]
) -> tuple[list[str], str]:
    """The command that runs `argv` jailed in `cwd`, and the folder to start it in: ai-jail shows that one."""
    here = scope.checkout_of(run.cwd)
    top = worktrees.top_of(here.root) if here.in_git else here.root
    if any(folders.is_within(os.path.realpath(path), top) for path in (folders.data_dir(), folders.home())):
        raise AimemError(
            f"a jail in {top} would show all of your home or memory; nothing was started.\n"
            "Run this in a project's folder."
        )
    if not folders.is_within(place.worktree, top):
        raise AimemError(
            "the worktree that the harness would make might vanish with the jail; nothing was started.\n"
            "Make one with `git worktree add`, and run this there."
        )
    state = profile.jail_state()
    own, covers = _memory(place.project, run)
    writable = [*map(_made, state.kept), *own, run.folder]
    wanted = [*jail_needs.programs([argv[0]]), *state.read_only, *place.markers]
    read_only = jail_needs.beside([*writable, top], filter(os.path.exists, [*wanted, *_global()]))
    if bad := next((path for path in (*writable, *read_only) if ":" in path), None):
        raise AimemError(f"ai-jail cannot map {bad}, which has a colon in it; nothing was started.\nMove that.")
    names = [*jail_needs.variables(profile, state), *(name for name, value in variables.items() if value is not None)]
    options = [("--map", path) for path in read_only] + [("--rw-map", path) for path in (*writable, *covers)]
    options += [("--env", name) for name in dict.fromkeys(names)]
    return [
        program(),
        *_FLAGS,
        *(word for option in options for word in option),
        *jail.started(profile, argv, cwd),
    ], top


def _memory(project: Project, run: Run) -> tuple[list[str], list[str]]:
    """The project's own folders and the locks, then the private stand-ins for what holds other projects' too."""
    from aimem.wiki import paths, repository

    with repository.opened(project):  # A wiki that was made inside would vanish.
        own = [*map(segments.project_folder, project.ids), *paths.folders_of(project), folders.data_path("run")]
    private = {
        database.jail_folder(project.id): folders.data_path("index"),
        f"{run.folder}/live": folders.make(runs.folder()),
        f"{run.folder}/notices": notices.folder(),
    }
    covers = [f"{folders.make(source)}:{target}" for source, target in private.items()]
    files.replace(copy := f"{run.folder}/run.inside.json", files.read_bytes(f"{run.folder}/run.json"), durable=False)
    return own, [*covers, f"{copy}:{run.folder}/run.json"]  # A restarted supervisor trusts that file.


def _global() -> list[str]:
    from aimem.wiki import paths

    return list(filter(os.path.isdir, (segments.project_folder(GLOBAL.id), paths.folder_of(GLOBAL))))


def _made(path: str) -> str:
    """ai-jail skips a map whose source is missing."""
    return folders.make(path.rstrip("/")) if path.endswith("/") else path


def pass_on_notices(run: Run) -> None:
    """Have the user told what aimem decided inside the jail."""
    for name in folders.names(folder := f"{run.folder}/notices")[:20]:
        if not os.path.islink(f"{folder}/{name}") and (text := files.read_json(f"{folder}/{name}").get("text")):
            notices.mention(str(text)[:2000])
