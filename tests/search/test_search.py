import json
import unicodedata
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from aimem.search import dates, evidence, passages
from aimem.search.query import parse
from tests.lab import stores
from tests.lab.asking import call
from tests.lab.world import repository

QUESTIONS = json.loads((Path(__file__).parents[1] / "samples/coding-questions.json").read_text())


@pytest.fixture
def find(ask):
    return lambda *args: [hit["text"] for hit in ask("search", *args)]


def say(world, *texts, days=0):
    for text in texts:
        stores.Claude(world.home, world.project, start=stores.START + timedelta(days)).user(text)


def test_the_quality_floor_on_coding_questions(world, aimem):
    """The set is model-labelled, and was written without sight of the ranker."""
    names = {}
    for story in QUESTIONS["sessions"]:
        session = stores.Claude(world.home, world.project, start=datetime.fromisoformat(story["date"] + "T12:00Z"))
        names[session.id] = story["name"]
        for kind, *words in story["turns"]:
            if kind == "edit":
                session.call("Edit", file_path=words[0], new_string=words[1]).result("ok")
            else:
                {"user": session.user, "assistant": session.say, "shell": session.shell}[kind](*words)
    aimem("import")
    places = defaultdict(list)
    for question in QUESTIONS["questions"]:
        ranked = list(
            dict.fromkeys(names[hit["session"]] for hit in aimem("search", "--json", "--", question["query"]))
        )
        places[question["kind"]].append([*ranked, *[""] * 9, question["session"]].index(question["session"]))
    print(dict(places))
    assert sum(place == 0 for kind in places.values() for place in kind) >= 54
    assert all(sum(place < 3 for place in kind) >= 9 for kind in places.values())


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("数据库迁移失败了", "迁移"), ("数据库迁移失败了", "为什么迁移失败？"), ("数据库迁移失败了", "库"), ("数据库迁移失败了", '"库迁移"'),
        ("キャッシュを削除した", "キャッシュ"), ("데이터베이스를 옮겼다", "데이터베이스"), ("用Redis做缓存", "redis"), ("ฐานข้อมูลล้มเหลว", "ข้อมูล"),
        ("a autenticação falhou", "autenticacao"), ("a autenticacao falhou", unicodedata.normalize("NFD", "autenticação")),
        (unicodedata.normalize("NFD", "a sessão caiu"), "sessão"), ("eu desisti do cache", "por que desistimos?"), ("as migrações", "migração"),
        ("the tests pass", "testing"), ("the db is down", "database"), ("we gave it up", "give"), ("call getUserName here", "user name"), ("def get_user_name", "getUserName"),
        ("run pre-commit", "pre-commit"), ("on 2026-03-14 it broke", "2026-03-14"), ("use a::b", "a::b"), ("see src/app.py", "src/app.py"),
        ("it's fine", "it's"), ("open it", '"open'), ("in C++", "C++"), ("NOT NULL", "NOT"), ("commit --no-verify", "--no-verify"),
        ("данные потеряны", "Данные"), ("डेटाबेस विफल", "डेटाबेस"),
    ],
)  # fmt: skip
def test_a_query_finds_its_text_and_the_snippet_is_the_original(world, aimem, text, query):
    say(world, text, "something else entirely", "别的东西")
    aimem("import")
    (hit, *_) = aimem("search", "--json", query)
    assert (hit["type"], hit["snippet"]) == ("event", unicodedata.normalize("NFC", text))


@settings(max_examples=400)
@given(
    st.text(st.characters())
    | st.lists(
        st.sampled_from(
            [*'"*^:(){}-+ ', "NEAR", "AND", "2026-99-99", "迁", "may 31", "13月", "\u0301", "999 years ago", "aB"]
        )
    ).map("".join)
)
@example("")
@example("\0\ud83d")
def test_any_string_is_a_query(world, aimem, query):
    if not world.data.exists():
        say(world, "NEAR the 迁移 AND may")
        aimem("import")
    assert isinstance(aimem("search", "--json", "--", query), list)


def test_all_words_and_phrases_come_first(world, find):
    say(
        world,
        "redis redis redis",
        "the lock in redis expires too soon for us",
        "a redis lock",
        "lock lock",
        "unrelated",
    )
    assert set(find("redis lock")[:2]) == {"the lock in redis expires too soon for us", "a redis lock"}
    assert find('expires "redis lock"')[0] == "a redis lock"


def test_a_noisy_session_and_a_huge_output_do_not_crowd_out_the_rest(world, find):
    noisy = stores.Claude(world.home, world.project).shell("cat log", "redis timeout\n" * 5000)
    for number in range(300):
        noisy.shell(f"redis timeout {number}", "redis timeout").say(f"redis timeout again {number}")
    say(world, "We gave up on Redis: the timeout is shorter than a job.")
    assert "gave up" in str(find("-n", "3", "redis timeout"))


def test_an_old_answer_is_found_though_common_terms_are_pruned(world, find, monkeypatch):
    monkeypatch.setattr(evidence, "_OPEN_ROWS", 20)
    monkeypatch.setattr(evidence, "_CANDIDATE_SESSIONS", 3)
    say(world, "the queue worker deadlocks", days=-900)
    say(world, *(f"the {word} is number {number}" for number in range(40) for word in ("queue", "worker")))
    assert (
        find("-n", "3", "queue worker deadlock")[0]
        == find("-n", "3", "queue worker")[0]
        == "the queue worker deadlocks"
    )


def test_dates_in_the_question_count(world, find):
    say(world, "deploy failed in spring", days=60)
    say(world, "deploy failed", "deploy failed twice")
    stores.Claude(world.home, world.project, start=datetime.now(UTC) - timedelta(1, 5)).user("tidy up")
    for question in ("why did the deploy fail in March 2026?", "deploy 6 de março de 2026", "2026年3月 deploy"):
        assert find(question)[0] == "deploy failed in spring"
    assert find("what did we do 1 day ago?") == ["tidy up"]


@pytest.mark.parametrize(
    ("text", "first", "end"),
    [
        ("yesterday", "03-09", "03-10"),
        ("in December", "12-01", "01-01"),
        ("Feb 3rd", "02-03", "02-04"),
        ("há duas semanas", "02-21", "02-28"),
        ("last friday", "03-06", "03-07"),
        ("3天前", "03-06", "03-09"),
    ],
)
def test_named_times(text, first, end):
    window = dates.window(text, date(2026, 3, 10))
    assert (window.start[5:10], window.end[5:10]) == (first, end)
    assert dates.window("we may march on", date(2026, 3, 10)) is None


def test_a_slip_is_forgiven_beside_other_words_and_dates_count_from_the_last_work(world, find):
    say(world, "the migration failed", "the build failed")
    say(world, "a failed deploy", days=1)
    assert find("migartion failed")[0] == "the migration failed" and find("migartion") == []
    assert find("what failed today?")[0] == "a failed deploy"


def test_filters(world, find, aimem):
    session = stores.Claude(world.home, world.project).user("fix the cache key")
    session.call("Edit", file_path=str(world.project / "src/cache.py")).result("cache edited")
    stores.Codex(world.home, world.project, start=stores.START + timedelta(9)).user("cache again")
    assert find("--harness", "codex", "cache") == find("--since", "2026-01-06", "cache") == ["cache again"]
    assert find("--kind", "tool_result", "--until=2026-01-05", "cache") == ["cache edited"]
    assert find("--file", "./src/cache.py")[0] == find("--file", "src", "key")[0] == "fix the cache key"
    assert find("--file", "ache.py") == []
    aimem("search", "--since", "whenever", "x", status=2)
    assert "2026-03-14" in aimem.remarks


def test_global_by_flag_or_setting(world, find, aimem):
    stores.Claude(world.home, repository(world, "other")).user("the needle is elsewhere")
    say(world, "only a haystack here")
    aimem("import", "--all")
    assert find("needle") == [] and find("--global", "needle elsewhere here")[0] == "the needle is elsewhere"
    (world.project / ".aimem.toml").write_text('[recall]\ndefault_global = "true"\n')
    (hit,) = aimem("search", "--json", "needle")
    assert (
        hit["project"] == "other"
        and "elsewhere" in aimem("show", hit["id"][:10])
        and find("--no-global", "needle") == []
    )


def test_the_three_steps_from_the_shell(world, aimem):
    session = stores.Claude(world.home, world.project)
    for number in range(9):
        session.user(f"word{number}")
    aimem("import")
    id_ = aimem("search", "word4").split()[0]
    assert [event["text"] for event in aimem("show", id_, "--around", "1", "--json")] == ["word3", "word4", "word5"]
    assert f"*{id_}" in aimem("show", id_, "--around", "1")
    exported = aimem("show", session.id)
    assert exported.startswith(f"## claude session {session.id}") and exported.count("> word") == 9
    aimem("show", "feedface", status=1)


def test_highlights_fall_on_the_original_words():
    reader = passages.Reader(parse("autenticacao testing").terms, [0.5, 0.5])
    found = reader.snippet("x " * 300 + "A Autenticação dos tests falhou")
    assert [found.text[start:end] for start, end in found.marks] == ["Autenticação", "tests"]
    assert found.text.startswith("…")


def test_a_rewound_turn_is_marked_wherever_it_is_shown(world, aimem):
    talk = stores.Claude(world.home, world.project).user("hi").say("Hello.")
    fork = talk.leaf
    talk.user("Drop it").say("Dropped the billing tables.")
    aimem("import")
    talk.leaf = fork
    talk.user("Make the queue safe").say("Done.")
    aimem("import")
    (hit,) = aimem("search", "billing tables", "--json")
    assert hit["undone"] and not any(other.get("undone") for other in aimem("search", "queue", "--json"))
    assert [event["text"] for event in aimem("log", "--all", "--json") if event.get("undone")] == [
        "Drop it",
        hit["text"],
    ]
    views = (
        ["search", "billing"],
        ["show", hit["id"]],
        ["show", hit["id"], "--around", "1"],
        ["show", talk.id],
        ["log", "--all"],
    )
    assert all("undone" in aimem(*view) for view in views)
    asks = {
        "memory_query": {"query": "billing"},
        "memory_get": {"ids": [hit["id"]]},
        "memory_timeline": {"id": hit["id"]},
    }
    assert all("undone" in str(call(tool, **arguments)) for tool, arguments in asks.items())
