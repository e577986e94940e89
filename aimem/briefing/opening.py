"""All that a session is told at its start. Briefing, handoff and delta share one fence and one budget."""

from typing import NamedTuple

from aimem import clock
from aimem.briefing import delta, handoffs, story, wiki_briefing
from aimem.briefing.handoffs import Handoff
from aimem.briefing.story import Story
from aimem.briefing.wiki_briefing import Briefing, Item
from aimem.errors import AimemError, Warn
from aimem.events import FENCE, SessionKey, digest
from aimem.session import fold
from aimem.store import queries, workstreams
from aimem.store.checkout import Checkout
from aimem.store.database import Index
from aimem.store.workstreams import Workstream
from aimem.system import settings
from aimem.text import clip, flat, size

# Claude Code shows a model only a preview past 10,000 UTF-16 units, and Codex cuts past 10,000 bytes.
BUDGET = 9_500
PREVIEW_TOKEN = "0" * 20  # Matches no offer, so a preview that reaches a model consumes nothing.

_DELTA_SHARE = 0.7


class Opening(NamedTuple):
    story: Story
    briefing: Briefing
    briefing_chars: int
    handoff: Handoff | None

    def text(self, token: str, history: str = "", command: str = "aimem") -> str:
        """The text to inject, or "" if there is nothing to tell. `history` is the file with the whole story."""
        opening, closing = f'<{FENCE} id="{token}">\n', f"\n</{FENCE}>"
        budget = BUDGET - size(opening + closing) - 4
        missed = "" if self.story.is_empty else delta.delta(self.story, budget, history, command)
        room = budget - min(size(missed), int(BUDGET * _DELTA_SHARE))
        wanted = size(self.briefing.render(min(room, self.briefing_chars)))
        handoff = self.handoff.render(max(room // 2, room - wanted)) if self.handoff else ""
        before = [self.briefing.render(min(room - size(handoff), self.briefing_chars)), handoff]
        if (left := budget - size("".join(before))) < size(missed):
            missed = delta.delta(self.story, left, history, command)
        told = "\n\n".join(filter(None, (*before, missed)))
        return told and opening + told + closing

    @property
    def briefing_mark(self) -> str:
        return digest(text) if (text := self.briefing.render(self.briefing_chars)) else ""


def prepare(
    index: Index, workstream: Workstream | None, here: Checkout, reader: SessionKey | None, source: str, warn: Warn
) -> Opening:
    """Gather what a session is to be told. `source` is why it starts: a compaction or clear gets only the briefing.

    There is no workstream for a session that was started directly.
    """
    told = story.unseen(index, workstream, here.root, reader) if workstream else Story("", fold([]))
    if source == "compact":  # The delta went with the session's start, and is in the summary.
        told = Story(told.workstream, fold([]))
    try:
        chosen = settings.briefing(here.markers)
    except AimemError as error:
        warn(f"{error}\nUntil then, the briefing has its default settings.")
        chosen = settings.Briefing()
    is_on = chosen.inject_on_session_start
    listed = wiki_briefing.gather(index.project, paused(index, workstream)) if is_on else Briefing({})
    opening = Opening(told, listed, chosen.max_chars, None)
    if reader and source != "compact" and opening.briefing_mark == _briefing_held(index, reader):
        opening = opening._replace(briefing=Briefing({}))
    if source in ("compact", "clear") or (source == "new" and workstream):
        return opening
    return opening._replace(handoff=_handoff_for(index, workstream, reader.session if reader else ""))


def _handoff_for(index: Index, workstream: Workstream | None, session: str) -> Handoff | None:
    """The handoff to tell. Only the newest automatic one counts, and in a workstream none from a workstream."""
    newest = next((handoff for handoff in handoffs.all_handoffs(index) if handoff.automatic), None)
    if newest and workstream and (newest.workstream or newest.session in {key.session for key in workstream.links}):
        newest = None
    return next((h for h in handoffs.available(index, session) if not h.automatic or h == newest), None)


def paused(index: Index, current: Workstream | None) -> list[Item]:
    """The project's other workstreams whose last session left a request or a to-do open."""
    others = {w.id: w for w in workstreams.all_workstreams(index.project) if not w.closed}
    others.pop(current.id if current else "", None)
    if not others:
        return []
    items = []
    for handoff in handoffs.all_handoffs(index):
        left = [*handoff.lists["open_questions"], *handoff.lists["next_steps"]]
        recent = clock.to_seconds(clock.now()) - clock.to_seconds(handoff.time) < wiki_briefing.PAUSED_SECONDS
        if handoff.automatic and handoff.state == "open" and handoff.workstream in others and left and recent:
            name = flat(others[handoff.workstream].name)
            offer = f"If the user wants it, offer `aimem run --workstream {name}`. {clip(left[0], 120)}"
            items.append(Item(f'Workstream "{name}" ({clock.short(handoff.time)[:10]})', offer))
    return items[:3]


def _briefing_held(index: Index, reader: SessionKey) -> str:
    """The hash of the briefing that the session still has: its last, unless a compaction came after."""
    offers = [offer for _, offer in queries.delivered(index, reader) if offer.briefing]
    last = max(offers, key=lambda offer: offer.time, default=None)
    return last.briefing if last and last.time >= queries.last_compaction(index, reader) else ""
