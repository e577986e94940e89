"""What a session would be told now. Nothing is consumed."""

from aimem.briefing import opening, wiki_briefing
from aimem.capture.catch_up import locate, read_project
from aimem.events import SessionKey
from aimem.harness_profiles.base import Profile
from aimem.store import bindings, workstreams
from aimem.store.scope import Scope
from aimem.store.workstreams import Workstream
from aimem.system import screen, settings
from aimem.system.processes import which


def briefing_for(here: Scope) -> str:
    paused = read_project(here.project, lambda index: opening.paused(index, here.workstream)) if here.project else []
    budget = min(settings.briefing(here.checkout.markers).max_chars, opening.BUDGET - 100)
    return wiki_briefing.gather(here.project, paused).render(budget)


def opening_for(here: Scope, profile: Profile, *, fresh: bool = False) -> str:
    if here.project is None:
        return ""
    workstream = here.workstream or Workstream("", workstreams.DEFAULT, False, "", "", {})
    reader = None if fresh else _reader(profile, workstream)
    prepared = read_project(
        here.project, lambda index: opening.prepare(index, workstream, here.checkout, reader, "resume", screen.remark)
    )
    return prepared.text(opening.PREVIEW_TOKEN)


def _reader(profile: Profile, workstream: Workstream) -> SessionKey | None:
    """The session that `aimem run` would resume."""
    binding = bindings.load(workstream.id).current(profile.name)
    source = next(locate([binding] if binding else [], screen.remark), None)
    executable = which(profile.name)
    if source and profile.resumable(source) and (executable is None or profile.can_resume(executable)):
        return source.key
    return None
