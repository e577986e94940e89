"""The interface between aimem and a harness. docs/adding-a-harness.md walks through it."""

import os
import shlex
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from aimem.events import READING, Draft, Event, Json, Proof, SessionKey, digest
from aimem.store.worktrees import top_of

if TYPE_CHECKING:  # No launch needs these, so a profile imports them only where it uses them.
    from aimem.harness_profiles.agent import Agent
    from aimem.harness_profiles.jail_state import State

ONE_HOOK_BYTES = 9_900  # Claude Code and Codex cut what one hook gives at 10,000, and others may have copied that.


class Source(NamedTuple):
    """A native session, and the files that hold it."""

    harness: str
    session: str
    paths: tuple[str, ...]
    updated: float = 0.0
    cwd: str = ""  # May stay empty until `Profile.describe`.
    remote: str = ""  # This and `came_from`, if it noted them, tell its project once `cwd` is gone.
    came_from: str = ""  # The checkout that its worktree was made from.

    @property
    def key(self) -> SessionKey:
        return SessionKey(self.harness, self.session)

    def stamp(self) -> str:
        """A hash that changes when the files or the decoders do. Empty while a change could hide in one clock tick."""
        marks = [self.session, str(READING)]
        for path in self.paths:
            try:
                status = os.stat(path)
            except (OSError, ValueError):
                continue
            if 0 <= time.time() - status.st_mtime < 0.02:
                return ""
            marks.append(f"{path}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}")
        return digest(" ".join(marks))


class Unreadable(Exception):
    """A store exists, but cannot be read. Says why, and never quotes its content."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(f"{path}: found, not readable: {reason}")


class Reading(NamedTuple):
    items: list[Draft | Proof]
    position: Json  # Where to go on from. It is stored, so it holds hashes and counts, never text.
    more: bool = False  # The read stopped at its size limit.
    settled: bool = True  # False if unfinished rows are waiting, which must be looked at again.
    restarted: bool = False  # The old position no longer held, so the items start from the beginning.


def titled(reading: Reading, start: Json, source: Source, title: str) -> Reading:
    """Add the session's title, where that is kept apart from its records, if it has changed since `start`."""
    mark, count = start.get("title", ["", 0])
    if title and digest(title, 8) != mark:
        mark, count = digest(title, 8), count + 1
        label = Draft(f"{source.session}:{count}:{mark}", "annotation", "system", title[:500], note="title", reading=2)
        reading = reading._replace(items=[*reading.items, label])
    return reading._replace(position={**reading.position, "title": [mark, count]}) if count else reading


def since_reading(number: int, reading: Reading) -> Reading:
    """Mark all of it as first read by that `READING`, which added its harness. See `Draft.reading`."""
    return reading._replace(
        items=[one._replace(reading=number) if isinstance(one, Draft) else one for one in reading.items]
    )


class Intent(NamedTuple):
    """What the user's own arguments ask for."""

    managed: bool = True  # False for a utility command, or a session that is not stored here.
    selects_session: bool = False
    headless: bool = False
    folder: str = ""  # The one that it is to work in, if not the current one.
    worktree: str | None = None  # One that it is to make, by its path in the main checkout. Empty if that is not known.


class Caller(NamedTuple):
    """What a hook can see of the harness's process. The hook's own environment comes from it too."""

    args: Sequence[str] | None  # None where they cannot be seen.
    on_terminal: bool
    payload: Json


class Launch(NamedTuple):
    executable: str
    args: Sequence[str]
    cwd: str
    folder: str  # Private and temporary, for this process's plugin or settings.
    hook: Sequence[str]  # The command to run at each session start; see `aimem.commands.hook`.
    mcp: Sequence[str]  # The command that serves memory, to attach under the name `aimem`.
    approved_tools: Sequence[str]  # Those of its tools that need no approval.
    context_file: str  # See `Plan.reads_file`.
    resume: Source | None
    yolo: bool
    parts: int = 1  # How many hooks it takes to tell a session all; see `Profile.hook_bytes`.
    prompt_hook: Sequence[str] = ()  # The command to run before a prompt, but only while `news_file` exists.
    news_file: str = ""
    jailed: bool = False  # So it sees only its `Profile.jail_state`.

    @property
    def prompt_line(self) -> str:
        """Those two as a line for any shell. It reads its input either way, or the harness sees a broken pipe."""
        return f"test -e {shlex.quote(self.news_file)} && exec {shlex.join(self.prompt_hook)} || cat >/dev/null"

    @property
    def told_file(self) -> str:
        """Where `deferred_lines` keep the text, quoted for a shell. It is missing while the text is being made."""
        return shlex.quote(f"{self.folder}/told")

    def deferred_lines(self, *, once: bool = True) -> tuple[str, str]:
        """Shell lines for the start hook and the prompt hook of a harness that keeps only what the second one adds.

        The first leaves the text in a file. The second, which may run at the same time, waits for it and hands it on.
        """
        told = self.told_file
        waiting = f"test -e {told} || for _ in $(seq 160); do sleep 0.05; test -e {told} && break; done; : >>{told}"
        handing = f"test -s {told} && cat {told} && {f': >{told} && ' * once}exec cat >/dev/null"
        at_start = f"rm -f {told}; {shlex.join(self.hook)} >{told}.new; mv {told}.new {told}"
        return at_start, f"{waiting}; {handing}; {self.prompt_line}"

    def deferred_compaction(self) -> str:
        """A third such line, for a harness that has an event of its own for a compaction, and no start hook then."""
        asking = shlex.join([*self.hook, "--source", "compact"])
        return f"test -s {self.told_file} && exec cat >/dev/null; {asking} >{self.told_file}"

    @property
    def hooks(self) -> list[Sequence[str]]:
        return [self.hook, *([*self.hook, "--part", str(part)] for part in range(2, self.parts + 1))]

    @property
    def mcp_server(self) -> Json:
        """The MCP command, in the shape that most harnesses' settings have."""
        return {"command": self.mcp[0], "args": list(self.mcp[1:])}


class Plan(NamedTuple):
    args: Sequence[str]
    env: dict[str, str | None]  # None removes a variable.
    session: str = ""  # The session that the process will be in, where that is known before it starts.
    cwd: str = ""
    remarks: Sequence[str] = ()
    memo: Json | None = None  # Handed back to `Profile.probe`.
    # The harness reads `Launch.context_file` at exec and never stores it, so every launch sends the whole story.
    reads_file: bool = False


def resumed_in_its_folder(profile: "Profile", launch: Launch, resuming: str, naming: str) -> Plan:
    """Choose the session of a harness that resumes one only in the folder where it began.

    `resuming` is its flag for that, and `naming` the one that gives a new session its id, if it is to have one.
    """
    with suppress(Unreadable):
        found = launch.resume and profile.describe(launch.resume)
        if (
            found
            and os.path.isdir(found.cwd)
            and len({top_of(os.path.realpath(cwd)) for cwd in (found.cwd, launch.cwd)}) == 1
        ):
            return Plan([resuming, found.session], {}, found.session, found.cwd)
    session = naming and new_uuid()
    remarks = [f"{profile.title} cannot resume another folder's session. Starting a fresh one."] * bool(launch.resume)
    return Plan([naming, session] if session else [], {}, session, remarks=remarks)


def new_uuid() -> str:
    digits = os.urandom(16).hex()  # The uuid module alone would add a tenth to a launch.
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-8{digits[17:20]}-{digits[20:]}"


class Process(NamedTuple):
    pid: int
    cwd: str
    memo: Json
    ended: bool


class Quota(NamedTuple):
    """One window of one account's allowance. Times are seconds since 1970, and what is unknown is None."""

    harness: str
    account: str
    limit: str  # Which pool or model.
    source: str
    observed_at: float
    used_percent: float | None = None
    window_seconds: int | None = None
    resets_at: float | None = None


class Usage(NamedTuple):
    model: str | None = None
    context_tokens: int | None = None
    context_window: int | None = None
    cost_usd: float | None = None
    answered_at: float | None = None  # The provider's last real reply, which shows that no limit held then.
    quotas: tuple[Quota, ...] = ()


class Profile(ABC):
    name: str
    title: str
    variables: tuple[str, ...] = ()  # Environment variables that move its files or hold its login. `*` is any text.
    needs_terminal = False  # With none, it is headless without a flag.
    hook_bytes = 0  # The most that it takes from one hook, if it has a limit. It must then run all of `Launch.hooks`.

    @abstractmethod
    def intent(self, args: Sequence[str]) -> Intent: ...

    def is_script(self, caller: Caller) -> bool:
        """Does a script drive this process? A person in an editor is none."""
        if caller.args is None:
            return False
        intent = self.intent(caller.args)
        if self.needs_terminal:  # What serves an editor has no terminal either, and is not `managed`.
            return intent.managed and (intent.headless or not caller.on_terminal)
        return intent.headless

    def script_subject(self, args: Sequence[str]) -> str:
        """For a harness with no hooks: what stands for a script's session in `scripted.note`."""
        return ""

    @abstractmethod
    def with_prompt(self, args: Sequence[str], prompt: str) -> list[str]:
        """The arguments for one headless turn."""

    @abstractmethod
    def plan(self, launch: Launch) -> Plan:
        """Wire one process. Writes only into `launch.folder`."""

    @abstractmethod
    def agent(self) -> "Agent":
        """How `aimem setup` wires it for good."""

    def as_model(self, task: str, model: str, folder: str) -> Plan | None:
        """Plan one answer to its stdin, with no tools and no stored session. None if it cannot be run so."""
        return None

    def probe(self, process: Process) -> Source | str | None:
        """The session that a running process can be shown to own, when no hook has said. A string explains a doubt."""
        return None

    @abstractmethod
    def discover(self, cwd: str | None) -> Iterator[Source | Unreadable]:
        """Every session that may belong to this folder, or to any. Cheap: `describe` does the checking."""

    def discover_changed(self, cwd: str | None, times: Mapping[str, float]) -> Iterator[Source | Unreadable]:
        """`discover`, but for the sessions that have not changed since their time. A large store may do it faster."""
        found = self.discover(cwd)
        return (one for one in found if isinstance(one, Unreadable) or one.updated > times.get(one.session, -1))

    def describe(self, source: Source) -> Source | None:
        """Fill in `cwd`. None for what is no session of the user's, such as a subagent's. May raise Unreadable."""
        return source

    @abstractmethod
    def locate(self, session: str, hint: str) -> Source | None:
        """Find a session by id, wherever its files have moved. `hint` is where it was last seen."""

    def whereabouts(self, source: Source) -> str:
        """The folder that a session last worked in, if it can leave the one where it began. May raise Unreadable."""
        return ""

    def resumable(self, source: Source) -> bool:
        return True

    def can_resume(self, executable: str) -> bool:
        """Can this release resume a session from the command line?"""
        return True

    @abstractmethod
    def read(self, source: Source, position: Json, *, final: bool) -> Reading:
        """A bounded read from `position`, which is verified first. `final` says that no process is writing."""

    def has_carried_over(self, plan: Event) -> bool:
        """Was the session that ended on this plan left in order to carry it out? Asked as the next one starts.

        A plugin that can tell calls the hook again instead, with the source `plan`.
        """
        return False

    def usage(self, source: Source, folder: str) -> Usage:
        """Read usage from the end of the store, and from a live run's `Launch.folder`. May raise Unreadable."""
        return Usage()

    def jail_prelude(self) -> str:
        """A shell command to run inside a jail, just before it."""
        return ""

    @abstractmethod
    def jail_state(self) -> "State":
        """What it must be able to write inside a jail, and what only to read, since that runs code outside."""
