"""One leg of a workstream: take the lease, wire the harness, run it, and wait briefly for the last import."""

import os
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn

from aimem import clock, harness_profiles, mcp_catalog
from aimem.briefing import fencing
from aimem.capture import lease
from aimem.errors import AimemError, UsageError
from aimem.harness_profiles.base import Caller, Launch, Plan, Profile
from aimem.launcher import jail, placing, selection, signals
from aimem.launcher.options import Options
from aimem.launcher.selection import Place
from aimem.launcher.supervisor_link import SupervisorLink
from aimem.store import bindings, run_folder, runs, scope, workstreams
from aimem.store.bindings import Binding
from aimem.store.runs import Report, Run
from aimem.system import folders, screen, settings_files
from aimem.system.jail import is_inside
from aimem.system.own_commands import own_command


class Leg(NamedTuple):
    harness: str
    status: int
    headless: bool
    report: Report


class CannotExecute(AimemError):
    status = 126

    def __init__(self, program: str, error: OSError) -> None:
        super().__init__(f"cannot run {program}: {os.strerror(error.errno or 0)}.\nCheck that it starts by itself.")


def check(options: Options) -> None:
    """Refuse what cannot work before anything is stored, and hand a utility command straight to its harness."""
    for name in options.failover:
        harness_profiles.get(name)
    if _is_walled(options):
        from aimem.launcher import jail_view

        jail_view.program()
    if not options.harness:
        selection.require_installed()
        return
    profile = harness_profiles.get(options.harness)
    executable, intent = selection.executable(profile, options.executable), placing.intent_of(options)
    if not intent.managed and _is_walled(options):
        raise UsageError(f"--jail is for a session that aimem stores.\nStart this one with `ai-jail {profile.name} …`.")
    if not intent.managed:
        _become(executable, placing.arguments(profile, options))
    chosen = {"--fresh": options.fresh, "--adopt": options.adopt, "--session": options.session is not None}
    for flag in filter(chosen.get, chosen if intent.selects_session else ()):
        raise UsageError(f"{flag} and {profile.title}'s own session selector exclude each other.\nGive one of them.")


def _is_walled(options: Options) -> bool:
    return options.jail and not is_inside()


def run_leg(place: Place, options: Options) -> Leg:
    held = lease.take(place.workstream, run_id := os.urandom(10).hex(), options.harness or "HARNESS")
    leg, began = None, time.time()
    try:
        _take_over(place)
        profile = harness_profiles.get(options.harness or selection.choose_harness(place, options))
        executable = selection.executable(profile, options.executable)
        cwd = placing.folder_of(placing.intent_of(options))
        run = Run(
            run_id, place.project.id, place.workstream.id, profile.name, place.worktree, cwd,
            run_folder.create(run_id), folders.data_dir(), clock.now(), os.getpid(), options.jail or is_inside(),
            walled=_is_walled(options),
        )  # fmt: skip
        try:
            with suppress(OSError):  # A full disk must not keep the user from their session.
                runs.publish(run)
            leg = _run(place, options, profile, executable, run)
            return leg
        finally:
            run_folder.remove(run)
    finally:
        if (leg is None or leg.status or not os.path.isdir(place.worktree)) and not place.workstream.updated:
            _abort_if_empty(place, began)
        os.close(held)


def _abort_if_empty(place: Place, began: float) -> None:
    """Take back the workstream that this launch has made, unless a session has gained anything in it."""
    from aimem.capture import catch_up

    with suppress(AimemError, OSError):
        workstream = workstreams.by_id(place.project, place.workstream.id)
        saved = catch_up.linked_sources(workstream, lambda _: None) if workstream else ()
        if workstream and not any(one.key not in workstream.picked_up or one.updated > began for one in saved):
            workstreams.abort(place.project, workstream)


def _take_over(place: Place) -> None:
    workstream = place.workstream
    for earlier in runs.all_published():
        if earlier.workstream == workstream.id:
            lease.end_harness(earlier)
    if workstream.closed:
        workstreams.set_closed(place.project, workstream, closed=False)
        screen.remark(f"reopened workstream {workstream.name!r}.")
    local = bindings.load(workstream.id)
    if not place.is_visit and not (local.moved_to == place.worktree and os.path.isdir(local.worktree)):
        bindings.set_worktree(workstream.id, place.worktree)


def _run(place: Place, options: Options, profile: Profile, executable: str, run: Run) -> Leg:
    args = placing.arguments(profile, options)
    intent = profile.intent(args)
    resume = selection.choose_session(place, profile, options, intent)
    max_bytes = _max_bytes(place)
    hook, at_prompt = (
        own_command("hook", "--agent", profile.name, "--event", event, "--run", run.folder)
        for event in ("SessionStart", "UserPromptSubmit")
    )
    launch = Launch(
        executable, args, os.getcwd(), run.folder, hook, own_command("mcp", "--run", run.folder),
        mcp_catalog.PREAPPROVED, run_folder.context_path(run.folder), resume, options.yolo,
        fencing.hooks_needed(max_bytes, profile.hook_bytes), at_prompt, run_folder.news_path(run.folder), run.jailed,
    )  # fmt: skip
    plan = profile.plan(launch)
    for text in plan.remarks:
        screen.remark(text)
    if plan.session:
        scope.bind(
            place.project, run.workstream, Binding(profile.name, plan.session, resume.paths[0] if resume else "")
        )
    run = run._replace(session=plan.session, reads_file=plan.reads_file, max_bytes=max_bytes)
    run = run._replace(script=profile.is_script(Caller(args, os.isatty(0) and os.isatty(1), {})))
    run_folder.save(run, plan.memo)
    argv, cwd = [executable, *plan.args], plan.cwd or launch.cwd
    if run.walled:
        from aimem.launcher import jail_view

        argv, cwd = jail_view.command(place, run, profile, argv, cwd, {**plan.env, **run_folder.variables(run)})
    elif run.jailed and profile.jail_prelude():
        argv = jail.started(profile, argv, cwd)
    supervisor = SupervisorLink(run)
    if plan.reads_file:
        supervisor.start()
        run_folder.write(launch.context_file, run_folder.ask(run, plan.session, "startup"))
    with signals.as_pipe() as signal_pipe:
        try:
            status = _execute(run, argv, cwd, _environment(run, plan), signal_pipe, supervisor)
            if run.walled:
                jail_view.pass_on_notices(run)
        finally:
            report = supervisor.finish(patient=bool(options.failover))
    for text in report.remarks:
        screen.remark(text)
    return Leg(profile.name, status, intent.headless, report)


def _max_bytes(place: Place) -> int:
    """How much the session may be told. The supervisor reports a fault in the setting."""
    with suppress(AimemError):
        if any(map(os.path.exists, (settings_files.user_file(), *place.markers))):
            from aimem.system import settings

            return settings.delta(place.markers).max_bytes
    return settings_files.USUAL_DELTA_BYTES


def _execute(
    run: Run, argv: list[str], cwd: str, env: Mapping[str, str], signal_pipe: int, supervisor: SupervisorLink
) -> int:
    published, before = False, os.getcwd()

    def watch(pid: int) -> None:
        nonlocal published
        if not published:
            published = True
            runs.update(run.id, child=pid, session=run.session, reads_file=run.reads_file)
        supervisor.start()

    if os.isatty(0) and os.isatty(1):
        from aimem.launcher.relay import run as start
    else:
        from aimem.launcher.pipes import run as start
    os.chdir(cwd)
    try:
        return start(argv, env, signal_pipe, watch)
    except OSError as error:
        if published:
            raise
        raise CannotExecute(argv[0], error) from None
    finally:
        with suppress(OSError):  # The agent may have removed it.
            os.chdir(before)


def _environment(run: Run, plan: Plan) -> Mapping[str, str]:
    wanted = {**os.environ, **plan.env, **run_folder.variables(run)}
    return {name: value for name, value in wanted.items() if value is not None}


def _become(executable: str, args: Sequence[str]) -> NoReturn:
    for number in signals.IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(executable, [executable, *args])
    except OSError as error:
        raise CannotExecute(executable, error) from None
