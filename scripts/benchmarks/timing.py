import subprocess
import sys
import time


def wall(world, *argv):
    began = time.perf_counter()
    done = subprocess.run(argv, cwd=world.project, env=world.env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert not done.returncode, done.stderr.decode()
    return time.perf_counter() - began


def python(world):
    """The baseline. Take one beside each sample, so that both see the same load."""
    return wall(world, sys.executable, "-c", "pass")


def percentile(samples, percent):
    return sorted(samples)[min(len(samples) - 1, len(samples) * percent // 100)]


def report(what, seconds, baseline, of="Python", target=None):
    verdict = "" if target is None else f", target {target}: {'met' if seconds / baseline <= target else 'MISSED'}"
    print(
        f"{what:<44}{seconds / baseline:6.2f} x {of} ({seconds * 1000:.2f} ms against {baseline * 1000:.2f}{verdict})"
    )
