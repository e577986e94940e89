"""What a hit tells without being opened, and which hits there are on coding history."""

import os
from datetime import timedelta
from functools import partial

import pytest

from tests.lab import stores
from tests.lab.asking import call

PLAN = (
    "# Move the queue to row locks\nWorkers claim a job with SKIP LOCKED, because a lock in Redis expires while a long "
    "job still runs, and a second worker then takes the same job."
)
ERROR = "sqlite3.OperationalError: database table is locked: jobs"


@pytest.fixture
def search(ask):
    return partial(ask, "search")


def session(world, days=0):
    return stores.Claude(world.home, world.project, start=stores.START + timedelta(days))


def test_the_explanation_comes_before_the_question_and_the_announcement(world, search):
    talk = session(world).user("why do the workers take the same job?").say("Let me look at the workers and the job.")
    talk.shell("grep -rn job workers/", "workers/main.py: take the same job")
    talk.say(
        answer := "Two workers take the same job because the lock expires before it ends. " + "More on that. " * 15
    )
    assert search("why did workers take the same job twice?")[0]["text"] == answer


def test_copies_of_one_text_are_one_hit_that_still_opens(world, search, aimem):
    session(world).user("make the queue safe with several workers").plan(PLAN)
    session(world, 1).user(f"Implement the following plan:\n\n{PLAN}").say("Done.")
    session(world, 2).user(f"Here is where we were.\n{PLAN}\nPlease go on from there.")
    session(world, 3).user("the lock in Redis for the cache expires too, which is fine")
    aimem("import")
    aimem("consolidate")
    hits = search("why does a lock in Redis expire for a long job")
    (plan,) = [hit for hit in hits if "second worker" in hit["snippet"]]
    assert len(plan["copies"]) >= 2 and any("cache" in hit["snippet"] for hit in hits)
    assert all("SKIP LOCKED" in aimem("show", id_) for id_ in (plan["id"], *plan["copies"]))


def test_a_page_that_reformats_a_plan_is_a_copy_of_it(world, search, aimem):
    bugs = [
        "Structured logs leak to the terminal instead of the log file",
        "Forced deletion leaves packed branches behind",
    ]
    listed = "\n".join(f"{at}. {bug}, because the library skips worktrees" for at, bug in enumerate(bugs, 1))
    session(world).user("mend the clean command").plan(
        f"# Mend cleaning\n## Context\nTwo bugs:\n{listed}\n## Fix\nCall git."
    )
    aimem("import")
    aimem("consolidate")
    assert any(page["path"].startswith("decisions/") for page in aimem("read-page", "--json"))
    assert sum("packed branches" in hit["snippet"] for hit in search("structured logs leak, packed branches")) == 1


def test_a_pasted_error_finds_its_output_and_leads_on_to_the_fix(world, search):
    talk = session(world).user("run the suite").shell("pytest", f"tests/a.py:12\n{ERROR}", failed=True)
    talk.say("A cursor stays open across the commit, so I close it first.").shell("pytest", "3 passed")
    session(world, 1).user("is the jobs table in the database large?").say("The jobs table has 40 rows, none locked.")
    hits = search(ERROR)
    (output,) = [hit for hit in hits[:2] if hit["kind"] == "tool_result"]
    (fix,) = [hit for hit in hits[:2] if "cursor stays open" in hit["snippet"]]
    assert fix["follows"] == output["id"]


def test_a_hit_has_the_passage_that_answers_with_its_sessions_title_and_branch(world, search, aimem):
    talk = session(world).user("Speed up the nightly export", gitBranch="fast-export")
    talk.say("Some other matter.\n" * 200 + "The export batches its rows by thousands.\n" + "And more.\n" * 200)
    (hit,) = search("batches rows")
    assert "The export batches its rows" in hit["snippet"][:120] and len(hit["snippet"]) < 400
    assert (hit["session_title"], hit["branch"]) == ("Speed up the nightly export", "fast-export")
    assert "In “Speed up the nightly export”, on fast-export" in aimem("search", "batches rows")
    assert call("memory_query", query="batches rows")["hits"][0]["branch"] == "fast-export"


def test_a_hit_says_whether_its_files_have_changed_since(world, search, aimem):
    def state():
        return [(one["path"], one["since"]) for one in search("backoff doubles")[0]["about"]]

    (file := world.project / "retry.py").write_text("delay = base * 2**attempt\n")
    os.utime(file, (stores.START.timestamp(),) * 2)
    talk = session(world).user("retry more gently").call("Write", file_path=str(file), content=file.read_text())
    talk.result("ok").say("The backoff now doubles each time.")
    assert state() == [("retry.py", "unchanged")]
    file.write_text("import time\ndelay = base * 2**attempt\n")
    assert state() == [("retry.py", "kept")]
    namesake = (
        session(world, 1).user("and the worker?").call("Write", file_path=f"{world.project}/w/retry.py", content="x")
    )
    (world.project / "w").mkdir()
    (world.project / "w/retry.py").write_text("x")
    namesake.result("ok")
    assert state() == [("retry.py", "kept")]
    file.write_text("delay = base + 2**attempt\n")
    assert state() == [("retry.py", "changed")] and "retry.py (changed since)" in aimem("search", "backoff doubles")
    file.unlink()
    assert state() == [("retry.py", "deleted")]


def test_words_that_occur_nowhere_are_said_and_an_unknown_subject_has_no_hit(world, search, aimem):
    session(world).user("we moved the browser tests to PostgreSQL fixtures, in load_user_rows")
    assert search("Why did we move the browser tests off Cypress?") == [] and "“Cypress”" in aimem.remarks
    assert search("why were the flaky browser tests moved?") and "“flaky”" in aimem.remarks
    assert "“flaky”" in call("memory_query", query="flaky browser tests")["warning"]
    for question in ("are the tests on Postgres?", "tests with loadUserRows", "Why couldn't we move the tests?"):
        assert search(question) and not aimem.remarks


@pytest.mark.parametrize(
    ("marked", "bare"),
    [("ελέγχος", "ελεγχος"), ("ёлка", "елка"), ("שָׁלוֹם", "שלום"), ("كَتَبَ", "كتب"), ("Łódź", "lodz"), ("Straße", "strasse"), ("tiếng", "tieng")],
)  # fmt: skip
def test_marks_are_optional_in_any_script(world, search, marked, bare):
    session(world).user(f"{marked} one").user(f"two {bare}").user("neither")
    assert len(search(marked)) == len(search(bare)) == 2


@pytest.mark.parametrize("second", ["is 600 seconds", "is not 30 seconds"])
def test_a_text_that_differs_in_one_fact_is_no_copy(world, search, second):
    for days, fact in enumerate(("is 30 seconds", second)):
        session(world, days).user("and?").say(f"{PLAN} The timeout {fact}. {PLAN.replace('job', 'task')}")
    assert len(search("timeout seconds")) == 2


def test_an_errors_code_leads_to_its_fix_and_an_unknown_identifier_is_said(world, search, aimem):
    talk = session(world).user("load the tenant rows").shell("npm start", "Error: listen EADDRINUSE :3000", failed=True)
    talk.say("An old server still holds the port.")
    assert any("holds the port" in hit["snippet"] for hit in search("EADDRINUSE"))
    for typed, word in (("load_port_rows", "load_port_rows"), ("kube-server", "kube"), ("数据库", "数据库")):
        assert search(f"port {typed}") and f"“{word}”" in aimem.remarks
