"""Durable appends of one event each, from 32 processes, sanitizing included."""

import os
import time
from collections import Counter
from statistics import median

from aimem import clock
from aimem.events import Event, digest
from aimem.sanitizer.gate import seal_event
from aimem.store import ledger, segments
from tests.lab.world import World

WRITERS, EACH = 32, 150
TEXT = "Please run the tests of the queue again, and tell me why the second worker took the same job. " * 3


def bare(world):
    descriptor, began = os.open(world.root / "bare", os.O_WRONLY | os.O_CREAT | os.O_APPEND), time.perf_counter()
    for _ in range(1500):
        os.write(descriptor, TEXT.encode())
        os.fsync(descriptor)
    os.close(descriptor)
    return 1500 / (time.perf_counter() - began)


def ours(project):
    gate, opener = os.pipe()
    children = []
    for number in range(WRITERS):
        if not (child := os.fork()):
            os.read(gate, 1)
            for seq in range(EACH):
                event = Event(
                    digest(f"{number}:{seq}"), "message", "user", "claude", str(number), clock.now(), seq, TEXT
                )
                ledger.append(project, "events", [seal_event(event, Counter())])
            os._exit(0)
        children.append(child)
    began = time.perf_counter()
    os.write(opener, b"." * WRITERS)
    for child in children:
        os.waitpid(child, 0)
    seconds = time.perf_counter() - began
    assert len({record["id"] for record in segments.read_records([project], "events")}) == WRITERS * EACH
    return WRITERS * EACH / seconds


def main():
    with World() as world:
        os.environ["AIMEM_DATA_DIR"] = str(world.data)
        rate, baseline = map(median, zip(*((ours(f"project{n}"), bare(world)) for n in range(5)), strict=True))
        verdict = "met" if rate / baseline >= 0.7 else "MISSED"
        what = f"Appends from {WRITERS} writers"
        print(
            f"{what:<44}{rate / baseline:6.2f} x a bare loop's rate ({rate:,.0f} a second against {baseline:,.0f}, target 0.7: {verdict})"
        )
