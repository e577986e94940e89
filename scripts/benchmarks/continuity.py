"""Is the next agent told what it needs? The delta at real switch points, beside two plain rules.

`data` holds `sessions/SET.tar.xz` and `labels/switches.jsonl`. A label names a `set` and `session`, the record at which
it is `cut`, and `facts`. A fact is told if a note has all the phrases of `any` one of its lists.
"""

import json
import re
from collections import defaultdict
from statistics import mean

from scripts.benchmarks import real_sessions
from tests.lab.world import World

BUDGETS = (16_000, 9_500)
PLAN_BYTES, RECORDS_AFTER_PLAN = 8 << 10, 60


def words(text):
    return " ".join(re.findall("[a-z0-9]+", text.lower()))


def deltas(session, cut, budgets):
    """What the other harness would be told, once `aimem run` has adopted the session."""
    with World() as world:
        session.place(world, cut)
        world.fake(session.harness, "")
        world.run("aimem", "run")
        other = "codex" if session.harness == "claude" else "claude"
        return [world.run("aimem", "delta", other, "--max-bytes", str(budget)).stdout for budget in budgets]


def newest(session, cut, budget, tools):
    """A plain rule: the newest talk that fits, perhaps with a line for each tool call and result."""
    kept = []
    for number, kind, text in reversed(list(session.blocks(cut))):
        if kind == "talk" or tools:
            block = f"### {kind} {number}\n{text[:6000] if kind == 'talk' else f'({len(text)} bytes)'}\n"
            if (budget := budget - len(block.encode())) < 0 or len(kept) == 256:
                break
            kept.append(block)
    return "".join(reversed(kept))


def facts(points, sessions):
    told, sizes = defaultdict(list), defaultdict(list)
    for point in points:
        session, cut = sessions[point["session"]], point["cut"]
        notes = {f"aimem, {n:,} bytes": text for n, text in zip(BUDGETS, deltas(session, cut, BUDGETS), strict=True)}
        notes["The newest talk, 9,500 bytes"] = newest(session, cut, 9_500, tools=False)
        notes["The tail with tool stubs, 30,000 bytes"] = newest(session, cut, 30_000, tools=True)
        for name, note in notes.items():
            said = words(note)
            told[name] += [any(all(words(p) in said for p in all_of) for all_of in f["any"]) for f in point["facts"]]
            sizes[name].append(len(note.encode()))
    for name, found in told.items():
        print(
            f"{name:<44}{100 * mean(found):5.1f}% of {len(found)} facts, in {mean(sizes[name]):,.0f} bytes on average"
        )


def approved_plan(session):
    """The record at which the session's first plan was approved, and that plan."""
    for number, record in enumerate(map(json.loads, session.lines), 1):
        result = record.get("toolUseResult")
        if isinstance(result, dict) and result.get("plan"):
            return number, result["plan"]
        text = real_sessions.text_of(record["message"]["content"]) if record.get("type") == "user" else ""
        if text.startswith("Implement the following plan:"):
            return number, text.partition("\n")[2].partition("If you need specific details from before")[0]
    return 0, ""


def plans(sessions):
    shares = []
    for session in sessions:
        number, plan = approved_plan(session)
        if 0 < len(plan.encode()) <= PLAN_BYTES and len(session.lines) >= number + RECORDS_AFTER_PLAN:
            (delta,) = deltas(session, number + RECORDS_AFTER_PLAN, BUDGETS[:1])
            said = words(delta)
            lines = [words(line.replace(real_sessions.CHECKOUT, "")) for line in plan.splitlines()]
            shares.append(mean(line in said for line in lines if line))
    whole = sum(share >= 0.9 for share in shares)
    print(
        f"{RECORDS_AFTER_PLAN} records after a plan, nine tenths of its lines are told in {whole} of {len(shares)} sessions"
    )


def main(data):
    sessions = {
        one.id: one for archive in sorted(data.glob("sessions/*.tar.xz")) for one in real_sessions.load(archive)
    }
    facts(real_sessions.labels(data, "switches"), sessions)
    plans(sessions.values())
