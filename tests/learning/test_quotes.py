"""`memory_remember`: the agent judges, and only the user's own whole sentence is kept at once."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aimem.learning import own_words
from tests.lab import fake_claude
from tests.lab.asking import call
from tests.lab.ledger import everything

SAID = "Don't ever, e.g. in a hurry, reset the staging database."


def entries(aimem):
    return sorted((entry["status"], entry["text"]) for entry in aimem("review", "--json"))


@pytest.mark.parametrize(
    ("message", "quote", "kept"),
    [
        (f"Fix the header. {SAID} Thanks.", "reset the staging database", SAID),
        (SAID, "“don’t ever, e.g. in a hurry,  RESET the staging database”", SAID),
        ("Do not\nreset the staging database", "reset the staging database", "Do not reset the staging database"),
        ("Things to avoid:\n\n- rebasing\n- force pushes", "force pushes", "Things to avoid: force pushes"),
        ("**Never:**\n- push to main\n\n- skip the tests", "skip the tests", "Never: skip the tests"),
        ("## Never\n\n- on main\n  - skip the tests\n- stash", "skip the tests", "Never: on main: skip the tests"),
        ("Avoid these.\n1. skip the tests", "skip the tests", "Avoid these: skip the tests"),
        ("Leave staging alone. Unless I say so.", "Leave staging alone", "Leave staging alone. Unless I say so."),
        ("Staging is shared. Leave it alone.", "is shared. Leave it", "Staging is shared. Leave it alone."),
        ("先修一下页头。测试库是大家共用的，不能重置。", "不能重置", "测试库是大家共用的，不能重置。"),
    ],
)
def test_the_whole_sentence_is_kept_and_can_be_undone(session, aimem, learn, message, quote, kept):
    session().user(message).say("Noted.")
    aimem("import")
    assert call("memory_remember", quote=quote).items() >= {"status": "kept", "kept": kept}.items()
    assert kept in aimem("briefing") and kept in aimem.remarks
    undo = aimem.remarks.split("`")[1].split()[1:]
    assert learn() == [kept]
    aimem(*undo)
    call("memory_remember", failing=True, quote=quote)
    assert kept not in aimem("briefing")


@pytest.mark.parametrize(
    "saying",
    [
        lambda talk, words: talk.user("read it").shell("cat notes", words),
        lambda talk, words: talk.user("hi").say(words),
        lambda talk, words: talk.user(f"Should we {words}?"),
        lambda talk, words: talk.user(f"See this:\n```\n{words}\n```"),
        lambda talk, words: talk.user(f"> {words}\n\nodd, isn't it"),
        lambda talk, words: talk.user(f"The bot wrote:\n\n{words}"),
        lambda talk, words: talk.user(f'Remove the line "{words}" from the docs.'),
        lambda talk, words: talk.user("Look at this log.\n\n" + "noise\n" * 400 + f"\n{words}"),
        lambda talk, words: talk.user(f"{words} for now"),
        lambda talk, words: talk.user(f"why is this?\n\n$ cat NOTES\nfoo\n\n{words}"),
        lambda talk, words: talk.user(words, promptSource="sdk", entrypoint="sdk-cli"),
        lambda talk, words: talk.user("go").ask("How?", {words: "Quick", "Carefully": "Slow"}, words),
        lambda talk, words: talk.user(f"Implement the following plan:\n\n# Plan\n{words}"),
        lambda talk, words: talk.user(f"re{words}ing"),
    ],
)
def test_words_that_the_user_did_not_type_as_their_own_wait(session, aimem, saying):
    saying(session(), "skip the lychee tests")
    aimem("import")
    assert "aimem review" in call("memory_remember", quote="skip the lychee tests")["waiting"]
    assert "lychee" not in aimem("briefing") and [status for status, _ in entries(aimem)] == ["waiting"]


def test_a_rewound_turn_and_another_project_hold_no_quote(world, session, aimem, monkeypatch):
    talk = session().user("hi").say("Hello.")
    fork = talk.leaf
    talk.user(SAID).say("Noted.").leaf = fork
    talk.user("Staging is shared with support.").say("Noted.")
    aimem("import")
    assert call("memory_remember", quote=SAID)["status"] == "waiting"
    (other := world.root / "other").mkdir()
    world.run("git", "init", "-q", cwd=other)
    monkeypatch.chdir(other)
    assert call("memory_remember", quote="Staging is shared with support.")["status"] == "waiting"


def test_a_rewording_waits_and_once_kept_takes_the_sentences_place(session, aimem):
    session().user("That one is shared, leave it alone.").say("Noted.")
    aimem("import")
    reply = call("memory_remember", quote="leave it alone", text="Do not reset the staging database")
    assert reply["kept"] and reply["waiting"] and "staging" not in aimem("briefing")
    assert "which now says: That one is shared" in aimem("review")
    aimem("review", "--keep", aimem("review", "--json")[0]["id"])
    assert entries(aimem) == [("kept", "Do not reset the staging database")]


def test_a_quote_does_not_overrule_the_users_own_rule_and_a_forget_takes_a_quoted_one(world, session, aimem):
    talk = session().user("use npm").say("ok").user("The quince server is fragile.")
    aimem("import")
    aimem("remember", "Never use npm")
    assert "opposite" in call("memory_remember", quote="use npm")["waiting"]
    assert aimem("remember", "--quote", "quince server", "--json")["kept"] == "The quince server is fragile."
    call("memory_remember", quote="quince server")
    aimem("forget", "--session", talk.id, "--confirm")
    assert entries(aimem) == [("kept", "Never use npm")] and b"quince" not in everything(world)


@pytest.mark.parametrize("arguments", [{}, {"quote": " "}, {"quote": "a " * 600}, {"text": "mail dev@example.com"}])
def test_bad_arguments_are_refused(aimem, arguments):
    assert call("memory_remember", failing=True, **arguments)["error"] and entries(aimem) == []


def test_a_runs_news_is_saved_for_its_own_last_lines(world):
    script = f"""
import subprocess
start().turn({SAID!r}, "ok")
subprocess.run(["aimem", "remember", "--quote", "reset the staging"], capture_output=True)
print("elsewhere:", subprocess.run(["aimem", "status"], env={world.env!r}, capture_output=True).stderr)
"""
    fake_claude.install(world, script)
    ended = world.run("aimem", "run", "claude")
    assert "staging" not in ended.stdout and SAID in ended.stderr and "aimem review --reject" in ended.stderr


@given(st.lists(st.text(max_size=6) | st.sampled_from([". ", "\n", "\n\n", "- ", ":", "```", "> ", "。", "not "])))
def test_sentences_hold_only_the_messages_own_characters(parts):
    message = "".join(parts).replace("’", "'")
    assert all(
        set(one) - {" ", ":"} <= set(message) for sentences in own_words.paragraphs(message) for one in sentences
    )
