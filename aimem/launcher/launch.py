"""One leg of a workstream: take the lease, wire the harness, run it, and wait briefly for the last import."""

import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn

from aimem import clock, harness_profiles, mcp_catalog
from aimem.briefing import fencing
from aimem.capture import lease
from aimem.errors import AimemError, UsageError
from aimem.harness_profiles.base import Launch, Plan, Profile
from aimem.launcher import jail, pipes, selection, signals
from aimem.launcher.options import Options
from aimem.launcher.selection import Place
from aimem.launcher.supervisor_link import SupervisorLink
from aimem.store import bindings, checkout, project_lookup, run_folder, runs, scope, workstreams
from aimem.store.bindings import Binding
from aimem.store.runs import Report, Run
from aimem.system import folders, screen, settings
from aimem.system.own_commands import own_command
from aimem.system.settings_files import switch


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
    if not options.harness:
        selection.require_installed()
        return
    profile = harness_profiles.get(options.harness)
    executable = selection.executable(profile, options.executable)
    intent = profile.intent(options.args)
    if not intent.managed:
        _become(executable, _arguments(profile, options))
    if intent.selects_session and (options.fresh or options.adopt):
        flag = "--fresh" if options.fresh else "--adopt"
        raise UsageError(f"{flag} and {profile.title}'s own session selector exclude each other.\nGive one of them.")


def find_place(options: Options) -> Place:
    jail.prepare()
    here = scope.checkout_of(checkout.current_folder())
    if not switch(here.markers, "capture", "enabled", default=True):
        raise AimemError(
            "this project has opted out of memory, with [capture] enabled = false; nothing was started.\n"
            "Start the harness directly, or set that to true in the project's .aimem.toml."
        )
    project = project_lookup.ensure(here)
    if options.new:
        workstream = workstreams.create(project, here.root, options.new)
    elif options.workstream and options.workstream != workstreams.DEFAULT:
        workstream = workstreams.require(project, here.root, options.workstream)
    else:
        workstream = workstreams.ensure_default(project, here.root)
    return Place(project, workstream, here.root, here.markers)


def run_leg(place: Place, options: Options) -> Leg:
    run_id = os.urandom(10).hex()
    held = lease.take(place.workstream, run_id, options.harness or "HARNESS")
    try:
        _take_over(place)
        profile = harness_profiles.get(options.harness or selection.choose_harness(place, options))
        executable = selection.executable(profile, options.executable)
        run = Run(
            run_id, place.project.id, place.workstream.id, profile.name, place.worktree, os.getcwd(),
            run_folder.create(run_id), folders.data_dir(), clock.now(), os.getpid(), jail.is_jailed(),
        )  # fmt: skip
        try:
            with suppress(OSError):  # A full disk must not keep the user from their session.
                runs.publish(run)
            return _run(place, options, profile, executable, run)
        finally:
            run_folder.remove(run)
    finally:
        os.close(held)


def _take_over(place: Place) -> None:
    workstream = place.workstream
    for earlier in runs.all_published():
        if earlier.workstream == workstream.id:
            lease.end_harness(earlier)
    if workstream.closed:
        workstreams.set_closed(place.project, workstream, closed=False)
        screen.remark(f"reopened workstream {workstream.name!r}.")
    if bindings.load(workstream.id).worktree != place.worktree:
        bindings.set_worktree(workstream.id, place.worktree)


def _arguments(profile: Profile, options: Options) -> Sequence[str]:
    return options.args if options.prompt is None else profile.with_prompt(options.args, options.prompt)


def _run(place: Place, options: Options, profile: Profile, executable: str, run: Run) -> Leg:
    args = _arguments(profile, options)
    intent = profile.intent(args)
    resume = selection.choose_session(place, profile, options, intent)
    hook = own_command("hook", "--agent", profile.name, "--event", "SessionStart", "--run", run.folder)
    mcp = own_command("mcp", "--run", run.folder)
    context_file = run_folder.context_path(run.folder)
    launch = Launch(
        executable, args, run.cwd, run.folder, hook, mcp, mcp_catalog.PREAPPROVED, context_file, resume, options.yolo
    )
    max_bytes = _max_bytes(place)
    launch = launch._replace(parts=fencing.hooks_needed(max_bytes, profile.hook_bytes))
    plan = profile.plan(launch)
    for text in plan.remarks:
        screen.remark(text)
    if plan.session:
        scope.bind(
            place.project, run.workstream, Binding(profile.name, plan.session, resume.paths[0] if resume else "")
        )
    run = run._replace(session=plan.session, reads_file=plan.reads_file, max_bytes=max_bytes)
    run_folder.save(run, plan.memo)
    supervisor = SupervisorLink(run)
    if plan.reads_file:
        supervisor.start()
        run_folder.write(launch.context_file, run_folder.ask(run, plan.session, "startup"))
    with signals.as_pipe() as signal_pipe:
        try:
            status = _execute(run, executable, plan, signal_pipe, supervisor)
        finally:
            report = supervisor.finish(patient=bool(options.failover))
    for text in report.remarks:
        screen.remark(text)
    return Leg(profile.name, status, intent.headless, report)


def _max_bytes(place: Place) -> int:
    """How much the session may be told. The supervisor reports a fault in the setting."""
    try:
        return settings.delta(place.markers).max_bytes
    except AimemError:
        return settings.Delta().max_bytes


def _execute(run: Run, executable: str, plan: Plan, signal_pipe: int, supervisor: SupervisorLink) -> int:
    published = False

    def watch(pid: int) -> None:
        nonlocal published
        if not published:
            published = True
            runs.update(run.id, child=pid, session=run.session, reads_file=run.reads_file)
        supervisor.start()

    start = pipes.run
    if os.isatty(0) and os.isatty(1):
        from aimem.launcher import relay

        start = relay.run
    os.chdir(plan.cwd or run.cwd)
    try:
        return start([executable, *plan.args], _environment(run, plan), signal_pipe, watch)
    except OSError as error:
        if published:
            raise
        raise CannotExecute(executable, error) from None
    finally:
        with suppress(OSError):  # The agent may have removed it.
            os.chdir(run.cwd)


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
