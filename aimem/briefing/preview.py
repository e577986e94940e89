"""What a session would be told now, and what the last one was told. Nothing is consumed."""

from aimem.briefing import fencing, opening, wiki_briefing
from aimem.briefing.opening import Start
from aimem.capture.catch_up import locate, read_project
from aimem.events import SessionKey
from aimem.harness_profiles.base import Profile
from aimem.store import receipts, scope, workstreams
from aimem.store.receipts import Receipt
from aimem.store.scope import Scope
from aimem.store.workstreams import Workstream
from aimem.system import screen, settings
from aimem.system.programs import which


def briefing_for(here: Scope) -> str:
    paused = read_project(here.project, lambda index: opening.paused(index, here.workstream)) if here.project else []
    budget = min(
        settings.briefing(here.checkout.markers).max_chars, opening.max_bytes(here.checkout, screen.remark) - 100
    )
    return wiki_briefing.gather(here.project, paused).render(budget)


def opening_for(here: Scope, profile: Profile, max_bytes: int | None = None, *, fresh: bool = False) -> str:
    if here.project is None:
        return ""
    workstream = here.workstream or Workstream("", workstreams.DEFAULT, False, "", "", {})
    start = Start(None if fresh else _reader(profile, workstream), "resume")
    told = read_project(here.project, lambda i: opening.prepare(i, workstream, here.checkout, start, screen.remark))
    text = told._replace(max_bytes=max_bytes or told.max_bytes).text(hook_bytes=profile.hook_bytes)
    return "".join(fencing.fence(text, opening.PREVIEW_TOKEN))


def last_told(here: Scope, profile: Profile | None) -> str:
    """What the last session of this workstream, or the last that was started directly, was told."""

    def is_wanted(receipt: Receipt) -> bool:
        is_here = receipt.workstream in ("", here.workstream.id if here.workstream else "")
        return is_here and (profile is None or receipt.harness == profile.name)

    receipt = here.project and read_project(here.project, lambda index: receipts.last(index, is_wanted))
    return receipt.text if receipt else ""


def _reader(profile: Profile, workstream: Workstream) -> SessionKey | None:
    """The session that `aimem run` would resume."""
    binding = scope.resumed_in(workstream, profile.name)
    source = next(locate([binding] if binding else [], screen.remark), None)
    executable = which(profile.name)
    if source and profile.resumable(source) and (executable is None or profile.can_resume(executable)):
        return source.key
    return None
