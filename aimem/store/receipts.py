"""The texts that sessions were told, kept on this machine for `aimem delta --last`. A forget deletes them."""

import os
import time
from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple

from aimem import records
from aimem.store import queries
from aimem.store.database import Index
from aimem.system import files, folders

_KEPT = 100  # For each project.


class Receipt(NamedTuple):
    token: str
    harness: str
    text: str
    workstream: str = ""  # Its id.
    run: str = ""
    sources: tuple[str, ...] = ()  # The harnesses whose work it told of.
    needs_proof: bool = True  # False where the harness reads a file, which its store never shows.


def save(project_id: str, receipt: Receipt) -> None:
    folder = _folder(project_id)
    files.write_json(f"{folder}/{time.time_ns()}.{receipt.run}.json", receipt._asdict(), durable=False)
    for name in folders.names(folder)[:-_KEPT]:
        files.remove(f"{folder}/{name}")


def _newest_first(project_ids: Sequence[str], run: str) -> Iterator[Receipt]:
    stored = sorted(
        (name, id_) for id_ in project_ids for name in folders.names(_folder(id_)) if name[0] != "." and run in name
    )
    found = (records.from_json(Receipt, files.read_json(f"{_folder(id_)}/{name}")) for name, id_ in reversed(stored))
    return filter(None, found)


def last(index: Index, wanted: Callable[[Receipt], object], run: str = "") -> Receipt | None:
    """The newest text among those wanted, perhaps of one run, that a session is known to have been told."""
    found = filter(wanted, _newest_first(index.project.ids, run))
    return next((one for one in found if not one.needs_proof or queries.is_delivered(index, one.token)), None)


def texts_of(project_ids: Sequence[str], tokens: Container[str]) -> list[str]:
    """The texts with these tokens that are still kept, oldest first."""
    return [one.text for one in _newest_first(project_ids, "") if one.token in tokens][::-1] if tokens else []


def clear(project_ids: Sequence[str] | None) -> None:
    """Delete these projects' receipts, or with None every project's."""
    for id_ in folders.names(os.path.dirname(_folder("any"))) if project_ids is None else project_ids:
        for name in folders.names(_folder(id_)):
            files.remove(f"{_folder(id_)}/{name}")


def _folder(project_id: str) -> str:
    return folders.data_path("state", "told", project_id)
