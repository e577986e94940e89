"""Import, search and MCP with a large history: every distinct session of a data set, in one project."""

import json
import os
import sqlite3
import subprocess
import time
from functools import partial
from statistics import median
from urllib.parse import urlencode

from scripts.benchmarks import datasets
from scripts.benchmarks.timing import percentile, python, report, wall
from tests.lab.server import Server
from tests.lab.world import World


def bare_import(world):
    """The least that any importer must do. Gives its time, and the size of the text."""
    began, size = time.perf_counter(), 0
    db = sqlite3.connect(world.root / "bare.sqlite")
    db.execute("CREATE VIRTUAL TABLE words USING fts5 (text, tokenize = 'porter unicode61')")
    for path in world.home.glob(".claude/projects/*/*.jsonl"):
        for line in path.read_bytes().splitlines():
            content = json.loads(line)["message"]["content"]
            text = content if isinstance(content, str) else content[0]["text"]
            db.execute("INSERT INTO words VALUES (?)", [text])
            size += len(text)
    db.commit()
    seconds = time.perf_counter() - began
    db.close()
    (world.root / "bare.sqlite").unlink()
    return seconds, size


def first_mcp_reply(world):
    began = time.perf_counter()
    server = world.start("aimem", "mcp", stdin=subprocess.PIPE)
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}), file=server.stdin, flush=True)
    assert "serverInfo" in server.stdout.readline()
    seconds = time.perf_counter() - began
    server.terminate()
    server.wait()
    return seconds


def beside_python(world, jobs):
    pairs = [(job(), python(world)) for job in jobs]
    return [seconds for seconds, _ in pairs], median(baseline for _, baseline in pairs)


def history(data):
    haystacks = datasets.haystacks(data)
    sessions = {label: session for stack, _ in haystacks for label, session in stack.items()}
    return sessions, [question for _, asked in haystacks for question, _ in asked]


def searches(world, questions, what="Search", *, targets=True):
    samples, baseline = beside_python(world, [lambda q=q: wall(world, "aimem", "search", q) for q in questions])
    report(f"{what}, median", median(samples), baseline, target=10 if targets else None)
    report(f"{what}, 95th percentile", percentile(samples, 95), baseline, target=20 if targets else None)


def listings(world, what):
    first = wall(world, "aimem", "sessions")
    samples, baseline = beside_python(world, [lambda: wall(world, "aimem", "sessions")] * 21)
    report(f"{what}, the first time", first, baseline)
    report(what, median(samples), baseline, target=10)


def views(world, question):
    server, project = Server(world), world.json("project")[0]["id"]

    def request(view):
        began = time.perf_counter()
        assert server.request("GET", f"/api/{view}?{urlencode({'project': project, 'q': question})}")[0] == 200
        return time.perf_counter() - began

    for view in ("live", "timeline", "search", "wiki_index", "review", "told"):
        samples, baseline = beside_python(world, [partial(request, view)] * 7)
        report(f"The page's request for {view}", median(samples), baseline)
    world.kill_all()


def main(data):
    sessions, questions = history(data)
    with World() as world:
        datasets.write(world, sessions)
        os.sync()
        bare, size = bare_import(world)
        print(f"{len(sessions):,} sessions, {size / 1e6:.0f} MB of text, {len(questions)} questions")
        listings(world, "Sessions, none imported")
        used = sum(os.times()[2:4])
        report("Import", wall(world, "aimem", "import"), bare, "a bare loop", 2.5)
        report("Import, in CPU time", sum(os.times()[2:4]) - used, bare, "a bare loop")
        samples, baseline = beside_python(world, [lambda: wall(world, "aimem", "import")] * 5)
        report("Import again, nothing new", median(samples), baseline, target=30)
        stored = sum(path.stat().st_size for path in world.data.rglob("*") if path.is_file())
        print(
            f"{'Data folder':<44}{stored / size:6.2f} x the text (target 3.5: {'met' if stored / size <= 3.5 else 'MISSED'})"
        )
        listings(world, "Sessions")
        searches(world, questions)
        samples, baseline = beside_python(world, [lambda: first_mcp_reply(world)] * 15)
        report("MCP's first reply", median(samples), baseline, target=6)
        views(world, questions[0])
