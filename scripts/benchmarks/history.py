"""`aimem why`, and the speed of import and search, on the real sessions of one project and its repository.

`data` holds `sessions/PROJECT*.tar.xz`, `labels/questions.jsonl` and `labels/lines.jsonl`. A label of a line has its
`path`, `line` and `commit`, and the `sessions` that were open at that commit.
"""

import json
import os
import shutil
import time
from functools import partial
from statistics import mean, median

from scripts.benchmarks import real_sessions
from scripts.benchmarks.scale import beside_python, searches
from scripts.benchmarks.timing import percentile, report, wall
from tests.lab.world import World


def parse_alone(world):
    began = time.perf_counter()
    for path in world.home.glob(".c*/**/*.jsonl"):
        with path.open("rb") as lines:
            for line in lines:
                json.loads(line)
    return time.perf_counter() - began


def main(data, project, repository, revision):
    with World() as world:
        shutil.rmtree(world.project / ".git")
        world.run("git", "clone", "-q", "--no-checkout", "--single-branch", "--no-tags", str(repository.resolve()), ".")
        world.run("git", "checkout", "-q", revision)
        print(f"{len(real_sessions.place_project(world, data, project))} sessions")
        os.sync()
        parsing, used = median(parse_alone(world) for _ in range(3)), sum(os.times()[2:4])
        report("Import", wall(world, "aimem", "import"), parsing, "parsing alone", 4)
        report("Import, in CPU time", sum(os.times()[2:4]) - used, parsing, "parsing alone")
        world.run("aimem", "consolidate")
        asked = real_sessions.labels(data, "questions")
        searches(world, [label["question"] for label in asked if label["project"] == project and label["gold"]])
        labels = real_sessions.labels(data, "lines")
        lines = [f"{label['path']}:{label['line']}" for label in labels]
        samples, baseline = beside_python(world, [partial(wall, world, "aimem", "why", line) for line in lines])
        report("Why for a line, median", median(samples), baseline, target=25)
        report("Why for a line, 95th percentile", percentile(samples, 95), baseline)
        for name, subjects in (("lines", lines), ("commits", [label["commit"] for label in labels])):
            firsts = [[answer["session"] for answer in world.json("why", subject)[:1]] for subject in subjects]
            right = mean(bool(set(first) & set(one["sessions"])) for first, one in zip(firsts, labels, strict=True))
            print(f"The right session first for {right:.0%} of {len(labels)} {name}; none for {firsts.count([])}")
