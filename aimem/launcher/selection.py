"""Which harness to start, and in which native session."""

import os
import shlex
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from aimem import clock, harness_profiles
from aimem.errors import AimemError, HarnessMissing
from aimem.harness_profiles import installed
from aimem.harness_profiles.base import Intent, Profile, Source, Unreadable
from aimem.launcher.options import Options
from aimem.store import bindings, scope, workstreams
from aimem.store.bindings import Binding
from aimem.store.registry import Project
from aimem.store.workstreams import Workstream
from aimem.system import screen
from aimem.system.programs import which

_OFFERED = 8


class Place(NamedTuple):
    project: Project
    workstream: Workstream
    worktree: str  # It may be one that the harness is yet to make, and is empty if its path is not known.
    markers: tuple[str, ...]  # Its settings files.
    is_visit: bool = False  # The workstream's home stays where it is.


def require_installed() -> list[str]:
    if names := installed():
        return names
    raise HarnessMissing(f"no harness is installed.\nInstall one of: {', '.join(harness_profiles.HARNESSES)}.")


def executable(profile: Profile, chosen: str | None) -> str:
    if path := which(os.path.expanduser(chosen or profile.name)):
        return path
    others = f" Installed here: {', '.join(installed())}." if installed() else ""
    problem = f"{chosen} is not an executable file" if chosen else f"`{profile.name}` is not on PATH"
    raise HarnessMissing(
        f"{problem}; nothing was started.\nInstall {profile.title}, or name it with --executable PATH.{others}"
    )


def choose_harness(place: Place, options: Options) -> str:
    """The harness for a bare `aimem run`: the workstream's last, or that of the checkout's newest session."""
    local = bindings.load(place.workstream.id).bindings
    last = local[-1].harness if local else place.workstream.harness
    if not last and (parent := workstreams.by_id(place.project, place.workstream.parent)) and parent.harness:
        return parent.harness
    if last and not options.adopt:
        screen.remark(f"back to {harness_profiles.get(last).title}, the last harness of {place.workstream.name!r}.")
        return last
    names = require_installed()
    starts_empty = (options.new or options.fresh) and not options.adopt
    if not starts_empty and (newest := next(_adoptable(place, names), None)):
        source, request = newest
        _adopt(place, source, request)
        return source.harness
    problem = "this workstream is empty" if starts_empty else "this checkout has no session to take in"
    raise AimemError(
        f"{problem}, so name a harness:\n" + "\n".join(f"aimem run {selector(place)}{name}" for name in names)
    )


def choose_session(place: Place, profile: Profile, options: Options, intent: Intent) -> Source | None:
    """The native session to resume. None starts a new one, or leaves the choice to the user's own selector."""
    if intent.selects_session or options.fresh:
        return None
    if options.harness and options.adopt:
        _offer(place, profile, asking=screen.can_ask() and not intent.headless, required=True)
    elif options.harness and not (options.new or intent.headless) and screen.can_ask() and _is_empty(place):
        _offer(place, profile, asking=True, required=False)
    binding = scope.resumed_in(place.workstream, profile.name)
    if binding is None:
        return None
    problem = "was deleted, or never saved"
    try:
        if source := profile.locate(binding.session, binding.path):
            if profile.resumable(source):
                return source
            problem = "cannot be resumed: it is archived, has no messages, or was rewound in a jail"
    except Unreadable as fault:
        problem = f"cannot be read ({fault})"
    screen.remark(f"{profile.title} session {binding.session} {problem}. Starting a fresh one, with the whole story.")
    return None


def _is_empty(place: Place) -> bool:
    has_story = place.workstream.links or place.workstream.parent or bindings.load(place.workstream.id).bindings
    return not has_story and os.path.isdir(place.worktree)


def selector(place: Place) -> str:
    """The option of `aimem run` that leads back to this place, with a space after it."""
    if place.workstream.name != workstreams.DEFAULT:
        return naming(place.workstream.name)
    return naming(place.workstream.id) if place.is_visit else ""


def naming(workstream: str) -> str:
    return f"--workstream {shlex.quote(workstream)} "


def _adoptable(place: Place, names: Sequence[str]) -> Iterator[tuple[Source, str]]:
    from aimem.capture import discovery

    taken = workstreams.linked(place.project)
    return discovery.adoptable(map(harness_profiles.get, names), place.worktree, taken, screen.remark)


def _describe(source: Source, request: str) -> str:
    shown = request if len(request) <= 60 else request[:59] + "…"
    return f'{harness_profiles.get(source.harness).title}, {clock.age(source.updated)}: "{shown}"'


def _adopt(place: Place, source: Source, request: str) -> None:
    scope.bind(place.project, place.workstream.id, Binding(*source.key, source.paths[0]))
    screen.remark(f"adopted session {source.session} ({_describe(source, request)}).")


def _offer(place: Place, profile: Profile, *, asking: bool, required: bool) -> None:
    """Adopt an earlier session of any harness, asking which if `asking`."""
    names = list(harness_profiles.HARNESSES)
    if asking:
        found = list(islice(_adoptable(place, names), _OFFERED))
    else:
        found = list(islice(_adoptable(place, [profile.name]), 1)) or list(islice(_adoptable(place, names), 1))
    if not found and required:
        raise AimemError("this checkout has no session that was started without aimem.\nRun it again without --adopt.")
    choice = 1 if found else 0
    if found and asking and (len(found) > 1 or not required):
        listed = [f"{number}. {_describe(*session)}" for number, session in enumerate(found, 1)]
        screen.remark("\n".join(["this checkout has earlier sessions:", *listed, "0. None: start empty"]))
        valid = ["", *map(str, range(len(found) + 1))]
        while (answer := screen.ask("Continue from which? [1]")) is not None and answer not in valid:
            screen.remark(f"type a number from 0 to {len(found)}.")
        choice = 0 if answer is None else int(answer or 1)
    if choice:
        _adopt(place, *found[choice - 1])
