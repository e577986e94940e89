"""Codex: JSONL rollouts, several to a thread, wired by a hook that is trusted for one process."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from aimem import clock
from aimem.events import Event, Json, digest
from aimem.harness_profiles import arguments, base, codex_policy, codex_trust, jsonl, scripted
from aimem.harness_profiles.arguments import Arguments
from aimem.harness_profiles.base import Intent, Launch, Plan, Profile, Reading, Source, Unreadable, Usage
from aimem.shapes import mapping, string
from aimem.store.checkout import same_path
from aimem.system import files, folders, processes

if TYPE_CHECKING:
    from aimem.harness_profiles.agent import Agent
    from aimem.harness_profiles.jail_state import State
_VALUED = (
    "-c --config --enable --disable --remote --remote-auth-token-env --env -i --image -m --model --local-provider "
    "-p --profile -s --sandbox -C --cd --add-dir -a --ask-for-approval --color -o --output-last-message --output-schema"
)
_UTILITIES = (
    "help login logout mcp mcp-server plugin app-server remote-control completion update doctor sandbox debug queue "
    "archive unarchive delete migrate-rollouts migrate-nfs-db exec-server features apply a cloud review agents"
)
_UNMANAGED = "-h --help -V --version --cloud --remote --ephemeral"
# `exec resume` refuses these, so they go before the word `resume`.
_BEFORE_RESUME = (
    "-s --sandbox -C --cd -p --profile --add-dir --oss --local-provider --color --approve-for-me --worktree"
)
_OTHER_PROVIDER = "Codex cannot resume a session with another provider. Starting a fresh one, with the whole story."
_ROLLOUT = r"rollout-(?:\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-)?([^_]+?)(?:_.*)?\.jsonl(?:\.zst)?"


class Codex(Profile):
    name = "codex"
    title = "Codex"
    hook_bytes = base.ONE_HOOK_BYTES  # A setting lifts that, but with it 0.130.0 no longer trusts the hook.
    variables = ("CODEX_HOME", "CODEX_SQLITE_HOME", "OPENAI_API_KEY", "CODEX_API_KEY")

    def intent(self, args: Sequence[str]) -> Intent:
        given = arguments.scan(args, _VALUED)
        headless = given.word(0) in ("exec", "e")
        command = given.word(1 if headless else 0)
        utility = command in (("review", "help") if headless else _UTILITIES.split())
        managed, selects = not utility and not given.has(_UNMANAGED), command in ("resume", "fork")
        return Intent(managed, selects, headless, given.value("-C --cd"), "" if given.has("--worktree") else None)

    def is_script(self, caller: base.Caller) -> bool:
        """Does a script drive it? With no arguments to see, the header tells who began a thread, and no more."""
        if caller.args is not None:
            return arguments.scan(caller.args, _VALUED).word(0) in ("exec", "e", "review", "mcp-server")
        path = string(caller.payload.get("transcript_path"))
        if caller.payload.get("source") != "startup" or not os.path.isfile(path):
            return False
        from aimem.harness_profiles.codex_rollout import is_scripted

        return any(is_scripted(mapping(record.get("payload"))) for record in jsonl.head(path, 1))

    def with_prompt(self, args: Sequence[str], prompt: str) -> list[str]:
        return [*([] if self.intent(args).headless else ["exec"]), *args, "--", prompt]

    def plan(self, launch: Launch) -> Plan:
        given = arguments.scan(launch.args, _VALUED)
        args = list(launch.args)
        intent = self.intent(args)
        own, remarks = [*_hook_flags(launch), *_mcp_flags(launch)], []
        if launch.resume and codex_policy.has_other_provider(launch.resume, given, _home(), launch.cwd):
            launch, remarks = launch._replace(resume=None), [_OTHER_PROVIDER]
        if launch.resume:
            args = _resuming(args, given, launch.resume.session, headless=intent.headless)
        if launch.yolo:
            if not given.has(codex_policy.YOLO):
                own.append(codex_policy.YOLO)
        elif intent.selects_session or (launch.resume and codex_policy.is_unsandboxed(launch.resume)):
            own += codex_policy.own_flags(given, _home(), launch.cwd)
        if launch.jailed and not intent.headless:
            own += codex_policy.trust_flags(_home(), os.path.realpath(os.path.join(launch.cwd, intent.folder)))
        session = launch.resume.session if launch.resume else ""
        memo = {"began": clock.now(), "prompt": launch.args[-1] if intent.headless and not session else ""}
        return Plan([*own, *args], dict.fromkeys(("CODEX_THREAD_ID", "CODEX_SESSION_ID")), session, "", remarks, memo)

    def agent(self) -> "Agent":
        from aimem.harness_profiles.agent import SHARED_SKILLS, Agent, Hooks, Mcp
        from aimem.mcp_catalog import READ_ONLY

        home = os.path.realpath(_home()) if os.environ.get("CODEX_HOME") else _home()  # As its trust keys spell it.
        approved: Json = {"tools": {tool: {"approval_mode": "approve"} for tool in READ_ONLY}}
        approved["tools"]["memory_resume"]["output_token_limit"] = (
            10_000  # Its own models' limit. Others get a quarter.
        )
        events = "SessionStart UserPromptSubmit PostToolUse PreCompact Stop SessionEnd"
        hooks = Hooks(f"{home}/hooks.json", events, at_end={"timeout": 3}, trust=codex_trust.Trusted)
        mcp = Mcp(f"{home}/config.toml", "mcp_servers", approved)
        return Agent(self.name, self.title, ("codex", f"{home}/sessions"), mcp, hooks, SHARED_SKILLS)

    def probe(self, process: base.Process) -> Source | None:
        """Find the rollout that the native program, a child of the npm wrapper, has open. Not a nested Codex's."""
        for pid in processes.family(process.pid)[:2]:
            opened = (path for path in processes.open_files(pid) if re.fullmatch(_ROLLOUT, os.path.basename(path)))
            owned = [source for found in _threads(opened) if (source := self.describe(found))]
            if owned:
                return max(owned, key=lambda source: source.updated)
        if not process.ended or not process.memo.get("prompt"):
            return None
        # A headless turn too short to be seen running is known by its prompt, if only one new thread has it.
        began = clock.to_seconds(process.memo["began"])
        recent = [found for found in self.discover(None) if isinstance(found, Source) and found.updated >= began]
        matches = [found for found in map(self.describe, recent) if found and _began_with(found, process)]
        return matches[0] if len(matches) == 1 else None

    def discover(self, cwd: str | None) -> Iterator[Source | Unreadable]:
        found = [*jsonl.walk(os.path.join(_home(), "sessions"), 3), *jsonl.walk(f"{_home()}/archived_sessions", 3)]
        yield from (fault for fault in found if isinstance(fault, Unreadable))
        yield from _threads(path for path in found if isinstance(path, str))

    def describe(self, source: Source) -> Source | None:
        """Read a thread's id and folder from its first header, since a fork may repeat its parent's."""
        for record in jsonl.head(source.paths[0], 5):
            if record.get("type") == "session_meta":
                meta = mapping(record.get("payload"))
                origin = meta.get("source")
                if meta.get("parent_thread_id") or "subagent" in (origin if isinstance(origin, dict | str) else ""):
                    return None
                session, remote = string(meta.get("id")), string(mapping(meta.get("git")).get("repository_url"))
                return source._replace(session=session or source.session, cwd=string(meta.get("cwd")), remote=remote)
        for record in jsonl.head(source.paths[0], 200):
            if cwd := string(mapping(record.get("payload")).get("cwd")):
                return source._replace(cwd=cwd)
        if not os.path.getsize(source.paths[0]):
            return None
        raise Unreadable(source.paths[0], "it has no session_meta record")

    def locate(self, session: str, hint: str) -> Source | None:
        """Find all of a thread's files. A rewind continues it in a new one, so the hint is never enough."""
        home = hint.partition("/sessions/")[0] if "/sessions/" in hint and os.path.exists(hint) else _home()
        born = re.fullmatch(r"(0[0-9a-f]{7})-([0-9a-f]{4})-7.{21}", session)  # A UUIDv7 starts with its time.
        first_day = clock.from_seconds(int(born[1] + born[2], 16) / 1000 - 86400)[:10].replace("-", "/") if born else ""
        paths = [*_rollouts_since(f"{home}/sessions", first_day), *jsonl.walk(f"{home}/archived_sessions", 3)]
        found = next(_threads(path for path in paths if isinstance(path, str) and session in path), None)
        if found is None and os.path.isfile(hint):
            return Source("codex", session, (hint,), files.modified(hint))
        return found._replace(session=session) if found else None

    def whereabouts(self, source: Source) -> str:
        turns = (
            one for one in jsonl.newest_first(source.paths[-1], b'"turn_context"') if one.get("type") == "turn_context"
        )
        return string(mapping(next(turns, {}).get("payload")).get("cwd"))

    def resumable(self, source: Source) -> bool:
        return "/archived_sessions/" not in source.paths[-1] and not (source.paths[1:] and _is_behind(source))

    def read(self, source: Source, position: Json, *, final: bool) -> Reading:
        """Read a thread, after its parent's files up to the fork, since a fork copies nothing."""
        from aimem.harness_profiles.codex_rollout import Decoder, is_bare  # Not needed to launch.

        ends: dict[str, str] = {}
        paths, child = source.paths, source
        while (meta := next(jsonl.head(child.paths[0], 1), {})) and len(ends) < 20:
            parent_id = string(mapping(meta.get("payload")).get("forked_from_id"))
            if not parent_id or parent_id in ends or not (parent := self.locate(parent_id, "")):
                break
            paths = (*parent.paths, *paths)
            child = parent
            ends[parent_id] = string(meta.get("timestamp"))
        orphan = bool(mapping(meta.get("payload")).get("forked_from_id")) and not ends
        bare = not position and is_bare(source.paths[0])

        def initial(name: str) -> Json:
            """A file's first state. Ordinals repeat after a rewind, so a place is named with the file's UUID."""
            return {"file": digest(name.removesuffix(".jsonl")[-36:], 8), "bare": bare}

        decoder = Decoder(source, ends, orphan, lambda subagent: self.locate(subagent, ""))
        found = jsonl.read(source._replace(paths=paths), position, decoder, final=final, initial=initial)
        return scripted.mark(source, position, base.titled(found, position, source, _title(source)))

    def has_carried_over(self, plan: Event) -> bool:
        """Has Codex saved an approved plan since? It does so for the fresh thread to read."""
        saved = (f"{entry.path}/approved-plan.md" for entry in jsonl.listing(f"{_home()}/attachments"))
        return any(files.modified(path) >= clock.to_seconds(plan.time) for path in saved)

    def usage(self, source: Source, folder: str) -> Usage:
        from aimem.harness_profiles.codex_usage import usage

        return usage(source)

    def jail_state(self) -> "State":
        """Its databases are left out, since it makes them again from the rollouts."""
        from aimem.harness_profiles import jail_state

        kept = (
            "sessions/ archived_sessions/ attachments/ thread-writer-locks/ history.jsonl session_index.jsonl auth.json"
        )
        fixed = f"*.toml hooks.json agents hooks plugins prompts rules skills {jail_state.SCRIPTS}"
        shared = jail_state.parted("~/.agents", "", "skills") | jail_state.whole(
            os.environ.get("CODEX_SQLITE_HOME", "")
        )
        return jail_state.parted(_home(), kept, fixed) | shared


def _home() -> str:
    return os.path.expanduser(os.environ.get("CODEX_HOME") or os.path.join(folders.home(), ".codex"))


def home_of(thread: Source) -> str:
    return re.split("/(?:archived_)?sessions/", thread.paths[0])[0]


def _rollouts_since(root: str, first_day: str, day: str = "") -> Iterator[str]:
    """`sessions/YYYY/MM/DD/`, without the days before a thread began."""
    for entry in jsonl.listing(os.path.join(root, day)):
        below = os.path.join(day, entry.name)
        if not entry.name.isdigit():
            yield entry.path
        elif len(below) <= 10 and below >= first_day[: len(below)]:
            yield from _rollouts_since(root, first_day, below)


def _threads(paths: Iterator[str]) -> Iterator[Source]:
    """Group files by thread, oldest first. A file that exists both packed and plain counts once."""
    threads: dict[str, dict[str, str]] = {}
    for path in sorted(paths, key=os.path.basename):
        name = os.path.basename(path)
        if match := re.fullmatch(_ROLLOUT, name):
            threads.setdefault(match[1], {}).setdefault(name.removesuffix(".zst"), path)
    for thread, parts in threads.items():
        yield Source("codex", thread, tuple(parts.values()), max(map(files.modified, parts.values())))


def _is_behind(thread: Source) -> bool:
    """Would Codex resume an earlier file of the thread? Its database does not hear of a rewind in a jail."""
    from aimem.harness_profiles import database

    folder = os.environ.get("CODEX_SQLITE_HOME") or home_of(thread)
    select = "SELECT rollout_path FROM threads WHERE id = ?"
    for name in [name for name in folders.names(folder) if re.fullmatch(r"state_\d+\.sqlite", name)][-1:]:
        with suppress(Unreadable):
            rows = database.query(f"{folder}/{name}", lambda db: db.execute(select, [thread.session]).fetchall())
            return any(row[0] in thread.paths[:-1] for row in rows)
    return False


def _title(thread: Source) -> str:
    """The thread's name. One that was cut from its first prompt is no name, and may end in half a secret."""
    index = f"{home_of(thread)}/session_index.jsonl"
    named = jsonl.newest_first(index, thread.session.encode(), 1 << 18) if os.path.isfile(index) else ()
    name = next((string(record.get("thread_name")) for record in named if record.get("id") == thread.session), "")
    return "" if name.endswith("…") else name


def _began_with(source: Source, process: base.Process) -> bool:
    records = list(jsonl.head(source.paths[0], 30))
    prompt = json.dumps(process.memo["prompt"])
    is_new = string(records[0].get("timestamp")) >= process.memo["began"]
    return is_new and same_path(source.cwd, process.cwd) and any(prompt in json.dumps(record) for record in records)


def _hook_flags(launch: Launch) -> list[str]:
    """The flags that define our hooks and trust their hashes. Any `-c` also keeps Codex off its daemon."""
    flags, trusted = [], []
    for event, key, commands in (
        ("SessionStart", "session_start", list(map(shlex.join, launch.hooks))),
        ("UserPromptSubmit", "user_prompt_submit", [launch.prompt_line]),
    ):
        handlers = []
        for at, command in enumerate(commands):
            mark = codex_trust.hash_of(key, {"command": command, "timeout": 10, "type": "command"})
            handlers.append(f'{{type="command",command={json.dumps(command, ensure_ascii=False)},timeout=10}}')
            trusted.append(f'"/<session-flags>/config.toml:{key}:0:{at}"={{trusted_hash="{mark}"}}')
        flags += ["-c", f"hooks.{event}=[{{hooks=[{','.join(handlers)}]}}]"]
    return [*flags, "-c", f"hooks.state={{{','.join(trusted)}}}"]


def _mcp_flags(launch: Launch) -> list[str]:
    command, args = (json.dumps(value, ensure_ascii=False) for value in launch.mcp_server.values())
    tools = ",".join(f'{tool}={{approval_mode="approve"}}' for tool in launch.approved_tools)
    return ["-c", f"mcp_servers.aimem={{command={command},args={args},tools={{{tools}}}}}"]


def _resuming(args: list[str], given: Arguments, session: str, *, headless: bool) -> list[str]:
    if not headless:
        return ["resume", session, *args]
    split = given.words[0][0] + 1
    before = args[:split]
    after = []
    rest = iter(args[split:])
    for arg in rest:
        if arg == "--":
            after += [arg, *rest]
            break
        taken = [arg, next(rest, "")] if arg in _VALUED.split() else [arg]
        flags = arguments.scan(taken, _VALUED)
        (before if flags.has(_BEFORE_RESUME) else after).extend(taken)
    return [*before, "resume", session, *after]


PROFILE = Codex()
