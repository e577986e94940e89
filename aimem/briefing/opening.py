"""All that a session is told at its start. Briefing, handoff and delta share one fence and one budget."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from aimem import clock
from aimem.briefing import beside, delta, fencing, handoffs, reminder, story, wiki_briefing
from aimem.briefing.beside import News
from aimem.briefing.handoffs import Handoff
from aimem.briefing.story import Story
from aimem.briefing.wiki_briefing import Briefing, Item
from aimem.errors import AimemError, Warn
from aimem.events import SessionKey, digest
from aimem.session import Session, fold
from aimem.store import queries, workstreams
from aimem.store.checkout import Checkout
from aimem.store.database import Index
from aimem.store.workstreams import Workstream
from aimem.system import settings
from aimem.text import clip, flat, size

T = TypeVar("T")

PREVIEW_TOKEN = "0" * 20  # Matches no offer, so a preview that reaches a model consumes nothing.

_DELTA_SHARE = 0.7


class Start(NamedTuple):
    """A session that is starting."""

    reader: SessionKey | None  # None while it has no id.
    source: str  # Why: startup, resume, clear, new, fork, compact, or plan if it is to carry one out.
    left: SessionKey | None = None  # The session that its process was in just before.


class Opening(NamedTuple):
    story: Story
    briefing: Briefing
    briefing_chars: int
    handoff: Handoff | None
    max_bytes: int = settings.Delta().max_bytes
    recalled: Session = fold([])  # What it knew before it lost its context.
    news: list[News] = []

    def text(self, history: str = "", command: str = "aimem", hook_bytes: int = 0) -> str:
        """What to tell, or "" if there is nothing, leaving room for `fencing.fence`. `history` has the whole story."""
        budget = fencing.room(self.max_bytes, hook_bytes) - 4
        news = beside.render(self.news, min(beside.BYTES, budget // 3), command)
        budget -= size(news) + 2 * bool(news)
        missed = self._missed(budget, history, command) if self._may_be_short else None
        room = budget - min(budget if missed is None else size(missed), int(budget * _DELTA_SHARE))
        wanted = size(self.briefing.render(min(room, self.briefing_chars)))
        handoff = self.handoff.render(max(room // 2, room - wanted)) if self.handoff else ""
        before = [self.briefing.render(min(room - size(handoff), self.briefing_chars)), handoff]
        left = budget - size("".join(before))
        if missed is None or size(missed) > left:
            missed = self._missed(left, history, command)
        return "\n\n".join(filter(None, (*before, missed, news)))

    @property
    def positions(self) -> dict[str, int]:
        return self.story.positions | beside.positions(self.news)

    def _missed(self, budget: int, history: str, command: str) -> str:
        if self.story.is_empty:
            return reminder.render(self.recalled, min(budget, reminder.BYTES))
        return delta.delta(self.story, budget, history, command)

    @property
    def _may_be_short(self) -> bool:
        return sum(len(event.text) for event in self.story.unseen.work if event.kind == "message") < self.max_bytes

    @property
    def briefing_mark(self) -> str:
        return digest(text) if (text := self.briefing.render(self.briefing_chars)) else ""


def prepare(index: Index, workstream: Workstream | None, here: Checkout, start: Start, warn: Warn) -> Opening:
    """Gather what a session is to be told. There is no workstream for one that was started directly."""
    reader, source, left = start
    told = Story("", fold([]))
    if workstream and source != "compact":  # After a compaction, the delta that it was told is in its summary.
        told = story.unseen(index, workstream, here.root, reader)
    chosen = _setting(settings.briefing, settings.Briefing(), here, warn)
    is_on = chosen.inject_on_session_start
    listed = wiki_briefing.gather(index.project, paused(index, workstream)) if is_on else Briefing({})
    opening = Opening(told, listed, chosen.max_chars, None, max_bytes(here, warn))
    if reader and source == "compact":
        return opening._replace(recalled=reminder.known_to(index, workstream, here.root, reader))
    if workstream:
        opening = opening._replace(news=beside.unheard(index, workstream, here.root, reader, told.positions))
    if reader and opening.briefing_mark == _briefing_held(index, reader):
        opening = opening._replace(briefing=Briefing({}))
    if left and source in ("clear", "new", "startup", "plan"):
        recalled = reminder.carried_over(index, workstream, here.root, left, is_certain=source == "plan")
        opening = opening._replace(recalled=recalled)
    if source == "plan":  # It has had its briefing.
        return opening._replace(briefing=Briefing({}))
    if source in ("compact", "clear") or (source == "new" and workstream):
        return opening
    return opening._replace(handoff=_handoff_for(index, workstream, reader.session if reader else ""))


def max_bytes(here: Checkout, warn: Warn) -> int:
    return _setting(settings.delta, settings.Delta(), here, warn).max_bytes


def _setting(read: Callable[[tuple[str, ...]], T], default: T, here: Checkout, warn: Warn) -> T:
    try:
        return read(here.markers)
    except AimemError as error:
        warn(f"{error}\nUntil then, what a session is told has its default settings.")
        return default


def _handoff_for(index: Index, workstream: Workstream | None, session: str) -> Handoff | None:
    """The handoff to tell. Only the newest automatic one counts, and in a workstream none from a workstream.

    A line that was started from given work gets no automatic one, since that is about other work.
    """
    newest = next((handoff for handoff in handoffs.all_handoffs(index) if handoff.automatic), None)
    if newest and workstream:
        is_own = newest.session in {key.session for key in workstream.links}
        newest = None if newest.workstream or is_own or workstream.parent or workstream.picked_up else newest
    return next((h for h in handoffs.available(index, session) if not h.automatic or h == newest), None)


def paused(index: Index, current: Workstream | None) -> list[Item]:
    """The project's other workstreams whose last session left a request or a to-do open."""
    others = {w.id: w for w in workstreams.all_workstreams(index.project) if not w.closed}
    others = {id_: w for id_, w in others.items() if not current or id_ not in (current.id, current.parent)}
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
