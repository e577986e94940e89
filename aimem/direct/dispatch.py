"""Answering a hook. It always exits 0, since any other status can block the user's prompt, and it has a deadline."""

import _thread
import json
import os
import sys
import time

from aimem.direct import hooks, payload
from aimem.events import Json
from aimem.harness_profiles import HARNESSES
from aimem.harness_profiles.agent import Agent
from aimem.harness_profiles.arguments import scan
from aimem.runs import sessions, worker

USAGE = """\
usage: aimem hook --agent AGENT --event EVENT [--run FOLDER]

What an agent calls at its own events, with a JSON payload on stdin. `aimem setup` wires it, and so does `aimem run`,
with --run. It always exits 0; `aimem doctor` reports what went wrong.
"""
_GREETING_SECONDS = 4.0
_STORING_SECONDS = 9.0


def main(argv: list[str], begun: bytes) -> int:
    """`begun` is what has been read of the input."""
    called = time.time()
    given = scan(argv, "--agent --event --run")
    agent = given.value("--agent")
    event = given.value("--event")
    if given.has("-h --help"):
        print(USAGE, end="")
    elif given.has("--run") or not hooks.is_silenced():
        try:
            if reply := _respond(agent, event, given.value("--run"), called, begun):
                print(json.dumps(reply))
        except Exception as error:
            _report(agent, event, str(error) or type(error).__name__)
    return 0


def _respond(name: str, event: str, run_folder: str, called: float, begun: bytes) -> Json | None:
    moment = payload.moment_of(event)
    name = name if name in HARNESSES else _agent(name).name
    given = payload.read(begun)
    if run_folder:
        from aimem.runs.start import start

        told = start(run_folder, name, given)
        hooks.note_managed(run_folder, name, given)
        return _agent(name).injection(event, told)
    _set_deadline(name, event, _STORING_SECONDS)
    direct = None if payload.is_borrowed(name, given) else hooks.note(name, moment, given)
    if direct is None or moment not in ("start", direct.owed) or payload.field(given, "subagent"):
        return None
    if moment != (agent := _agent(name)).told_at:
        sessions.update(direct, owed=agent.told_at)
        return None
    from aimem.direct import greeting

    _set_deadline(name, event, _GREETING_SECONDS)
    try:
        return agent.injection(event, greeting.greet(direct, payload.text(given, "source"), called))
    finally:
        worker.start(direct.project)


def _agent(name: str) -> Agent:
    from aimem.wiring import agents

    return agents.get(name)


def _set_deadline(agent: str, event: str, seconds: float) -> None:
    """In a thread, since no signal handler runs while SQLite waits for a lock."""

    def give_up() -> None:
        time.sleep(seconds)
        try:
            _report(agent, event, f"it gave up after {seconds:.0f} s: the index or the ledger is locked, or very busy")
            sys.stdout.flush()
        finally:
            os._exit(0)

    _thread.start_new_thread(give_up, ())


def _report(agent: str, event: str, problem: str) -> None:
    """The user is warned once a session, at its start, where the agent has a way to show that."""
    from aimem import screen
    from aimem.runs import faults

    faults.note(agent, f"a hook failed: {problem}")
    warning = "this session may not be remembered, or not be briefed. Run `aimem doctor`."
    screen.remark(warning)
    if event == "SessionStart" and agent in ("claude", "codex", "gemini", "qwen"):
        print(json.dumps({"systemMessage": f"aimem: {warning}"}))
