"""Finding the native sessions of a checkout, however they were started."""

import os
import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

from aimem import harness_profiles
from aimem.capture.admission import LIVE_SECONDS
from aimem.errors import AimemError, Warn
from aimem.events import LABELS, Draft, SessionKey
from aimem.harness_profiles.base import Profile, Source, Unreadable
from aimem.sanitizer.gate import clean
from aimem.session import fold
from aimem.store import checkout, places, project_lookup, scope

_SLACK_SECONDS = 5
_AHEAD_SESSIONS = 32
_AHEAD_BYTES = 256 << 10


def candidates(
    profiles: Iterable[Profile],
    cwd: str | None,
    warn: Warn,
    since: float | None = None,
    too_late: Callable[[], bool] = lambda: False,
) -> list[Source]:
    """The sessions in the stores, not yet described: all, or those changed after `since`. Empty once `too_late`."""
    found = []
    for profile in profiles:
        for source in profile.discover(cwd):
            if too_late():
                return []
            if isinstance(source, Unreadable):
                warn(str(source))
            elif since is None or source.updated > since:
                found.append(source)
    return found


def changed(cwd: str | None, times: Mapping[str, float], warn: Warn) -> list[Source]:
    """`candidates`, but for those that have not changed since their time, by session id."""
    found = [one for profile in harness_profiles.every() for one in profile.discover_changed(cwd, times)]
    for fault in [one for one in found if isinstance(one, Unreadable)]:
        warn(str(fault))
    return [one for one in found if isinstance(one, Source)]


def reading_ahead(sources: Sequence[Source]) -> Iterator[Source]:
    """Yield each source, while the kernel reads ahead in those that follow. Old sessions are seldom cached."""
    for at, source in enumerate(sources, _AHEAD_SESSIONS):
        if at < len(sources):
            with suppress(OSError, AttributeError):  # macOS has no such call.
                descriptor = os.open(sources[at].paths[0], os.O_RDONLY | os.O_NONBLOCK)
                try:
                    os.posix_fadvise(descriptor, 0, _AHEAD_BYTES, os.POSIX_FADV_WILLNEED)
                finally:
                    os.close(descriptor)
        yield source


def describe(source: Source, warn: Warn) -> Source | None:
    try:
        return harness_profiles.get(source.harness).describe(source)
    except Unreadable as fault:
        warn(str(fault))
    except OSError as error:
        warn(str(Unreadable(source.paths[0], error.strerror or "it cannot be opened")))
    return None


def adoptable(
    profiles: Iterable[Profile],
    worktree: str,
    taken: Container[SessionKey],
    warn: Warn,
    since: float = 0.0,
    too_late: Callable[[], bool] = lambda: False,
) -> Iterator[tuple[Source, str]]:
    """This worktree's sessions that can be resumed, newest first, each with its goal."""
    root = checkout.comparable(worktree)
    here = scope.checkout_of(root)
    own = project_lookup.find(here)
    # Sessions from the time of another repository at this path are that one's.
    since = max([since, *(until for until, id_ in places.earlier_at(here) if not own or id_ not in own.ids)])

    @cache
    def is_here(cwd: str) -> bool:
        folder = checkout.comparable(cwd)
        if not cwd or not (folder + "/").startswith(root.rstrip("/") + "/"):
            return False
        try:  # A folder below may be another checkout, such as a nested worktree.
            return folder == root or (os.path.isdir(cwd) and checkout.same_path(scope.checkout_of(cwd).root, root))
        except AimemError:
            return False

    for found in sorted(candidates(profiles, worktree, warn, since, too_late), key=_age):
        source = None if found.key in taken else describe(found, warn)
        if source and source.key not in taken and is_here(source.cwd):
            try:
                if harness_profiles.get(source.harness).resumable(source) and (request := goal_of(source)):
                    yield source, request
            except Unreadable as fault:
                warn(str(fault))


def _age(source: Source) -> float:
    """Seconds since a session changed. One from the future predates a clock change, so it counts as old."""
    age = time.time() - source.updated
    return age if age > -_SLACK_SECONDS else LIVE_SECONDS + 1 / -age


def goal_of(source: Source) -> str:
    """What a session that is not imported is about, sanitized and on one line. Empty if nothing was said in it."""
    items = harness_profiles.get(source.harness).read(source, {}, final=False).items
    drafts = [item for item in items if isinstance(item, Draft) and item.note not in LABELS]
    events = [draft.as_event(source.key, seq) for seq, draft in enumerate(drafts)]
    session = fold([event._replace(text=clean(event.text)) if event.is_request else event for event in events])
    said = filter(None, (session.goal, *session.requests, session.summary, session.last_reply))
    return next(filter(None, (" ".join(clean(event.text).split()) for event in said)), "")
