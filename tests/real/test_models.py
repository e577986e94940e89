import pytest

from tests.lab.llm import answer, claim, configure, session, wiki
from tests.lab.turn import Turn

pytestmark = pytest.mark.real


@pytest.mark.parametrize("name", ["claude", "opencode", "pi"])
def test_a_harness_serves_as_the_model_with_no_tools_and_is_not_captured(world, model, aimem, name):
    world.run("aimem", "setup", "--yes")
    configure(world, f'[llm]\nprovider = "{name}"')
    asked, _, _ = session(world, aimem)
    model.all_requests = True
    model.script(Turn(say="Not JSON."), answer(summary=[claim("The queue is safe now.", asked)]))
    assert "not the JSON" in world.run("aimem", "consolidate", check=False).stderr
    world.run("aimem", "consolidate")
    assert "The queue is safe now." in str(wiki(world))
    assert [bool(request.get("tools")) for request in model.requests] == [False, False] and asked in str(model.requests)
    assert world.json("import", "--all")["found"] == 1 and len(world.json("project")) == 1
