import contextlib
import gc
import io
import json
import os
import shutil
import signal
import sys
import time
from contextlib import ExitStack
from datetime import timedelta
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

from aimem import cli
from tests.lab import claude, codex, copilot, crush, forked, gemini, kimi, omp, opencode, pi, qwen, stores
from tests.lab.machines import machine
from tests.lab.model import Model
from tests.lab.world import LAB_MODEL, World, is_offline

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A shell starts background jobs with these ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def pytest_runtest_setup(item):
    if item.get_closest_marker("real") and not (os.environ.get("LAB_PATH") and is_offline()):
        pytest.skip("needs the real harnesses: run scripts/test --harnesses")
    if item.get_closest_marker("embedding") and not os.path.exists(f"{LAB_MODEL}/tokenizer.json"):
        pytest.skip("needs the embedding model: run scripts/test --harnesses")
    if item.get_closest_marker("embedding") and not find_spec("onnxruntime"):
        pytest.skip("needs onnxruntime, which has no build for this Python")
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("needs Linux")
    for marker in item.iter_markers("needs"):
        if not shutil.which(marker.args[0]):
            pytest.skip(f"needs {marker.args[0]}")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("LAB_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def quick_commands():
    forked.prepare()
    World.forking = staticmethod(forked.run)
    gc.freeze()  # No command that runs in this process need look through all the tests for garbage.


@pytest.fixture(autouse=True)
def world(monkeypatch):
    """Every test lives in a throwaway home, also for the aimem code that it calls directly."""
    lab_path = os.environ.get("LAB_PATH", "")
    with World() as made:
        for name in list(os.environ):
            if not name.startswith("PYTEST"):
                monkeypatch.delenv(name)
        for name, value in {**made.env, "LAB_PATH": lab_path}.items():
            monkeypatch.setenv(name, value)
        time.tzset()
        monkeypatch.chdir(made.project)
        yield made


@pytest.fixture
def model(world):
    """The scripted model, with all the real harnesses pointed at it."""
    with Model() as made:
        world.use(made.url, claude, codex, opencode, pi, omp, crush, gemini, copilot, kimi, qwen)
        yield made


@pytest.fixture
def aimem(monkeypatch):
    """Run a command in this process, which is quicker. Gives its JSON, or its text if it has no --json."""

    def call(*args, status=0):
        monkeypatch.setattr(sys, "argv", ["aimem", *map(str, args)])
        with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
            assert cli.main() == status, err.getvalue()
        call.remarks = err.getvalue()
        return json.loads(out.getvalue()) if "--json" in args and not status else out.getvalue()

    return call


@pytest.fixture
def imported(aimem):
    """Import, and give the whole project's events, or one field of each."""

    def call(field="text"):
        call.summary = aimem("import", "--json")
        events = aimem("log", "--all", "--limit", "0", "--json")
        return [event.get(field) for event in events] if field else events

    return call


@pytest.fixture
def machines():
    with ExitStack() as stack:
        yield lambda *names, **options: [stack.enter_context(machine(name, **options)) for name in names]


@pytest.fixture
def on(aimem, monkeypatch):
    """Run a command in this process, as another machine."""

    def run(world, *args, **options):
        for name in ("HOME", "USER", "TMPDIR"):
            monkeypatch.setenv(name, world.env[name])
        monkeypatch.chdir(world.project)
        return aimem(*args, **options)

    return run


@pytest.fixture
def pair(world, machines, on):
    """Two machines that share a page, and a way to sync some of them."""
    desk, laptop = machines("desk", "laptop")
    on(desk, "write-page", "--path", "plan", "--body", "one\n\ntwo for Hollis Vance\n\nthree")

    def sync(*order):
        for one in order:
            on(one, "sync", world.root / "remote")

    sync(desk, laptop)
    return desk, laptop, sync


@pytest.fixture
def learn(aimem):
    """Import, consolidate, and give the entries that are kept."""

    def call():
        aimem("import")
        aimem("consolidate")
        return sorted(entry["text"] for entry in aimem("review", "--json") if entry["status"] == "kept")

    return call


@pytest.fixture
def session(world):
    """Starts a new Claude Code transcript at each call, a day after the last."""
    days = iter(range(1000))
    return lambda: stores.Claude(world.home, world.project, start=stores.START + timedelta(next(days)))
