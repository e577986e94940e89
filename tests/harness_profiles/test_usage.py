"""Context and cost, for the kinds of reply that the scripted model cannot make a real harness store."""

from datetime import UTC, datetime

import pytest

from tests.lab import stores


@pytest.fixture
def usage(aimem):
    def read():
        (session,) = aimem("status", "--json")["sessions"]
        return session["context"]["tokens"], session["cost_usd"]

    return read


def test_claudes_context_is_its_last_own_pass_and_not_the_sum_of_all(world, usage):
    passes = [("message", 50_000), ("message", 52_000), ("advisor_message", 9_000)]
    used = {"input_tokens": 4, "cache_read_input_tokens": 102_000}
    used["iterations"] = [{"type": kind, "input_tokens": 2, "cache_read_input_tokens": count} for kind, count in passes]
    session = stores.Claude(world.home, world.project).user("ask")
    session.record("assistant", message={"role": "assistant", "content": "done", "model": "m", "usage": used})
    session.record("assistant", message={"model": "<synthetic>", "content": "failed", "usage": {"input_tokens": 0}})
    assert usage() == (52_002, None)


@pytest.mark.parametrize("program", ["pi", "omp"])
def test_pis_cost_has_its_summaries_and_tools_and_its_context_only_the_last_real_reply(world, usage, program):
    def used(cost, tokens=0):
        return {
            "input": tokens,
            "totalTokens": tokens * 3,
            "orchestration": {"input": tokens * 2},
            "cost": {"total": cost},
        }

    session = stores.Pi(world.home, world.project, program=program).user("ask")
    session.entry("compaction", summary="in short", usage=used(1, 90_000))
    session.entry("message", message={"role": "assistant", "content": [], "usage": used(2, 500)})
    session.entry("message", message={"role": "toolResult", "content": [], "usage": used(4, 70_000)})
    session.entry("message", message={"role": "assistant", "content": [], "usage": used(0)})
    assert usage() == (500, 7)


def test_opencodes_cost_has_its_subagents_and_a_summary_leaves_the_context_unknown(world, usage):
    session = stores.OpenCode(world.home, world.project, datetime.now(UTC)).user("ask")
    stores.OpenCode(world.home, world.project, datetime.now(UTC), parent=session.id)
    session.db.executescript("ALTER TABLE session ADD cost; UPDATE session SET cost = 1.5")
    session.message("assistant", tokens={"input": 10, "output": 0, "reasoning": 5, "cache": {"read": 100, "write": 0}})
    assert usage() == (115, 3)
    session.message("assistant", summary=True, tokens={"input": 90_000, "output": 300})
    assert usage() == (None, 3)
