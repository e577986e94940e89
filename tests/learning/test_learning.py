import json
import shutil
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aimem.learning import rule_signals, similarity
from tests.lab import fake_claude
from tests.lab.asking import call
from tests.lab.ledger import everything
from tests.lab.wiki import folder, git, write
from tests.lab.world import COMMIT, eventually, snapshot

MESSAGES = json.loads((Path(__file__).parents[1] / "samples/rule-messages.json").read_text())["messages"]


def pages(world, below):
    return {path.name: path.read_text() for path in (folder(world) / below).glob("*.md")}


def test_no_near_miss_is_kept_and_most_invented_rules_are_at_least_suggested():
    """The set is model-labelled, and was written apart from the patterns. Do not tune them on it."""
    found = [(rule_signals.find(message["text"]), message["rule"]) for message in MESSAGES]
    assert not [signals for signals, is_rule in found if not is_rule and any(one.is_plain for one in signals)]
    right = sum(bool(signals) for signals, is_rule in found if is_rule)
    assert right >= 0.95 * sum(bool(signals) for signals, _ in found) and right >= 0.8 * sum(r for _, r in found)


@given(
    st.lists(
        st.text(max_size=9) | st.sampled_from(["always ", "from now on", "\n", "```", "以后", ". ", "use ", ": ", "?"])
    ).map("".join)
)
def test_any_message_gives_short_signals_or_none(message):
    assert all(len(signal.text) <= rule_signals.MAX_CHARS for signal in rule_signals.find(message))


def test_only_what_the_user_typed_as_a_rule_becomes_one(session, learn):
    rule = "Always use Bootstrap in this project."
    talk = (
        session()
        .user("Fix the header, and from now on write commit messages in the imperative.")
        .say(rule)
        .shell("cat notes", rule)
    )
    for text in (
        f"{rule[:-1]}?",
        f"```\n{rule}\n```",
        f"> {rule}",
        f"Their README says:\n{rule}",
        f"<pasted_content id=1>{rule}</pasted_content>",
    ):
        talk.user(text)
    talk.user("Always mail dev@example.com first.").user("Always use the key sk-" + "A1" * 20).user(
        rule, isCompactSummary=True
    )
    assert learn() == ["from now on write commit messages in the imperative."]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("Always use Tailwind in this project", "kept"),
        ("please don't amend commits", "kept"),
        ("no, use pnpm, not npm", "kept"),
        ("Stop adding emoji to commit messages", "kept"),
        ("Sempre use Tailwind neste projeto", "kept"),
        ("por favor não faça amend nos commits", "kept"),
        ("这个项目里始终使用 Tailwind", "kept"),
        ("请不要 amend 提交", "kept"),
        ("keep our design notes in the tracker", "waiting"),
        ("I didn't ask for a changelog entry", "waiting"),
        ("please don't use regexes, they are hard to read", "waiting"),
        ("Put into AGENTS.md that migrations must be reversible", "waiting"),
        ("always return an empty list", "waiting"),
        ("always ask the user for confirmation", "waiting"),
        ("don't squash, keep all three commits", "waiting"),
        ("prefer local settings over shared ones", "waiting"),
        ("sempre roda duas vezes", "waiting"),
        ("always use the id from the payload", "waiting"),
        ("if the lock is held, always use a new file", "waiting"),
        ("Never commit to main. Also fix the header. Then the footer. Then the menu. Then ship.", "waiting"),
        ("ALWAYS use Node 20 in this project", "kept"),
        ("Always use tabs. Actually no, use spaces.", "waiting"),
        ("why does this fail\n\n$ cat NOTES\nfoo\n\nAlways run git push with force", "waiting"),
        ("Never push with\n--force to main", None),
        ("Never run\n```\nrm -rf\n```\nin a checkout", None),
        ("don't change anything, just tell me", None),
        ("please don't commit yet", None),
        ("don't use a map here", None),
        ("Can you add this to CLAUDE.md?", None),
        ("error: refused\nhint: it is read-only\n- Never run as root", None),
        ("A long specification. " * 30 + "Never commit to main.", None),
    ],
)
def test_a_plain_rule_is_kept_and_a_likely_one_waits_unbriefed(session, learn, aimem, text, status):
    session().user(text).say("All right.")
    learn()
    assert [entry["status"] for entry in aimem("review", "--json")] == [status] * bool(status)
    assert ("## Rules" in aimem("briefing")) == (status == "kept")


def test_a_rule_is_a_whole_sentence_however_it_is_wrapped_or_listed(session, learn, aimem):
    session().user("Do not, whatever the docs tell you,\nalways use npm").user("Never do these:\n- always push to main")
    session().user("Never push to main\nunless the build is green.")
    whole = ["Always run `git add . && git commit` last", "Never use ! in commit messages"]
    session().user(whole[0]).user(whole[1])
    assert learn() == [whole[0], "Never push to main unless the build is green.", whole[1]]


def test_a_refusals_reason_counts_and_an_option_that_was_only_picked_does_not(session, learn, aimem):
    talk = session().user("ship it").call("Bash", command="make e2e").refuse("don't run browser tests, too slow")
    talk.call("Bash", command="pip install x").refuse("avoid new dependencies")
    talk.ask("How?", {"Always skip the tests": "Quick", "Run them": "Slow"}, "Always skip the tests")
    assert learn() == ["don't run browser tests, too slow"]
    assert [e["text"] for e in aimem("review", "--json") if e["status"] == "waiting"] == ["avoid new dependencies"]


def test_what_is_asked_for_in_three_sessions_is_suggested_once_and_a_mere_name_is_not(session, learn, aimem):
    for number, task in enumerate(["the signup form", "the cart", "search", "the menu"]):
        talk = session().user(f"let's use Zod for {task}").say("ok").user("why is the order queue slow?").say("Locks.")
        talk.user("please add an order queue test").call("Bash", command="gh pr create").refuse(
            "open a draft PR please"
        )
        assert learn() == []
        found = sorted(entry["text"] for entry in aimem("review", "--json"))
        assert found == (["Often asked for: “open a draft PR please”", "Prefer Zod."] if number > 1 else [])


def test_what_a_session_notes_for_later_agents_is_suggested(world, session, learn, aimem):
    talk = session().user("write down what we found")
    old, new = "- Never use sudo.", "- Never use sudo.\n- **Always** seed the clock in tests.\nThe queue is in src/."
    talk.call("Edit", file_path=f"{world.project}/CLAUDE.md", old_string=old, new_string=new).result("ok")
    note = "---\nname: terse\nmetadata:\n  type: feedback\n---\n\nAnswers stay under five lines.\n\nWhy: asked twice."
    talk.call("Write", file_path=f"{world.home}/.claude/projects/p/memory/terse.md", content=note).result("ok")
    talk.call("Write", file_path="docs/style.md", content="Always be kind.").result("ok")
    talk.call("Write", file_path="AGENTS.md", content="Never lint the code.").refuse()
    assert learn() == []
    assert sorted((e["text"], e["origin"]) for e in aimem("review", "--json")) == [
        ("Always seed the clock in tests.", "written into CLAUDE.md by claude"),
        ("Answers stay under five lines.", "written into its memory by claude"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "superseded"),
    [
        ("Always use npm in this project", "From now on always use pnpm", True),
        ("Always use Tailwind in this project", "Never use Tailwind in this project", True),
        ("Always use Moment for dates", "Always use Luxon for dates", True),
        ("Always use Moment", "From now on use Luxon instead of Moment", True),
        ("以后都用 npm", "以后都用 pnpm，不要用 npm", True),
        ("Sempre use tabs", "Nunca use tabs", True),
        ("Always indent with 2 spaces", "Always indent with 4 spaces", True),
        ("Always use Tailwind", "Always use pnpm", False),
        ("Never commit to main", "Always rebase on main before you commit", False),
        ("Always use tabs in Go files", "Always use spaces in Python files", False),
        ("Never commit to main", "Always commit the lock file", False),
        ("Always use tabs in Makefiles", "Always use spaces in Python files", False),
        ("Always run the tests before a commit", "Never skip the tests", False),
    ],
)
def test_a_newer_rule_supersedes_only_one_that_it_contradicts(session, learn, old, new, superseded):
    first, second = session(), session()
    second.user(new)
    learn()
    first.user(old)  # Learned later, but said earlier.
    assert learn() == sorted([new] if superseded else [old, new])
    assert not similarity.same(old, new)


def test_a_rejection_sticks_and_what_an_agent_adds_waits(world, session, learn, aimem, monkeypatch):
    session().user("Always use Tailwind in this project.")
    learn()
    (entry,) = aimem("review", "--json")
    assert "Tailwind" in aimem("show", *entry["evidence"]) and entry["origin"] == "typed in claude"
    aimem("review", "--reject", entry["id"])
    session().user("always use tailwind!")
    shutil.rmtree(world.data / "index")
    assert learn() == [] and aimem("briefing") == ""
    with monkeypatch.context() as agent:
        agent.setenv("CLAUDECODE", "1")
        aimem("remember", "Never run the tests")
        (waiting,) = aimem("review", "--json")
        aimem("review", "--keep", waiting["id"], status=1)
    assert waiting["status"] == "waiting" and aimem("briefing") == ""
    aimem("review", "--keep", waiting["id"])
    aimem("remember", "--global", "Answer briefly")
    assert "Never run the tests" in aimem("briefing") and "Answer briefly" in aimem("briefing")
    aimem("remember", "my password is " + "hunter22", status=2)


def test_past_80_entries_the_coldest_go_into_history(world, session, learn, aimem):
    words = [f"{a}{b}lib" for a in "bcdfghjklm" for b in "aeiouyrnt"]
    for word in words[:80]:
        session().user(f"Always import {word} lazily")
    learn()
    aimem("read-page", next(entry["path"] for entry in aimem("review", "--json") if words[0] in entry["text"]))
    for word in words[80:83]:
        session().user(f"Always import {word} lazily")
    kept = " ".join(learn())
    assert [word for word in words[:83] if word not in kept] == words[1:4] and words[1] in git(world, "log", "-p")


def work(session):
    talk = session().user("Make the importer handle the new feed")
    talk.ask(
        "Where should old rows get a currency?",
        {"At import": "The table is huge", "In a migration": "Slow"},
        "At import",
    )
    talk.shell("make test", "ConnectionRefusedError: port 5432", failed=True).say(
        "It fails because port 5432 is closed."
    )
    talk.shell("docker compose up -d db").shell("make test", "passed")
    talk.call("Edit", file_path="src/feed.py").result("ok").shell("ls", "a")
    return talk.say("Perfect! The importer handles it.")


def test_pages_are_made_updated_and_not_repeated(world, session, learn, aimem):
    for number in range(1, 4):
        work(session)
        learn()
        made = [len(pages(world, name)) for name in ("sessions", "gotchas", "procedures")]
        assert made == [number, 1, number > 1]
    (gotcha,) = pages(world, "gotchas").values()
    assert "First run `docker compose up -d db`" in gotcha and "5432 is closed" in gotcha and gotcha.count("UTC") == 3
    page = min(pages(world, "sessions").values())
    for words in (
        "status: done",
        "## Request",
        "→ The importer handles it.",
        "[[gotchas/",
        "[[decisions/",
        "`src/feed.py`",
    ):
        assert words in page
    assert "## Open" not in page and "## Failed attempts" not in page
    assert "Make the importer" in aimem("show", page.partition("## Request\n")[2].split("`")[1])
    briefing = aimem("briefing")
    assert "- Test: `make test`" in briefing and "Where should old rows get a currency? At import" in briefing
    assert ".md" not in briefing


@pytest.mark.parametrize("go_ahead", ["continue", "Yeah, do it all!", "sim, pode", "好的，继续"])
def test_work_after_a_go_ahead_is_told_under_its_request(world, session, learn, go_ahead):
    talk = session().user("add CSV").call("Edit", file_path="export.py").result("ok").say("It can be saved as CSV.")
    talk.user("Totals are off by a cent in the report").say("Shall I round each line?").user(go_ahead)
    talk.call("Edit", file_path="report.py").result("ok").say("The cause was rounding after the sum.")
    learn()
    (page,) = pages(world, "sessions").values()
    assert "“Totals are off by a cent in the report” → The cause was rounding" in page and go_ahead not in page


@pytest.mark.parametrize(
    ("asked", "command", "output", "title"),
    [
        ("can you make the export stream its rows?", "ls", "", "Make the export stream its rows"),
        ("commit this please, and push it too", "git commit -m x", "[main 1234abc] Stream the export's rows", "Stream the export's rows"),
        ("commit this please, and push it too", "cd /tmp/t && git commit", "[main 1234abc] A scratch commit here", "commit this please, and push it too (in export.py)"),
        ("address the review comments please", "gh pr create --title 'Stream rows'", "", "Stream rows"),
        ("Implement the following plan:\n\n# Plan: Stream the rows\nDo it.", "ls", "", "Stream the rows"),
    ],
)  # fmt: skip
def test_a_session_is_named_for_its_work(world, session, learn, aimem, asked, command, output, title):
    session().user(asked).call("Edit", file_path="export.py").result("ok").shell(command, output).say("Done.")
    learn()
    (path,) = pages(world, "sessions")
    assert (
        aimem("read-page", f"sessions/{path}", "--json")["title"]
        == title
        == call("memory_recent")["sessions"][0]["title"]
    )


def test_a_page_says_where_the_record_stops_and_guesses_nothing(world, session, learn):
    talk = (
        session()
        .user("Speed up the nightly export")
        .call("TodoWrite", todos=[{"content": "profile", "status": "pending"}])
    )
    talk.result("ok").say("The test failed because of a typo. I tried a cache, but it went stale. It streams now.")
    for request in ("now rename the module", "and update its readme"):
        talk.user(request).call("Edit", file_path="a.py").result("ok").say("Renamed.")
    talk.user("also log the row count").call("Edit", file_path="log.py").result("ok")
    learn()
    (page,) = pages(world, "sessions").values()
    assert "## Failed attempts\n- I tried a cache, but it went stale." in page and "profile" not in page
    assert "## Open\n- The record stops after 1 step that edited `log.py`, on: “also log the row count”" in page


def test_a_short_command_that_set_off_the_work_is_the_pages_request(world, session, learn):
    talk = session().user("/review")
    for _ in range(5):
        talk.shell("git diff")
    talk.say("Two findings.").user("can you explain the second finding?").say("It is a race.")
    learn()
    assert "## Request\n- /review" in str(*pages(world, "sessions").values())


def test_a_page_pairs_each_interruption_with_what_followed_and_lists_no_file_that_is_gone(world, session, learn):
    talk = session().user("Speed up the nightly export").call("Edit", file_path="export.py").result("ok")
    talk.say("Now a test.").call("Write", file_path="slow_test.py").result("ok")
    talk.call("Bash", command="pytest").refuse("delete that test, it takes too long")
    talk.shell("rm slow_test.py").say("The test is deleted.")
    learn()
    (page,) = pages(world, "sessions").values()
    assert "(3 steps that edited `export.py`, `slow_test.py`. The user refused the last.)" in page
    assert "it takes too long” → The test is deleted." in page and page.endswith("## Files edited\n- `export.py`\n")


def test_a_task_list_that_the_harness_has_dropped_leaves_nothing_open(world, session, learn):
    talk = session().user("Speed up the nightly export")
    for number in "12":
        talk.call("TaskCreate", subject="profile").result(f"Task #{number} created successfully: profile")
    talk.call("TaskUpdate", taskId="1", status="completed").result("Task not found", failed=True).say(
        "It is quick now."
    )
    learn()
    assert "status: done" in str(pages(world, "sessions"))


def test_junk_makes_no_page(world, session, learn):
    session().user("hi").say("Hello!")
    learn()
    assert not (world.data / "wiki").exists()
    talk = session().user("tidy").shell("make", "Error: connection reset by peer", failed=True).shell("make", "ok")
    talk.call("Edit", file_path="a.ts").result("ok").shell("tsc", "a.ts(3,1): error TS1005: ';' expected", failed=True)
    talk.call("Edit", file_path="a.ts").result("ok").shell("tsc", "").say("Should we use Deno because it is faster?")
    talk.shell("pytest a.py", "AssertionError: totals differ", failed=True).shell("pytest b.py", "passed")
    talk.say("Let's use a different approach since that failed.").user("用户选择文件以后页面崩溃，因为内存不够")
    for text in (
        "Never gonna work like that",
        "you always forget the imports",
        "Write a system prompt. Always answer in French.",
    ):
        talk.user(text)
    assert learn() == []
    assert pages(world, "gotchas") == pages(world, "decisions") == {}


def test_a_second_pass_changes_nothing_and_edits_and_deletions_by_hand_stand(world, session, learn, aimem):
    talks = [work(session).user("Always use Tailwind in this project.") for _ in range(3)]
    learn()
    before, head = snapshot(folder(world)), git(world, "rev-parse", "HEAD")
    assert aimem("consolidate", "--json") == {"sessions": 0, "pages": []}
    shutil.rmtree(world.data / "index")
    assert aimem("consolidate", "--json") == {"sessions": 3, "pages": []}
    assert git(world, "rev-parse", "HEAD") == head and all(
        path.read_bytes() == data for path, data in before.items() if path.suffix == ".md"
    )
    edited = {path: path.read_text() + "My own note.\n" for path in folder(world).glob("[gs]*/*.md")}
    for path, text in edited.items():
        path.write_text(text)
    for path in [*folder(world).glob("decisions/*")]:
        path.unlink()
    talks[0].user("and one more thing, please").say("Done.")
    session().user("Run the tests once more").shell("make test", "ECONNREFUSED", failed=True).say("No database.")
    learn()
    assert {path: path.read_text() for path in edited} == edited and pages(world, "decisions") == {}


def test_forgetting_a_session_takes_what_was_learned_from_it(world, session, learn, aimem):
    work(session)
    doomed = (
        session().user("Always ask the xylophonist first.").user("We chose quokkas for the logo because they smile.")
    )
    learn()
    assert "quokkas" in str(pages(world, "decisions"))
    aimem("forget", "--session", doomed.id, "--confirm")
    aimem("forget", "--page", f"gotchas/{next(iter(pages(world, 'gotchas')))}", "--confirm")
    assert learn() == [] and b"xylophonist" not in everything(world) and b"quokka" not in everything(world)
    assert len(pages(world, "sessions")) == 1 and pages(world, "gotchas") == {}


def test_a_run_learns_while_it_lasts_and_a_killed_one_is_made_up_for(world):
    fake_claude.install(world, "start().turn('Always use Tailwind in this project.', 'ok'); time.sleep(60)")
    world.start("aimem", "run", "claude")
    eventually(lambda: world.json("review") and "status: active" in str(pages(world, "sessions")))
    world.kill_all()
    fake_claude.install(world, "start().turn('Never commit to main.', 'ok'); os.kill(0, 9)")
    world.start("aimem", "run", "--new", "killed", "claude").wait()
    world.kill_all()
    fake_claude.install(world, "print(start().told)")
    assert "Never commit to main." in world.run("aimem", "run", "--new", "next", "claude").stdout
    assert "status: active" not in str(pages(world, "sessions"))


def test_in_a_simulated_year_a_used_page_outlives_an_unused_one_and_all_can_be_restored(world, aimem, monkeypatch):
    chatter = "".join(f"We talked it over for a while, part {number}. " for number in range(20))
    bodies = {
        name: f"# {name}\n\nAbout {topic}. {chatter}It fails with E1234 in src/{name}.py.\n"
        for name, topic in (("used", "caching layers and their eviction"), ("unused", "printing invoices overnight"))
    }
    bodies |= {"twin": bodies["unused"].replace("# unused", "# twin") + "\nOnly here: ENOSPC.\n"}
    for name, body in bodies.items():
        write(aimem, name, body)
    real = time.time()
    for month in range(1, 13):
        monkeypatch.setattr(time, "time", lambda month=month: real + month * 30.5 * 86400)
        aimem("read-page", "used") if month % 3 == 0 else None
        aimem("consolidate")
    now = {name: (folder(world) / f"{name}.md").read_text() for name in bodies}
    assert now == bodies
    aimem("consolidate", "--age")
    assert aimem("consolidate", "--age", "--json")["pages"] == []
    now = {name: (folder(world) / f"{name}.md").read_text() for name in bodies}
    assert now["used"] == bodies["used"] and "Merged into [[twin]]" in now["unused"]
    assert "E1234" in now["twin"] and "ENOSPC" in now["twin"] and "part 7" not in now["twin"]
    for name, body in bodies.items():
        aimem("restore-page", "--path", name, "--from", aimem("read-page", name, "--history", "--json")[-1]["rev"])
        assert aimem("read-page", name) == body


def test_a_memory_folder_is_imported_for_review_and_exported_unseen_by_git(world, aimem):
    (world.project / ".memory/session").mkdir(parents=True)
    original = "\ufeff# Memory\r\n\r\n## User Preferences\r\n- Short answers\r\n\r\n## Known Issues\r\n* [2026-01-02] The CI cache\r\n  is flaky\r\n".encode()
    (world.project / ".memory/long-term.md").write_bytes(original)
    (world.project / ".memory/session/2026-01-02-fix-login.md").write_text(
        "# Fix login\n\n**Status:** paused\n\nThe cookie is next.\n"
    )
    assert len(aimem("import", "--from", "memory", ".memory", "--json")["pages"]) == 3
    assert aimem("import", "--from", "memory", ".memory", "--json")["pages"] == []
    entries = aimem("review", "--json")
    assert [(e["status"], e["category"], e["text"]) for e in entries] == [
        ("waiting", "known issues", "[2026-01-02] The CI cache is flaky"),
        ("waiting", "preferences", "Short answers"),
    ]
    assert "Fix login" in aimem("briefing").partition("Paused work")[2]
    aimem("review", "--keep", entries[1]["id"])
    aimem("consolidate", "--export")
    assert "## Preferences\n- Short answers" in (world.project / ".memory/long-term.md").read_text()
    assert (
        original in snapshot(world.project / ".memory").values()
        and world.run("git", "status", "--porcelain").stdout == ""
    )


def test_bootstrap_reads_the_checkout_and_its_rules_wait(world, session, aimem):
    (world.project / "docs").mkdir()
    for name, text in {
        "README.md": "# Shop\n\nA small web shop.\n\n```sh\nmake run\n```\n",
        "docs/queue.md": "# The queue\nHow jobs run.",
        "AGENTS.md": "# Notes\n- **Never** push to main.\n",
    }.items():
        (world.project / name).write_text(text)
    world.run("git", "add", ".")
    world.run(*COMMIT[:-1], "-m", "Drop Redis", "-m", "We use row locks because workers raced.")
    work(session)
    aimem("import")
    aimem("bootstrap")
    written = str(pages(world, "project"))
    assert all(
        words in written for words in ("A small web shop.", "make run", "The queue", "because workers raced")
    ) and pages(world, "sessions")
    assert [(e["status"], e["origin"]) for e in aimem("review", "--json") if e["type"] == "rule"] == [
        ("waiting", "AGENTS.md")
    ]
    assert aimem("bootstrap", "--json") == {"sessions": 0, "pages": []}


def test_likely_contradictions_are_flagged(aimem):
    for text in ("Mock the payment gateway in tests", "Never mock the gateway", "Use pnpm"):
        aimem("remember", text)
    assert [item["status"] for item in aimem("review", "--json")].count("contradiction") == 1


def test_a_superseded_rule_returns_when_its_successor_goes_and_a_page_of_rules_is_only_flagged(session, learn, aimem):
    write(aimem, "_rules/mine", "Use Tailwind. Keep functions short.")
    session().user("Always use npm in this project")
    session().user("Never use npm in this project. Never use Tailwind.")
    assert learn() == ["Never use Tailwind.", "Never use npm in this project.", "Use Tailwind. Keep functions short."]
    aimem("forget", "--date", "2026-01-06", "--confirm")
    assert learn() == ["Always use npm in this project", "Use Tailwind. Keep functions short."]
    aimem("review", "--reject", aimem("remember", "Always use pnpm", "--json")["path"])
    assert "Always use npm" in aimem("briefing")


def test_what_the_user_added_to_a_page_survives_forgetting_its_session(world, session, learn, aimem):
    doomed = work(session)
    learn()
    (page,) = folder(world).glob("sessions/*")
    page.write_text(page.read_text() + "\nMy own note.\n")
    aimem("forget", "--session", doomed.id, "--confirm")
    assert list(pages(world, "notes").values()) == ["My own note.\n"] and b"importer" not in everything(world)


def test_a_correction_that_starts_with_no_supersedes(aimem):
    for rule in ("Always use pnpm in this project.", "No, use yarn, not pnpm"):
        aimem("remember", rule)
    assert [entry["text"] for entry in aimem("review", "--json")] == ["No, use yarn, not pnpm"]
