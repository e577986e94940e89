"""`aimem run --session`: going on from any session, where it worked, and apart from every other line of work."""

import os

from aimem import harness_profiles
from aimem.capture import live, whereabouts
from aimem.errors import AimemError, UsageError
from aimem.harness_profiles import HARNESSES
from aimem.launcher import placing, selection
from aimem.launcher.options import Options
from aimem.launcher.selection import Place
from aimem.search import session_ids
from aimem.search.session_ids import Named
from aimem.store import bindings, checkout, places, project_lookup, scope, workstreams
from aimem.store.bindings import Binding
from aimem.store.scope import Scope
from aimem.store.workstreams import Workstream
from aimem.system import screen


def prepare(options: Options) -> tuple[Place, Options] | None:
    """The place in which the session goes on, and the options with its harness. None if the user leaves the picker."""
    current = placing.checkout_for(checkout.current_folder())
    here = Scope(current, project_lookup.find(current), None)
    if not (given := options.session or _picked(here)):
        return None
    named = session_ids.session(here, given)
    options = _with_harness(options, named)
    line = None if options.new else scope.line_ending_in(named.project, named.key)
    is_native = options.harness == named.key.harness and not options.fresh
    is_open = line is None and named.key in live.in_progress(named.project)
    if is_open and is_native:
        raise AimemError(
            f"session {named.key.session} is still open elsewhere; nothing was started.\n"
            "Quit it there, or add --fresh for a new session that is told its story."
        )
    there = placing.checkout_for(folder := _folder(named, line, here))
    if not checkout.same_path(folder, checkout.current_folder()):
        screen.remark(f"going on in {folder}.")
        os.chdir(folder)
        os.environ["PWD"] = folder
    holder = workstreams.holding(workstreams.all_workstreams(named.project), named.key) if is_open else None
    line = line or _new_line(named, there.root, options.new, holder)
    if named.source and not holder:
        bindings.make_current(line.id, Binding(*named.key, named.source.paths[0]))
    elif is_native and not bindings.load(line.id).current(options.harness):
        screen.remark("its transcript is not on this machine. Starting a fresh session, with the whole story.")
    return Place(named.project, line, there.root, there.markers, is_visit=True), options


def _picked(here: Scope) -> str:
    if not screen.can_ask():
        raise UsageError("--session needs an id where there is no terminal.\n`aimem sessions` lists them.")
    from aimem.launcher import picker

    return str(picker.pick(here) or "")


def _with_harness(options: Options, named: Named) -> Options:
    """The options, with the session's own harness unless they name one, and its program found before any move."""
    if not options.harness and named.key.harness not in (names := selection.require_installed()):
        problem = "is not installed" if named.key.harness in HARNESSES else "cannot be started by aimem"
        commands = "\n".join(f"aimem run --session {named.key.session} {name}" for name in names)
        raise AimemError(f"that is a session of {named.key.harness}, which {problem}. Name another:\n{commands}")
    profile = harness_profiles.get(options.harness or named.key.harness)
    return options._replace(harness=profile.name, executable=selection.executable(profile, options.executable))


def _folder(named: Named, line: Workstream | None, here: Scope) -> str:
    """Where the session last worked, or else the nearest thing to that which is still part of its project."""
    began = named.source.cwd if named.source else ""
    moved = whereabouts.worktree_of(named.source, began) if named.source and os.path.isdir(began) else ""
    wanted = [began if not moved or scope.checkout_of(began).root == moved else moved]
    wanted += [bindings.load(line.id).worktree] if line else []
    wanted += [checkout.current_folder()] if named.project == here.project else places.roots_of(named.project)
    for folder in filter(os.path.isdir, wanted):
        if project_lookup.find(scope.checkout_of(folder)) == named.project:
            return folder
    raise AimemError(
        f"that session is part of project {named.project.name!r}, which has no checkout here; nothing was started.\n"
        "Run this in a checkout of that project."
    )


def _new_line(named: Named, root: str, name: str | None, holder: Workstream | None) -> Workstream:
    """A workstream that holds only this session, or a side line of the `holder` in which that is still open.

    It is not named by the session's title, which no forget could take back.
    """
    start = "".join(filter(str.isalnum, named.key.session.removeprefix("ses_")))[:8]
    name = name or workstreams.free_name(named.project, f"{named.key.harness}-{start}")
    line = workstreams.create(named.project, root, name, holder.id if holder else "")
    if holder is None:
        workstreams.link(named.project.id, line.id, named.key, picked_up=True)
    screen.remark(f"this work goes on as its own workstream. To come back: aimem run {selection.naming(name)}HARNESS")
    return (workstreams.by_id(named.project, line.id) or line)._replace(updated="")
