"""Writing a talk, and checking that the ledger holds each part of it once."""

import subprocess

from aimem.store import segments


def talk(session, turns, first=0):
    texts = [f"{word} número {number} 数" for number in range(first, first + turns) for word in ("ask", "answer")]
    for request, reply in zip(texts[::2], texts[1::2], strict=True):
        session.user(request).say(reply)
    return texts


def committed_ids(world):
    """Read from the segments themselves, where the index cannot hide a double."""
    names = segments.segment_names(segments.project_ids(), "events")
    records = [entry.record for name in names for batch in segments.read_batches(name) for entry in batch.entries]
    return [record["id"] for record in records if record["type"] == "event"]


def assert_whole(world, found, expected):
    assert found == expected
    ids = committed_ids(world)
    assert len(ids) == len(set(ids))


def everything(world):
    """Every byte of the data folder, every name in it, and every git object unpacked."""
    objects = [
        subprocess.run(
            ["git", "cat-file", "--batch-all-objects", "--batch"],
            cwd=path.parent,
            env=world.env,
            capture_output=True,
            check=True,
        ).stdout
        for path in world.data.glob("wiki/*/*/.git")
    ]
    return b"".join([world.stored_bytes(), *objects, *map(bytes, world.data.rglob("*"))]).lower()
