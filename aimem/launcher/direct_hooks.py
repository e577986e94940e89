"""What each hook of a directly started session does."""

import os
import time

from aimem.capture import direct_sessions
from aimem.capture.direct_sessions import DirectSession
from aimem.errors import UsageError
from aimem.events import Json, SessionKey
from aimem.harness_profiles import HARNESSES
from aimem.launcher import hook_payload
from aimem.launcher.hook_payload import Moment
from aimem.system import folders, jail, processes, workers


def is_silenced() -> bool:
    """Should hooks do nothing? So it is inside a live `aimem run`, and in a harness that serves as our model."""
    run_id = os.environ.get("AIMEM_RUN_ID", "")
    in_run = run_id.isalnum() and os.path.exists(folders.data_path("run", "live", f"{run_id}.json"))
    return in_run or jail.is_walled() or os.environ.get("AIMEM_HOOKS") == "off"


def note(agent: str, moment: Moment, given: Json) -> DirectSession | None:
    """Record that the session is alive, or has ended. None in a project that has opted out."""
    key = SessionKey(agent, hook_payload.text(given, "session"))
    if not key.session:
        raise UsageError("its input named no session")
    if key.session == "empty-state-draft":  # Cursor's empty chat panel.
        return None
    direct = direct_sessions.load(key)
    path = hook_payload.text(given, "transcript")
    was_silent = direct is not None and time.time() - direct.seen >= direct_sessions.HEARTBEAT_SECONDS
    is_due = was_silent or moment in ("compact", "stop", "end")
    if direct is None or direct.ended or moment in ("start", "end") or (path and not direct.path):
        direct = _open(key, given, direct, moment)
    elif is_due:
        os.utime(direct_sessions.path_of(key))
    if direct and agent not in HARNESSES:
        from aimem.launcher import hook_events

        hook_events.store(direct, moment, given)
    if direct and is_due:
        workers.start(direct.project)
    return direct


def watch(agent: str) -> DirectSession | None:
    """Start a record for a harness that has no hooks, when it starts our MCP server."""
    return _open(SessionKey(agent, f"{direct_sessions.ANY}{os.getpid()}"), {}, None, "start")


def _open(key: SessionKey, given: Json, known: DirectSession | None, moment: Moment) -> DirectSession | None:
    from aimem.sanitizer.gate import clean
    from aimem.store import checkout, project_lookup, scope
    from aimem.system.settings_files import switch

    if len(key.session) > 200 or key.session != clean(key.session):
        raise UsageError("its input named a session that cannot be an id")
    cwd, path = hook_payload.text(given, "cwd"), hook_payload.text(given, "transcript")
    if known:
        cwd = known.cwd
    else:
        cwd = checkout.existing_spelling(cwd) if os.path.isabs(cwd) else checkout.current_folder()
    here = scope.checkout_of(cwd)
    if not switch(here.markers, "capture", "enabled", default=True):
        return None
    direct = known or DirectSession(*key, project_lookup.ensure(here).id, cwd, here.root, time.time())
    process = processes.identity(pid := processes.caller())
    path = path if os.path.isabs(path) and "\0" not in path else direct.path
    script, follows_person = direct.script, direct.follows_person
    if (
        known is None
        or process != known.process
        or (moment == "start" and hook_payload.text(given, "source") != "compact")
    ):
        from aimem.launcher import script_detection

        script = script_detection.observe(key, pid, given)
        follows_person = script and known is not None and known.is_over and not (known.script or known.wrapped_up)
    driver = {"process": process, "script": script, "follows_person": follows_person}
    driver |= {"told": 0.0} if moment == "end" else {}
    return direct_sessions.update(direct, path=path, ended=moment == "end", wrapped_up=False, **driver)
