import json
import os

import pytest
import trio
import trio.testing

from aimem import clock
from aimem.actors import tail_importer
from aimem.actors.channels import call
from aimem.actors.index_reader import open_index
from aimem.actors.run_info import RunInfo
from aimem.capture import pipeline
from aimem.events import SessionKey
from aimem.launcher import placing
from aimem.launcher.options import Options
from aimem.store import database, ledger, queries, run_folder, scope
from aimem.store.bindings import Binding
from aimem.store.runs import Run
from aimem.supervisor import main
from aimem.supervisor.report import Remarks
from aimem.supervisor.restart import Child, GaveUp, Restart, keep_alive, supervising
from tests.lab import fake_claude, stores
from tests.lab.hooks import settle
from tests.lab.ledger import assert_whole, talk


def on_a_jumping_clock(function, *args):
    return trio.run(function, *args, clock=trio.testing.MockClock(autojump_threshold=0))


@pytest.mark.parametrize(
    ("restart", "crashes", "restarted"),
    [
        (policy, crashes, policy is Restart.PERMANENT or (crashes and policy is Restart.TRANSIENT))
        for policy in Restart
        for crashes in (True, False)
    ],
)
def test_restart_policies_back_off_and_give_up(restart, crashes, restarted):
    starts = []

    async def actor():
        starts.append(trio.current_time())
        assert not crashes

    child = Child("actor", actor, restart, max_restarts=4, first_delay=1, max_delay=4)
    if restarted:
        with pytest.raises(GaveUp):
            on_a_jumping_clock(keep_alive, child)
    else:
        on_a_jumping_clock(keep_alive, child)
    assert starts == ([0, 1, 3, 7, 11] if restarted else [0])


def test_children_stop_in_reverse():
    stopped = []

    def child(name):
        async def actor():
            try:
                await trio.sleep_forever()
            finally:
                stopped.append(name)

        return Child(name, actor)

    async def scenario():
        async with supervising([child(name) for name in "abc"]):
            await trio.sleep(1)

    on_a_jumping_clock(scenario)
    assert stopped == ["c", "b", "a"]


@pytest.mark.parametrize(
    ("module", "step"), [(pipeline, "read"), (pipeline, "sanitize"), (ledger, "append"), (pipeline, "commit")]
)
@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
def test_an_actor_that_crashes_loses_and_doubles_nothing(world, monkeypatch, module, step, after):
    place = placing.find_place(Options())
    session = stores.Claude(world.home, world.project)
    scope.bind(place.project, place.workstream.id, Binding("claude", session.id))
    run = Run(
        "ab",
        place.project.id,
        place.workstream.id,
        "claude",
        place.worktree,
        place.worktree,
        run_folder.create("ab"),
        "",
        clock.EPOCH,
        os.getpid(),
    )
    real, calls, expected = getattr(module, step), [], []

    def faulty(*args, **options):
        calls.append(step)
        crashes = len(calls) in (1, 3)
        result = real(*args, **options) if after or not crashes else None
        assert not crashes
        return result

    async def scenario():
        async with open_index(place.project) as index:
            wiring = main.wire(RunInfo(run, place.project, index, print), Remarks())
            async with supervising([child for child in wiring.children if child.name != "lease manager"]):
                for number in range(5):
                    expected.extend(talk(session, 1, first=number))
                    await call(wiring.importer, None)
                await call(wiring.importer, None)

    monkeypatch.setattr(module, step, faulty)
    monkeypatch.setattr(tail_importer, "POLL_SECONDS", 0.01)
    trio.run(scenario)
    assert len(calls) > 3
    session.path.unlink()  # So that the reader below cannot make up for the actors.
    assert_whole(world, world.texts(), expected)


@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.truncate(path, 200)], ids=["deleted", "cut short"])
def test_the_reader_goes_on_when_the_index_is_lost(world, aimem, harm):
    session = stores.Claude(world.home, world.project).user("ask").say("answer")
    aimem("import")
    project = scope.current().project
    query = queries.headers([SessionKey("claude", session.id)], 5)

    async def scenario():
        async with open_index(project) as index:
            before = await index.ask(query)
            if harm is not os.unlink:
                await index.aclose()
            harm(database.path_of(project))
            assert await index.ask(query) == before and [event.role for event in before] == ["user", "assistant"]

    trio.run(scenario)


def test_every_line_of_a_runs_log_has_its_id(world):
    fake_claude.install(world, "start().turn('ask', 'answer'); print(os.environ['AIMEM_RUN_ID'])")
    run_id = world.run("aimem", "run", "claude").stdout.strip()
    settle(world)
    lines = [json.loads(line) for line in (world.data / "logs/aimem.log").read_text().splitlines()]
    assert [(line["run"], line["event"]) for line in lines] == [
        (run_id, f"supervisor {word}") for word in ("started", "ended")
    ]
