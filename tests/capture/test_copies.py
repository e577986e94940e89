"""A session that another harness's importer has copied is stored once."""

import json
from datetime import timedelta

import pytest

from tests.lab import stores
from tests.lab.world import repository

LATER = stores.START + timedelta(hours=1)


def into_codex(world, original):
    copy = stores.Codex(world.home, world.project, start=LATER, legacy=True)
    copy.record("event_msg", type="task_started", turn_id="external-import-turn-1")
    copy.record("event_msg", type="user_message", message="Cache the lookups").say("Cached.")
    copy.say("<EXTERNAL SESSION IMPORTED>")
    noted = {"records": [{"source_path": str(original.path), "imported_thread_id": copy.id}]}
    (world.home / ".codex/external_agent_session_imports.json").write_text(json.dumps(noted))
    return copy


def into_omp(world, original):
    copy = stores.Pi(world.home, world.project, program="omp").user("Cache the lookups").say("Cached.")
    copy.now = LATER
    return copy.entry("custom", customType="foreign_session_import", data={"source": "claude", "sourceId": original.id})


@pytest.mark.parametrize("copied", [into_codex, into_omp])
@pytest.mark.parametrize("original_is", ["there", "imported and deleted", "deleted"])
def test_each_message_is_stored_once_and_the_copy_has_the_whole_story(world, aimem, imported, copied, original_is):
    original = stores.Claude(world.home, world.project).user("Cache the lookups").say("Cached.")
    if original_is == "imported and deleted":
        aimem("import")
    copy = copied(world, original).user("Now expire them").say("They expire.")
    if original_is != "there":
        original.path.unlink()
    story = ["Cache the lookups", "Cached.", "Now expire them", "They expire."]
    assert [event["text"] for event in aimem("log", "--session", copy.id, "--json")] == story
    assert imported() == story


def test_what_the_original_gained_after_the_copy_is_no_part_of_it(world, aimem):
    original = stores.Claude(world.home, world.project).user("Cache the lookups").say("Cached.")
    copy = into_codex(world, original).user("Now expire them")
    original.now += timedelta(1)
    original.user("Something else")
    aimem("import")
    assert "Something else" not in aimem("show", copy.id)


def test_the_original_in_another_project_stays_there_and_the_copy_is_whole(world, aimem, imported):
    original = stores.Claude(world.home, repository(world, "other")).user("Cache the lookups").say("Cached.")
    copy = into_omp(world, original).user("Now expire them")
    original.user("Another project's business")
    aimem("show", copy.id)
    assert imported() == ["Cache the lookups", "Cached.", "Now expire them"]
