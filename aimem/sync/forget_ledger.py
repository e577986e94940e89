"""The only rewrite of the ledger: a tombstone first, then the segments without what it covers."""

import io
import json
import shutil
from itertools import product

from aimem.capture import glances
from aimem.events import Json
from aimem.store import database, ledger, segments, tombstones
from aimem.store.registry import Project
from aimem.store.segments import Stream
from aimem.store.tombstones import Tombstones
from aimem.sync.forget_plan import Plan
from aimem.system import files, folders, locks


def write_tombstone(plan: Plan, who: str, pages: int) -> None:
    with locks.held(f"{plan.project.id}.import"):
        ledger.note(plan.project.id, "forgotten", plan.tombstone._replace(who=who, pages=pages))


def purge(project: Project) -> None:
    forgotten = tombstones.load(project.ids)
    has_wipe = any(span.is_whole_project for span in forgotten.spans)
    streams: tuple[Stream, ...] = ("events", "workstreams") if has_wipe else ("events",)
    for project_id, stream in product(project.ids, streams):
        with locks.held(f"{project.id}.import"), locks.held(f"{project_id}.{stream}"):
            folder = segments.project_folder(project_id)
            for name in [name for name in folders.names(folder) if name.endswith(".tmp") and stream == "events"]:
                files.remove(f"{folder}/{name}")
            for path in map(segments.segment_path, segments.segment_names([project_id], stream)):
                with open(path, "rb") as file:
                    data = file.read()
                if (rewritten := without_forgotten(data, forgotten.in_ledger(project_id))) != data:
                    files.replace(path, rewritten)


def drop_indexes(project: Project) -> None:
    """Delete all in `index/` that quotes the project, also from before a merge and from other versions."""
    with locks.held(f"{project.id}.index"):
        for name in folders.names(folders.data_path("index")):
            if name.partition(".")[0] in project.ids:
                files.remove(folders.data_path("index", name))
        for suffix in ("", "-journal"):
            files.remove(glances.path() + suffix)
        for folder in map(database.jail_folder, project.ids):
            for name in folders.names(folder):  # The folder itself may be mounted in a running jail.
                shutil.rmtree(f"{folder}/{name}", ignore_errors=True)
                files.remove(f"{folder}/{name}")


def without_forgotten(segment: bytes, forgotten: Tombstones) -> bytes:
    """A segment without forgotten records and unclosed lines. Cursors stay, so nothing is read again."""
    version = (files.parse_object(segment[:4096].partition(b"\n")[0]) or {}).get("format")
    lines = [b'{"type":"segment","format":%d}\n' % (version if isinstance(version, int) else segments.FORMAT)]
    for batch in segments.batches_in(io.BytesIO(segment)):
        kept = [segment[at : at + length] for record, at, length in batch.entries if not forgotten.cover_record(record)]
        closing: Json = {**batch.closing, "lines": len(kept)} | ({"cursors": []} if batch.damaged else {})
        text = json.dumps(closing, ensure_ascii=False, separators=(",", ":"))
        lines += [*kept, text.encode("utf-8", "backslashreplace") + b"\n"]  # A lone surrogate stays an escape.
    return b"".join(lines)
