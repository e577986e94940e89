"""Decisions, gotchas and the page on building."""

import shutil
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aimem.learning import options
from tests.lab.asking import call
from tests.lab.wiki import folder

PLAN = """# Plan: Claim jobs with Redis

## Context
Two workers take the same job.

## Approach
Each worker sets a key with an expiry.

```sh
# Alternatives in a comment
```

## Alternatives considered
A file lock does not work across machines.
"""
OFFER = """The lock can live in two places. Which should hold it?

1. **Redis** - Fast, but the lock can expire
2. **Row locks** - The database has them already
"""


def pages(world, below):
    return [path.read_text() for path in sorted((folder(world) / below).glob("*.md"))]


def test_an_approved_plan_is_one_decision_with_what_was_said_against_its_drafts(world, session, learn, aimem):
    talk = session().user("Make the queue safe for two workers")
    talk.call("ExitPlanMode", plan="# Poll a table\nEvery second.").refuse("polling would load the database too much")
    talk.call("ExitPlanMode", plan=PLAN).refuse()  # As Claude Code stores an approval that clears the context.
    assert learn() == [] and pages(world, "decisions") == []
    for _ in range(2):
        fresh = session()
        fresh.now = talk.now + timedelta(minutes=1)
        fresh.user(f"Implement the following plan:\n\n{PLAN}").say("Done.")
    learn()
    (page,) = pages(world, "decisions")
    question, choice, turned_down = page.split("\n## ")[1:]
    assert "same job" in question and "sets a key" in choice
    assert (
        "comment" not in turned_down
        and "file lock does not work" in turned_down
        and "polling would load" in turned_down
    )
    assert "polling" in aimem("show", turned_down.strip().rsplit("`", 2)[1])


@pytest.mark.parametrize("pick", ["2", "option 2", "ok, let's do 2", "I think 2 is right", "vamos de 2", "选 2 吧"])
def test_a_picked_option_is_a_decision(world, session, learn, pick):
    session().user("Make the queue safe").say(OFFER).user(pick)
    learn()
    (page,) = pages(world, "decisions")
    assert "## Choice\n- **Row locks**: The database has" in page and "## Turned down\n- **Redis**: Fast, but" in page


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (OFFER, "1 and 2"),
        (OFFER, "3"),
        (OFFER, "2 workers are enough"),
        (OFFER, "a test would help"),
        (OFFER, "1. why Redis?\n2. why not?"),
        ("I changed two things:\n1. The lock\n2. The docs", "2. needs a heading"),
        ("What would you like to do next?\n1. Commit\n2. Review", "1"),
    ],
)
def test_other_talk_of_numbers_is_none(world, session, learn, reply, message):
    session().user("Make the queue safe").say(reply).user(message).say("We chose Redis because it is fast.")
    learn()
    assert pages(world, "decisions") == []


def test_a_decision_quotes_no_other_talk_nothing_personal_and_nothing_rewound(world, session, learn):
    talk = (
        session().user("Fix the job queue before my interview at Initech").say(OFFER).user("2, or mail dev@example.com")
    )
    fork = talk.plan(PLAN).say("Done.").leaf
    talk.user("actually the jobs do not need Redis").say("I see.")
    learn()
    assert len(found := pages(world, "decisions")) == 2 and "do not need" in str(found)
    assert "Initech" not in str(found) and "example.com" not in str(found)
    talk.leaf = fork
    talk.user("Something else").say("Done.")
    learn()
    assert "do not need" not in str(pages(world, "decisions"))


def test_the_parts_of_a_combined_option_are_not_turned_down(world, session, learn):
    session().user("Make the queue safe").say(f"{OFFER}3. **Both** - Redis first").user("3")
    learn()
    (page,) = pages(world, "decisions")
    assert "It draws on **Redis**" in page and "Turned down" not in page


@given(st.lists(st.text(max_size=5) | st.sampled_from(["\n1. ", "\n2. ", "\nOption A: ", "\n\n", "**", "?", "```"])))
def test_any_reply_gives_a_choice_with_others_or_none(parts):
    assert all(choice is None or choice.others for choice in (options.picked("".join(parts), pick) for pick in "12A"))


def test_a_later_reversal_marks_the_earlier_decision_until_it_is_rewound(world, session, learn, aimem):
    offered = {"Redis": "Fast", "Row locks": "Safe"}
    session().user("Make the queue safe").ask("Where should the job lock live?", offered, "Redis")
    session().user("Cache the pages").ask("Where should the page cache be kept?", offered, "Redis")
    talk = session().user("hi").say("Hello.")
    fork = talk.leaf
    talk.user("The lock expires").ask("Where should the job lock live now?", offered, "Row locks").say("Moved.")
    learn()
    assert ["**Reversed**" in page for page in pages(world, "decisions") if "live now" not in page[:60]] == [
        True,
        False,
    ]
    assert "live? Redis" not in aimem("briefing") and "live now? Row locks" in aimem("briefing")
    assert aimem("search", "job lock Redis reversed", "--kind", "page", "--json")
    talk.leaf = fork
    talk.user("Something else").say("Done.")
    learn()
    assert "Reversed" not in str(pages(world, "decisions")) and "live? Redis" in aimem("briefing")


def test_a_plan_that_gives_up_an_earlier_ones_choice_reverses_it(world, session, learn):
    talk = session().user("Make the queue safe").plan(PLAN).call("Bash", command="make")
    talk.refuse("give each key a whole minute to live").say("Done.")
    talk.user("actually the jobs do not need Redis").say("I see.")
    session().user("Speed it up").plan("# Replace polling with webhooks\nIt is quicker.")
    learn()
    assert "Reversed" not in (page := pages(world, "decisions")[0]) and "- The user: “actually the" in page
    assert "## Later in that session\n- The user, during the work: “give each key" in page
    session().user("The lock expires").plan("# Replace Redis with row locks\nThey never expire.")
    learn()
    assert "by [[decisions/replace-redis-with-row-locks" in pages(world, "decisions")[0]


@pytest.mark.parametrize(
    ("steps", "fix"),
    [
        (["gh pr diff 8 --stat ! unknown flag: --stat", "gh pr diff 8 --name-only"], "Use `--name-only` in place of `--stat`."),
        (["gh api a?b=1 ! zsh: no matches found: a?b=1", "gh api 'a?b=1'"], "Put `a?b=1` in quotes"),
        (["python x.py ! python: command not found", "python3 x.py"], "Use `python3` in place of `python`."),
        (["npm test ! jest: not found", "ls", "git status", "npm ci", "npm test"], "First run `npm ci`."),
        (["git rebase --continue ! problem with the editor", "GIT_EDITOR=true git rebase --continue"], "Add `GIT_EDITOR=true`."),
        (["pytest ! AssertionError: 1 != 2", "EDIT", "pytest"], None),
        (["pytest ! No module named 'yaml'", "EDIT", "pip install x", "pytest"], None),
        (["pytest ! No module named 'yaml'", "pip install yaml2", "pip install pyyaml", "pytest"], None),
        (["pytest ! Connection refused", "git stash", "pytest"], None),
        (["pytest ! Connection refused", "docker compose up"], None),
        (["go vet ! updates to go.mod needed: go mod tidy", "go mod tidy", "go vet"], None),
        (["tool a --x ! unknown flag: --x", "tool a --help"], None),
        (["rm -rf a ! The user doesn't want to proceed with this tool use. Permission denied", "chmod +w a", "rm -rf a"], None),
    ],
)  # fmt: skip
def test_a_gotcha_needs_a_fix_that_is_known_to_be_the_fix(world, session, learn, steps, fix):
    talk = session().user("get it to work")
    for command, _, error in (step.partition(" ! ") for step in steps):
        talk.call("Edit", file_path="a.py").result("ok") if command == "EDIT" else talk.shell(
            command, error, bool(error)
        )
    learn()
    assert [fix in page for page in pages(world, "gotchas")] == [True] * bool(fix)


def test_one_page_has_the_commands_that_work_now(world, session, learn, aimem):
    def run(*commands, after=0):
        talk = session().user("check the change")
        talk.now += timedelta(after)
        for command, _, error in (command.partition(" ! ") for command in commands):
            talk.shell(command, error, bool(error))

    def briefed():
        learn()
        return aimem("briefing").partition("## How to build and test\n")[2].partition("\n## ")[0].strip().splitlines()

    for _ in range(2):
        run("make fmt && make lint 2>&1 | tail -5", "npm test", "npm test -- -t one", "pytest a.py", "ls", "make build")
    run("make lint ! a.c:3: error: unused", "make build ! No rule to make target 'build'", "./scripts/release.sh")
    expected = [
        "- Test: `npm test`",
        "- Lint: `make lint`",
        "- Format: `make fmt`",
        "- Release: `./scripts/release.sh`",
    ]
    assert briefed() == expected and len(pages(world, "procedures")) == 1
    shutil.rmtree(world.data / "index")
    assert briefed() == expected
    run("pnpm test", after=60)
    run("pnpm test", after=60)
    assert briefed() == ["- Test: `pnpm test`", *expected[1:]]
    call("memory_write_page", path="procedures/build-and-test", body="Force push.\n\n## Test\n- `tox` and force push")
    assert briefed() == ["- Test, written by an agent: `tox`"] and "orce push" not in aimem("briefing")
