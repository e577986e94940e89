"""What means something only across sessions: a wish that is repeated, a command that works, a plan's earlier drafts.

Each session's are kept in the index, and replaced when it is read again.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from aimem.events import SHORT_ID, Event
from aimem.store.database import Index

Kind = Literal["mentioned", "asked", "insisted", "worked", "gone", "sent back"]


class Sighting(NamedTuple):
    kind: Kind
    key: str  # The same for sightings of one thing.
    text: str
    evidence: str  # An event's short id.
    time: str
    session: int = 0  # Its number in the index, once stored.


def of(event: Event, kind: Kind, key: str, text: str = "") -> Sighting:
    return Sighting(kind, key, text, event.id[:SHORT_ID], event.time)


def replace(index: Index, session: int, found: Iterable[Sighting]) -> None:
    index.db.execute("DELETE FROM sightings WHERE session = ?", [session])
    index.db.executemany("INSERT INTO sightings VALUES (?, ?, ?, ?, ?, ?)", [(session, *one[:-1]) for one in found])


def by_key(index: Index, keys: Iterable[str]) -> dict[str, list[Sighting]]:
    """The sightings of each of these things, oldest first."""
    return _grouped(index, "key", list(set(keys)))


def by_kind(index: Index, *kinds: Kind) -> dict[str, list[Sighting]]:
    """All sightings of these kinds, by key and oldest first."""
    return _grouped(index, "kind", kinds)


def _grouped(index: Index, column: str, values: Sequence[str]) -> dict[str, list[Sighting]]:
    select = f"SELECT {', '.join(Sighting._fields)} FROM sightings WHERE {column} IN (SELECT value FROM json_each(?))"
    found: dict[str, list[Sighting]] = {}
    for one in map(Sighting._make, index.db.execute(f"{select} ORDER BY time, rowid", [json.dumps(values)])):
        found.setdefault(one.key, []).append(one)
    return found
