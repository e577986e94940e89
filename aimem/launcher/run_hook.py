"""The hooks of a managed run: bind the session at its start, and ask the supervisor what to tell it."""

import os
from contextlib import suppress

from aimem import clock, harness_profiles
from aimem.events import Json
from aimem.harness_profiles import scripted
from aimem.launcher import hook_payload
from aimem.sanitizer.gate import clean
from aimem.shapes import string
from aimem.store import registry, run_folder, scope
from aimem.store.bindings import Binding


def answer(folder: str, agent: str, payload: Json, source: str, part: str) -> str:
    """What the hook is to tell. With a `part`, it only waits for that part of what the first hook asks for."""
    run = run_folder.load(folder)
    if run is None or harness_profiles.get(agent).name != run.harness:
        return ""
    session = hook_payload.text(payload, "session")
    source = "startup" if source == "new" and session == run.session else source  # As Copilot calls its first one.
    earlier = run_folder.hooked(run.folder)
    is_nested = bool(earlier) and earlier.get("pid") != payload.get("pid")
    if not session or session != clean(session) or hook_payload.field(payload, "subagent") or is_nested:
        return ""
    if part:
        return run_folder.further_part(run.folder, session, int(part))
    if source == "prompt":
        return run_folder.ask(run, session, source) if session == earlier.get("session") else ""
    os.environ["AIMEM_DATA_DIR"] = run.data_dir
    project = registry.by_id(run.project)
    if project is None:
        return ""
    # A session that the user opens beside the first is a clean slate, or a fork that knows the story already.
    is_beside = source in ("startup", "fork") and earlier.get("session", session) != session
    cleared = source in ("clear", "new") or is_beside
    binding = Binding(run.harness, session, hook_payload.text(payload, "transcript"))
    scope.bind(project, run.workstream, binding, clock.now() if cleared else "")
    left = string(earlier.get("session") if cleared else source == "plan" and earlier.get("left"))
    run_folder.note_hooked(run.folder, session, payload.get("pid"), left)
    with suppress(OSError):  # So that a script's prompt teaches no rule. The session is told all the same.
        is_script = run.script or payload.get("headless") is True
        scripted.note(run.harness, session, clock.to_seconds(run.started), script=is_script)
    return run_folder.ask(run, session, source, left)
