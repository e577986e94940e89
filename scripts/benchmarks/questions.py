"""Does search find the answer in real coding history?

`data` holds `sessions/PROJECT*.tar.xz` and `labels/questions.jsonl`. A label has a `project`, a `question`, and in
`gold` each `quote` that answers it, or none. A hit is right if `aimem show` of it holds such a quote.
"""

import json
import re
import sqlite3
from collections import defaultdict
from statistics import mean

from scripts.benchmarks import datasets, real_sessions
from scripts.benchmarks.continuity import words
from scripts.benchmarks.scale import searches
from tests.lab.world import World


def plain_index(sessions):
    """The baseline: FTS5 over the messages, as it comes."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE talk USING fts5 (text, tokenize = 'porter unicode61')")
    said = ([text] for session in sessions for _, kind, text in session.blocks() if kind == "talk")
    db.executemany("INSERT INTO talk VALUES (?)", said)
    return db


def plain_search(db, question):
    match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
    return [text for (text,) in db.execute("SELECT text FROM talk WHERE talk MATCH ? ORDER BY rank LIMIT 5", [match])]


def main(data, model=None):
    labels, marks = real_sessions.labels(data, "questions"), defaultdict(list)
    for project in sorted({label["project"] for label in labels}):
        with World() as world:
            plain = plain_index(real_sessions.place_project(world, data, project))
            for command in ("import", "consolidate"):
                world.run("aimem", command)
            datasets.use_model(world, model)
            asked = [label for label in labels if label["project"] == project]
            if model:
                searches(world, [label["question"] for label in asked], f"By meaning in {project}", targets=False)
            for label in asked:
                done = world.run("aimem", "search", "--json", "--limit", "5", "--", label["question"])
                hits = json.loads(done.stdout)
                if not label["gold"]:
                    marks["No answer: no hit"].append(not hits)
                    marks["No answer: a word is said to occur nowhere"].append("mentions" in done.stderr)
                    continue
                ours = [world.run("aimem", "show", hit["id"]).stdout for hit in hits]
                for name, texts in (("aimem", ours), ("Plain FTS5", plain_search(plain, label["question"]))):
                    holds = [any(words(one["quote"]) in words(text) for one in label["gold"]) for text in texts]
                    marks[f"{name}: answer@1"].append(any(holds[:1]))
                    marks[f"{name}: answer@5"].append(any(holds))
    for name, values in sorted(marks.items()):
        print(f"{name:<44}{100 * mean(values):4.0f}% of {len(values)}")
