"""Answering a hook. It always exits 0, since any other status can block the user's prompt, and it has a deadline."""

import _thread
import json
import os
import sys
import time

from aimem import harness_profiles
from aimem.capture import direct_sessions
from aimem.events import Json
from aimem.harness_profiles import HARNESSES
from aimem.harness_profiles.agent import Agent
from aimem.harness_profiles.arguments import Arguments, scan
from aimem.launcher import direct_hooks, hook_payload
from aimem.system import workers

USAGE = """\
usage: aimem hook --agent AGENT --event EVENT [--run FOLDER]

What an agent calls at its own events, with a JSON payload on stdin. `aimem setup` wires it, and so does `aimem run`,
with --run. It always exits 0; `aimem doctor` reports what went wrong.
"""
_GREETING_SECONDS = 4.0
_STORING_SECONDS = 8.0


def main(argv: list[str], begun: bytes) -> int:
    """Answer one hook call. `begun` is what the fast path has read of the input."""
    called = time.time()
    given = scan(argv, "--agent --event --run --part --source")
    agent = given.value("--agent")
    event = given.value("--event")
    if given.has("-h --help"):
        print(USAGE, end="")
    elif given.has("--run") or not direct_hooks.is_silenced():
        try:
            if reply := _respond(agent, event, given, called, begun):
                print(json.dumps(reply))
        except Exception as error:
            _report(agent, event, str(error) or type(error).__name__)
    return 0


def _respond(name: str, event: str, options: Arguments, called: float, begun: bytes) -> Json | None:
    moment = hook_payload.moment_of(event)
    name = name if name in HARNESSES else _agent(name).name
    given = hook_payload.read(begun)
    if moment == "prompt" and given.get("prompt") == "":  # Qwen Code also calls it between the steps of a turn.
        return None
    if run_folder := options.value("--run"):
        from aimem.launcher.run_hook import answer

        source = "prompt" if moment == "prompt" else options.value("--source") or hook_payload.text(given, "source")
        return _agent(name).injection(event, answer(run_folder, name, given, source, options.value("--part")))
    _set_deadline(name, event, _STORING_SECONDS)
    is_anothers = hook_payload.is_borrowed(name, given) or given.get("parentAgentId")  # A subagent's own session.
    direct = None if is_anothers else direct_hooks.note(name, moment, given)
    if direct is None:
        return None
    # Copilot runs its start hook beside the first prompt's, so that one cannot count on having been left word.
    is_first = moment == "prompt" and not direct.told and _agent(name).told_at == "prompt"
    if (moment not in ("start", direct.owed) and not is_first) or hook_payload.field(given, "subagent"):
        return None
    if moment != (agent := _agent(name)).told_at:
        direct_sessions.update(direct, owed=agent.told_at, owed_for=hook_payload.text(given, "source"))
        return None
    from aimem.launcher import direct_start

    _set_deadline(name, event, _GREETING_SECONDS)
    source = hook_payload.text(given, "source") if moment == "start" else direct.owed_for
    try:
        return agent.injection(event, direct_start.text_for(direct, source, called))
    finally:
        workers.start(direct.project)


def _agent(name: str) -> Agent:
    if name in HARNESSES:
        return harness_profiles.get(name).agent()
    from aimem.harness_profiles import known_agents

    return known_agents.get(name)


def _set_deadline(agent: str, event: str, seconds: float) -> None:
    """End the process after `seconds`. It takes a thread, since no signal handler runs while SQLite waits."""

    def give_up() -> None:
        time.sleep(seconds)
        try:
            _report(agent, event, f"it gave up after {seconds:.0f} s: the index or the ledger is locked, or very busy")
            sys.stdout.flush()
        finally:
            os._exit(0)

    _thread.start_new_thread(give_up, ())


def _report(agent: str, event: str, problem: str) -> None:
    """Log a hook's fault, and warn the user at a session's start where the agent can show that."""
    from aimem.store import log
    from aimem.system import screen

    log.fault(agent, f"a hook failed: {problem}")
    warning = "this session may not be remembered, or not be briefed. Run `aimem doctor`."
    screen.remark(warning)
    if event == "SessionStart" and agent in ("claude", "codex", "gemini", "qwen"):
        print(json.dumps({"systemMessage": f"aimem: {warning}"}))
