"""What the launcher adds: to a start, to an exit, and to each keystroke."""

import os
import pty
import shutil
import signal
import time
from statistics import median

from scripts.benchmarks.timing import python, report
from tests.lab import fake_claude, stores
from tests.lab.world import World, eventually

ONE_TURN = "start().turn('ask', 'answer'); time.sleep(0.7); print('bye', flush=True); os._exit(0)"


class OnTerminal:
    def __init__(self, world, *argv):
        self.pid, self.fd = pty.fork()
        if not self.pid:
            os.chdir(world.project)
            program = shutil.which(argv[0], path=world.env["PATH"])
            os.write(1, b"%f\n" % time.time())  # Copying the benchmark's own process is no part of a launch.
            os.execve(program, argv, world.env)

    def until(self, text):
        self.seen = b""
        while text not in self.seen:
            self.seen += os.read(self.fd, 65536)
        return time.perf_counter()

    def echoes(self, count):
        samples = []
        for _ in range(count):
            began = time.perf_counter()
            os.write(self.fd, b"x")
            samples.append(self.until(b"x") - began)
            time.sleep(0.004)
        return samples

    def end(self, *, kill=False):
        if kill:
            os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        ended = time.perf_counter()
        os.close(self.fd)
        return ended


def settle(world):
    eventually(lambda: not world.processes(), seconds=200)


def timed_exit(world):
    run = OnTerminal(world, "aimem", "run", "claude")
    last_output = run.until(b"bye")
    return run.end() - last_output


def starts_and_exits(world):
    fake_claude.install(world, ONE_TURN)
    world.run("git", "config", "remote.origin.url", "git@github.com:example/shop.git")
    world.run("aimem", "run", "claude")
    (clock := world.bin / "clock").write_text('#!/bin/bash\necho "$EPOCHREALTIME is the time"')
    clock.chmod(0o755)
    starts, exits, baseline = [], [], []
    for _ in range(41):
        settle(world)
        baseline.append(python(world))
        run = OnTerminal(world, "aimem", "run", "--executable", str(clock), "claude")
        run.until(b"is the time")
        began, reached = map(float, run.seen.split()[:2])
        starts.append(reached - began)  # The child is a bash script, so this includes the start of bash.
        run.end()
        settle(world)
        baseline.append(python(world))
        exits.append(timed_exit(world))
    report("Launch to the child's exec", median(starts), median(baseline), target=4)
    report("Child's exit to the prompt, after a turn", median(exits), median(baseline), target=10)


def exits_from_a_long_talk(world):
    """A session of prose alone is the most work for the automatic handoff."""
    reply = "The cache holds each page until its file changes. A second reader then waits for the first one. " * 20
    fake_claude.install(
        world, f"session = start()\nfor n in range(500): session.turn(f'What of part {{n}}?', {reply!r})"
    )
    world.run("aimem", "run", "claude")
    fake_claude.install(world, ONE_TURN)
    exits, baseline = [], []
    for _ in range(15):
        settle(world)
        baseline.append(python(world))
        exits.append(timed_exit(world))
    report("The same after 500 turns of prose", median(exits), median(baseline), target=10)


def keystrokes(world):
    (world.bin / "claude").write_text("#!/bin/sh\nstty raw -echo; echo ready; exec cat\n")
    ours, theirs = (
        OnTerminal(world, *argv) for argv in (("aimem", "run", "claude"), ("script", "-qc", "claude", "/dev/null"))
    )
    for run in (ours, theirs):
        run.until(b"ready")
    time.sleep(2)
    rounds = [(ours.echoes(50), theirs.echoes(50)) for _ in range(12)]
    idle, baseline = (median(sample for pair in rounds for sample in pair[side]) for side in (0, 1))
    report("Keystroke echo", idle, baseline, "script", 1.5)
    theirs.end(kill=True)

    (current,) = world.home.glob(".claude/projects/*/*.jsonl")
    big = stores.Claude(world.root, world.project)
    for number in range(15_000):
        big.user(f"request {number}").shell("make", f"line {number} of the build's output, with a token or two\n" * 60)
    (segment,) = world.data.glob("ledger/*/*.events.jsonl")
    size = segment.stat().st_size
    with current.open("ab") as file:
        file.write(big.path.read_bytes())
    eventually(lambda: segment.stat().st_size > size)
    samples = ours.echoes(300)
    assert sum(path.stat().st_size for path in world.data.glob("ledger/*/*")) < 55e6, "the import ended too soon"
    report("Keystroke echo during an import", median(samples), 0.001, "1 ms", 1)
    ours.end(kill=True)


def main():
    with World() as world:
        starts_and_exits(world)
        keystrokes(world)
    with World() as world:
        exits_from_a_long_talk(world)
