import shutil
import signal
import unicodedata
from datetime import timedelta

import pytest

from tests.lab import fake_claude, killed, stores
from tests.lab.ledger import everything
from tests.lab.wiki import folder, git, write
from tests.lab.world import eventually

WORD = "xylophonist"


@pytest.fixture
def history(world, aimem):
    stores.Claude(world.home, world.project).user("keep this request").say("and this reply")
    doomed = (
        stores.Claude(world.home, world.project, start=stores.START + timedelta(3))
        .user(f"my {WORD} secret")
        .say(f"A {WORD.upper()}!")
    )
    aimem("import")
    write(aimem, "kept", "version one")
    write(aimem, "kept", "version two")
    aimem("search", WORD)
    return doomed


def assert_rest_is_whole(world, aimem):
    assert [event["text"] for event in aimem("log", "--all", "--json")][:2] == ["keep this request", "and this reply"]
    assert aimem("read-page", "kept").startswith("version two") and "version one" in git(world, "log", "-p")
    assert git(world, "fsck") == git(world, "status", "--porcelain") == ""


@pytest.mark.parametrize("by", ["--session", "--date", "--text"])
def test_events_are_previewed_then_gone_for_good(world, aimem, history, by):
    args = ["forget", by, {"--session": history.id[:8], "--date": "2026-01-08", "--text": WORD}[by]]
    before = world.texts("--all")
    assert (
        "Would forget 2 events" in aimem(*args) and "cannot reach" in aimem.remarks and world.texts("--all") == before
    )
    old = shutil.copytree(world.data / "ledger", world.root / "old")
    aimem(*args, "--confirm")
    history.path.write_bytes(b"\n" + history.path.read_bytes())  # So that it is read from the start again.
    aimem("import")
    assert WORD.encode() not in everything(world)
    assert_rest_is_whole(world, aimem)
    assert [change["change"] for change in aimem("audit", "--json") if change["subject"] == "forget"] == [
        f"Forget by {by[2:]}: 2 records, 0 pages"
    ]
    shutil.copytree(old, world.data / "ledger", dirs_exist_ok=True)
    shutil.rmtree(world.data / "index")
    assert aimem("search", "--json", WORD) == []


@pytest.mark.parametrize("said", [f"my {WORD} secret", "Now add the locksmith's invoice."])
def test_one_message_goes_for_good_also_from_the_page_that_quotes_it(world, aimem, history, said):
    history.user("Now add the locksmith's invoice.").say("It is added, and the totals agree with the bank.")
    aimem("import")
    aimem("consolidate")
    assert said in "".join(page.read_text() for page in folder(world).glob("sessions/*"))
    (id_,) = [event["id"][:10] for event in aimem("log", "--all", "--json") if event["text"] == said]
    assert "Would forget 1 event" in aimem("forget", "--message", id_)
    for _ in range(2):  # As after a kill.
        aimem("forget", "--message", id_, "--confirm")
    history.path.write_bytes(b"\n" + history.path.read_bytes())
    aimem("import")
    aimem("consolidate")
    assert said.lower().encode() not in everything(world) and len(world.texts("--all")) == 5
    pages = "".join(page.read_text() for page in folder(world).glob("sessions/*"))
    assert "totals agree" in pages and "redacted" not in pages
    assert_rest_is_whole(world, aimem)


def test_a_message_takes_the_result_and_the_title_that_repeat_it(world, aimem):
    session = stores.Claude(world.home, world.project).user("Mend the gate.").call("Bash", command="make")
    title = {"type": "ai-title", "aiTitle": f"The {WORD}'s gate", "sessionId": session.id}
    session.refuse(f"Ask the {WORD} first.").write(title).say("I will.")
    aimem("import")
    (id_,) = [event["id"] for event in aimem("log", "--all", "--json") if event.get("via") == "refusal"]
    aimem("forget", "--message", id_, "--confirm")
    session.write(title).user("Go on.")
    aimem("import")
    assert WORD.encode() not in everything(world) and aimem("sessions", "--json")[0]["title"] == "Mend the gate."


def test_text_leaves_pages_their_history_and_handoffs(world, aimem, history):
    write(aimem, "kept", f"version two, by the {WORD}")
    write(aimem, f"about/{WORD}", "named after it")
    write(aimem, "deleted", f"the {WORD} again", "--global")
    aimem("delete-page", "--path", "deleted", "--global")
    aimem("handoff", "begin", "ask", "--next", f"ask the {WORD}")
    aimem("forget", "--text", WORD.title(), "--confirm")
    assert WORD.encode() not in everything(world)
    assert aimem("read-page", "kept") == "version two, by the (forgotten)\n"
    assert_rest_is_whole(world, aimem)


def test_a_page_goes_with_its_versions_and_the_call_that_wrote_it(world, aimem, history):
    history.call("mcp__aimem__memory_write_page", path="notes/plan", body="the quokka plan")
    aimem("import")
    for body in ("the quokka plan", "a later quokka"):
        write(aimem, "notes/plan", body)
    aimem("forget", "--page", "notes/plan", "--confirm")
    assert b"quokka" not in everything(world) and b"notes/plan" not in everything(world)
    assert_rest_is_whole(world, aimem)


def test_a_project_is_emptied_and_can_be_used_again(world, aimem, history):
    fake_claude.install(world, "start().turn('ask', os.environ.get('SAY', 'the quokka'))")
    world.run("aimem", "run", "--new", "quokka-work", "claude")
    eventually(lambda: not world.processes())
    aimem("forget", "--project", "--confirm")
    aimem("import")
    assert not [word for word in (WORD, "quokka", "version one", "keep this") if word.encode() in everything(world)]
    world.env["SAY"] = "anew"
    world.run("aimem", "run", "claude")
    assert world.texts("--all")[:2] == ["ask", "anew"]


def test_a_forget_killed_at_any_step_is_finished_by_the_next(world, aimem, history):
    write(aimem, "kept", f"version two, by the {WORD}")
    start = shutil.copytree(world.data, world.root / "start")
    for step in killed.steps(3):
        shutil.rmtree(world.data)
        shutil.copytree(start, world.data)
        status = world.run("killed", str(step), "forget", "--text", WORD, "--confirm", check=False).returncode
        world.kill_all()
        aimem("forget", "--text", WORD, "--confirm")
        assert WORD.encode() not in everything(world), step
        assert_rest_is_whole(world, aimem)
        if status != -signal.SIGKILL:
            break
    assert status == 0 and step > 50


def test_names_other_spellings_and_an_editors_files_are_reached_and_the_rest_is_not(world, aimem, history):
    write(aimem, "people/joao_araujo", "the roadmap", "--title", "João Araújo: contract")
    write(aimem, "planning", "channel planning, with Ann, in this format")
    aimem("remember", "Always bill João Araújo monthly")
    (folder(world) / ".trash").mkdir()
    (folder(world) / ".trash/old.md").write_text(unicodedata.normalize("NFD", "João Araújo was here"))
    for text in ("joão araújo", "Ann", "format"):
        aimem("forget", "--text", text, "--confirm")
    assert not [word for word in ("araujo", "araújo", "arau\u0301jo") if word.encode() in everything(world)]
    assert aimem("read-page", "planning") == "channel planning, with (forgotten), in this (forgotten)\n"
    (hit,) = aimem("search", "--json", "roadmap")
    assert hit["title"] == "(forgotten): contract" and len(aimem("read-page", hit["path"], "--history", "--json")) == 1
    shutil.rmtree(folder(world) / ".trash")
    assert '"format": 1' in git(world, "show", "HEAD:.aimem.json")
    assert_rest_is_whole(world, aimem)


def test_a_page_goes_under_its_earlier_name_too(world, aimem, history):
    write(aimem, "a", "the quokka plan")
    (folder(world) / "a.md").rename(folder(world) / "b.md")
    aimem("forget", "--page", "b", "--confirm")
    assert b"quokka" not in everything(world)
