"""The delta, `show`, the browser page and the supervisor after one session of 50,000 events, with a rewind in it."""

import json
import os
import random
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

from scripts.benchmarks.timing import python, report
from tests.lab import fake_claude, stores
from tests.lab.browser import browser_page
from tests.lab.server import Server
from tests.lab.world import World, eventually

EVENTS, MEGABYTES = 50_000, 100
SAID = [
    "The {} handler reads {} before {} is set, so the {} check fails.",
    "I tried caching {} in {}, but it did not help because {} changes with every {}.",
    "Next I will move {} out of {} and run the {} and {} tests.",
    "That works: {} now passes {} to {}, and {} is unchanged.",
]

# A harness that is told its delta, takes a turn, and waits until the supervisor has learned from the long session.
RUN = """
session = start()
told = session.told
session.turn("go on", "ok")
print(json.dumps(len(told)), flush=True)
sys.stdin.readline()
"""


def write_session(world):
    chance = random.Random(1)
    names = ["".join(chance.choices("abcdefghilmnoprstu", k=7)) for _ in range(3000)]

    def talk(sentences):
        return " ".join(chance.choice(SAID).format(*chance.choices(names, k=4)) for _ in range(sentences))

    def output():
        return "\n".join(f"{n:4} {' '.join(chance.choices(names, k=8))}" for n in range(chance.randint(40, 240)))

    session, outputs = stores.Claude(world.home, world.project), [output() for _ in range(200)]
    for turn in range(EVENTS // 10):
        if turn == 100:
            before = session.leaf
            session.user("Drop all of it").say("Dropped.").leaf = before
        session.user(f"{'Never change' if turn % 9 == 0 else 'Look at'} {chance.choice(names)}. {talk(1)}").say(talk(1))
        path = f"{world.project}/src/{chance.choice(names[:300])}.py"
        session.call("Read", file_path=path).result(chance.choice(outputs)).say(talk(2))
        session.call("Edit", file_path=path, old_string=talk(4), new_string=talk(4)).result("ok")
        session.shell(f"pytest -k {chance.choice(names)}", chance.choice(outputs) * 3, failed=turn % 5 == 0).say(
            talk(6)
        )
    return session


def cost(world, *argv):
    """The CPU seconds of a command, and its peak of resident memory in MB."""
    process = subprocess.Popen(argv, cwd=world.project, env=world.env, stdout=subprocess.DEVNULL)
    _, process.returncode, used = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def report_memory(what, megabytes):
    print(
        f"{what:<44}{megabytes:6.0f} MB at most (target {MEGABYTES}: {'met' if megabytes <= MEGABYTES else 'MISSED'})"
    )


def peak(pid):
    """In MB, or 0 once the process has ended."""
    with suppress(OSError, TypeError):
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
    return 0


def supervisor(world):
    fake_claude.install(world, RUN)
    run = world.start("aimem", "run", "--fresh", "claude", stdin=subprocess.PIPE)
    assert json.loads(run.stdout.readline()) > 10_000, "the delta was late"
    (pid,) = [pid for pid, command in world.processes().items() if " supervise " in command]
    (learner,) = eventually(lambda: [pid for pid, command in world.processes().items() if "spawn_main" in command])
    peaks = []
    eventually(lambda: peaks.append(peak(learner)) or not peaks[-1], seconds=300)
    report_memory("The process that learns from it", max(peaks))
    eventually(lambda: next(world.root.glob("tmp/aimem-run-*/history.md")).stat().st_size > 1 << 20, seconds=300)
    report_memory("The supervisor", peak(pid))
    run.communicate("\n")


def reader(world, session):
    """From the address or the key to the frame that shows the first or the last item."""
    server, samples = Server(world), []
    with browser_page(bypass_csp=True) as page:  # For the script that waits.

        def until(act, condition):
            began = time.perf_counter()
            act()
            page.wait_for_function(f"document.querySelector('main[aria-busy=false]') && {condition}")
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            return time.perf_counter() - began

        last_turn = f"[...document.querySelectorAll('.item')].some((node) => node.item.turn > {EVENTS // 10})"
        for _ in range(5):
            page.goto("about:blank")
            opened = until(
                lambda: page.goto(f"{server.url}#session?id={session.id}"), "document.querySelector('.item')"
            )
            samples.append((opened, until(lambda: page.keyboard.press("End"), last_turn), python(world)))
    opened, ended, baseline = map(median, zip(*samples, strict=True))
    report("The page opens it, the first time", samples[0][0], baseline)
    report("The page opens it", opened, baseline)
    report("The page jumps to its end", ended, baseline)
    server.process.terminate()
    server.process.communicate()


def main():
    with World() as world:
        session = write_session(world)
        print(f"{EVENTS:,} events in a transcript of {session.path.stat().st_size >> 20} MB")
        world.run("aimem", "import")
        reader(world, session)
        world.fake("claude", "")
        world.run("aimem", "run")
        world.kill_all()  # So that the next supervisor has all of the learning to do.
        pairs = [(cost(world, "aimem", "delta", "codex"), cost(world, sys.executable, "-c", "pass")) for _ in range(9)]
        report("The delta, in CPU time", *(median(pair[at][0] for pair in pairs) for at in (0, 1)), target=50)
        report_memory("The delta", max(pair[0][1] for pair in pairs))
        report_memory("aimem show", cost(world, "aimem", "show", session.id)[1])
        report_memory("aimem show --json", cost(world, "aimem", "show", session.id, "--json")[1])
        supervisor(world)
