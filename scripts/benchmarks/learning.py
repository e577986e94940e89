"""Are the rules that are learned from real people's sessions right?

`data` holds `sessions/SET.tar.xz`, one person's each, and `labels/rules.jsonl`. A label names a `set`, a `grade`, and
quotes in which the rule was `said`. A learned rule is right if it holds one. Only the `clear` ones must be found.
"""

from collections import Counter

from scripts.benchmarks import real_sessions
from scripts.benchmarks.continuity import words
from tests.lab.world import World


def learn(archive):
    """The rules, and how many pages of each kind there are."""
    with World() as world:
        for session in real_sessions.load(archive):
            session.place(world)
        for command in ("import", "consolidate"):
            world.run("aimem", command)
        rules = [entry for entry in world.json("review") if entry["type"] == "rule"]
        return rules, Counter(page["path"].partition("/")[0] for page in world.json("read-page"))


def holds(rule, label):
    return any(words(said["quote"]) in words(rule["text"]) for said in label["said"])


def main(data):
    labels = real_sessions.labels(data, "rules")
    right, found, pages = {"kept": [], "waiting": []}, [], Counter()
    for name in sorted({label["set"] for label in labels}):
        own = [label for label in labels if label["set"] == name]
        rules, made = learn(data / f"sessions/{name}.tar.xz")
        for rule in rules:
            right[rule["status"]].append(any(holds(rule, label) for label in own))
        found += [any(holds(rule, label) for rule in rules) for label in own if label["grade"] == "clear"]
        pages += made
    for name, verdicts in [
        ("Kept rules right", right["kept"]),
        ("Suggestions right", right["waiting"]),
        ("Clear rules kept or suggested", found),
    ]:
        print(f"{name:<32}{sum(verdicts)} of {len(verdicts)}")
    print(", ".join(f"{pages[folder]} in {folder}/" for folder in ("sessions", "decisions", "gotchas", "procedures")))
