"""Made-up Gemini CLI stores, for what the real one is slow or unable to produce."""

import pytest

from aimem import harness_profiles
from tests.lab.stores import START, Transcript

SESSION = "0a1b2c3d-0000-4000-8000-000000000000"


class Gemini(Transcript):
    def __init__(self, world):
        project = world.home / ".gemini/tmp/project"
        super().__init__(project / f"chats/session-2026-01-05T10-00-{SESSION[:8]}.jsonl", START)
        (project / ".project_root").write_text(str(world.project))
        self.write({"sessionId": SESSION, "kind": "main"}).user("environment", "<session_context>…</session_context>")

    def message(self, id_, kind, content, **fields):
        return self.write({"id": id_, "timestamp": self.tick(), "type": kind, "content": content, **fields})

    def user(self, id_, *texts):
        return self.message(id_, "user", [{"text": text} for text in texts])

    def say(self, id_, text, **fields):
        return self.message(id_, "gemini", text, model="a-model", **fields)


@pytest.fixture
def store(world):
    return Gemini(world)


def test_a_rewind_undoes_a_turn_and_a_failure_does_not(world, store):
    store.user("u1", "keep this").say("g1", "kept").user("u2", "a wrong idea").say("g2", "wrong work")
    store.message("i1", "info", "Request cancelled.").say("g2", "wrong work").write({"$rewindTo": "u2"})
    store.message("i2", "info", "a notice").user("u3", "still wanted").write({"$rewindTo": "i2"})
    store.message("e1", "error", "[API Error: You have exhausted your daily quota on this model.]")
    world.fake("gemini", "")
    world.run("aimem", "run", "--adopt", "gemini")
    told = world.run("aimem", "delta", "codex").stdout
    assert "keep this" in told and "still wanted" in told and "wrong" not in told
    assert [event["note"] for event in world.log() if "note" in event] == ["interrupt", "rewind", "error", "quota"]


def test_a_session_whose_only_turn_failed_is_not_resumed(store):
    profile = harness_profiles.get("gemini")
    store.user("u1", "hello").write({"$rewindTo": "u1"})
    assert not profile.resumable(profile.locate(SESSION, ""))
    store.user("u2", "hello again")
    assert profile.resumable(profile.locate(SESSION, ""))


def test_rewritten_messages_count_once_and_damage_is_a_loss(store, imported):
    call = {"id": "c1", "name": "replace", "args": {"file_path": "a.py"}, "status": "scheduled"}
    store.user("u1", "<hook_context>injected</hook_context>\n\nfix it", "<hook_context>more</hook_context>")
    store.say("g1", [{"text": "musing", "thought": True}, {"text": "on it"}], toolCalls=[call])
    assert imported("action") == [None, None, "edit"]
    result = [{"functionResponse": {"response": {"output": "replaced"}}}]
    store.say("g1", "on it", toolCalls=[call | {"status": "success", "result": result}])
    store.raw(b'{"id": "torn\n').write({"$novel": "payload"})
    old, new = ({"id": id_, "type": "user", "content": text} for id_, text in (("u1", "fix it"), ("u2", "thanks")))
    store.write({"$set": {"messages": [old, new]}})
    texts = imported()
    assert [*texts[:4], *texts[6:]] == ["fix it", "on it", "file_path: a.py", "replaced", "thanks"]
    assert imported("note")[4:6] == ["loss", "loss"] and "payload" not in str(texts)
