"""Claude Code: one JSONL transcript a session, wired by a temporary plugin."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from aimem.events import Event, Json
from aimem.harness_profiles import arguments, base, claude_usage, jsonl
from aimem.harness_profiles.base import Intent, Launch, Plan, Profile, Reading, Source, Unreadable, Usage
from aimem.shapes import mapping, string
from aimem.system import files, folders

if TYPE_CHECKING:
    from aimem.harness_profiles.agent import Agent
    from aimem.harness_profiles.jail_state import State
_VALUED = (
    "--add-dir --agent --agents --allowedTools --allowed-tools --append-system-prompt --append-system-prompt-file "
    "--betas --disallowedTools --disallowed-tools --effort --fallback-model --input-format --json-schema "
    "--max-budget-usd --max-turns --mcp-config --model -n --name --output-format --permission-mode --plugin-dir "
    "--session-id --setting-sources --settings --system-prompt --system-prompt-file --tools"
)
_UTILITIES = (
    "accept-program agents attach auth auto-mode config doctor gateway import install login logout logs mcp plugin "
    "plugins project purge respawn rm setup-token stop kill ultrareview update upgrade"
)
_UNMANAGED = "-h --help -v --version --no-session-persistence --bg --background --cloud --environment --desktop"
_SELECTORS = "-c --continue -r --resume --session-id --fork-session --from-pr --teleport"
_STUB_BYTES = 16_000
_YOLO = "--dangerously-skip-permissions"
# An editor has an entry point of its own, or that of the TypeScript SDK.
SCRIPT_ENTRY_POINTS = ("sdk-cli", "sdk-py", "claude-code-github-action")

# With one of these inherited, Claude Code takes itself for a child session and saves no transcript.
_INHERITED = ("CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID", "CLAUDE_PID")


class Claude(Profile):
    name = "claude"
    title = "Claude Code"
    hook_bytes = base.ONE_HOOK_BYTES
    variables = (
        "CLAUDE_CONFIG_DIR",
        "ANTHROPIC_*",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "CLAUDE_CODE_DISABLE_*",
        "CLAUDE_CODE_USE_*",
    )

    def intent(self, args: Sequence[str]) -> Intent:
        given = arguments.scan(args, _VALUED)
        headless = given.has("-p --print")
        utility = given.word(0) in _UTILITIES.split() and not headless and not given.has("-r --resume -w --worktree")
        managed = not utility and not given.has(_UNMANAGED)
        return Intent(managed, given.has(_SELECTORS), headless, worktree=_worktree(args))

    def is_script(self, caller: base.Caller) -> bool:
        """Does a script drive it? The entry point is inherited, so it counts only where nothing else tells.

        A TUI is a person's. What an editor's agent starts has the editor's entry point, but streams no input.
        """
        if super().is_script(caller):
            if arguments.scan(caller.args or (), _VALUED).value("--input-format") != "stream-json":
                return True
        elif caller.on_terminal:
            return False
        return os.environ.get("CLAUDE_CODE_ENTRYPOINT") in SCRIPT_ENTRY_POINTS

    def with_prompt(self, args: Sequence[str], prompt: str) -> list[str]:
        return [*args, "-p", "--", prompt]

    def plan(self, launch: Launch) -> Plan:
        plugin = os.path.join(launch.folder, "plugin")
        for name in (".claude-plugin", "hooks"):
            os.makedirs(f"{plugin}/{name}")  # Quicker than the durable way in which `files` would make them.
        hooks = [{"type": "command", "command": shlex.join(hook)} for hook in launch.hooks]
        files.write_json(f"{plugin}/.claude-plugin/plugin.json", {"name": "aimem"}, durable=False)
        at_prompt = [{"type": "command", "command": launch.prompt_line}]
        events = {"SessionStart": [{"hooks": hooks}], "UserPromptSubmit": [{"hooks": at_prompt}]}
        files.write_json(f"{plugin}/hooks/hooks.json", {"hooks": events}, durable=False)
        given = arguments.scan(launch.args, _VALUED + " -r --resume")
        if launch.resume:
            session = launch.resume.session
            selector = ["--resume", session]
        elif given.has(_SELECTORS):
            named = given.value("--session-id") or ("" if given.has("--fork-session") else given.value("-r --resume"))
            session = named if re.fullmatch(r"[0-9a-f-]{36}", named) else ""
            selector = []
            session = session if given.has("--session-id") or (session and self.locate(session, "")) else ""
        else:
            session = base.new_uuid()
            selector = ["--session-id", session]
        # The agent view moves a session to a background daemon, which fires our hook for other sessions too.
        env = {**dict.fromkeys(_INHERITED), "CLAUDE_CODE_DISABLE_AGENT_VIEW": "1"}
        args = launch.args if given.has("-p --print") else claude_usage.tap_status_line(launch, given, home())
        servers = f"{launch.folder}/mcp.json"
        files.write_json(servers, {"mcpServers": {"aimem": launch.mcp_server}}, durable=False)
        allowed = ",".join(f"mcp__aimem__{tool}" for tool in launch.approved_tools)
        # Without the equals sign these two would swallow a prompt that follows them.
        own = [f"--mcp-config={servers}", f"--allowedTools={allowed}", "--plugin-dir", plugin]
        return Plan([*own, *selector, *([_YOLO] if launch.yolo else []), *args], env, session)

    def agent(self) -> "Agent":
        from aimem.harness_profiles.agent import Agent, Hooks, Mcp

        settings = f"{home()}/settings.json"
        state = os.environ.get("CLAUDE_CONFIG_DIR") or "~"
        allow = (settings, ("permissions", "allow"), "mcp__aimem__{}")
        mcp = Mcp(f"{state}/.claude.json", entry={"type": "stdio"}, allow=allow)
        hooks = Hooks(settings, "SessionStart UserPromptSubmit PostToolUse PreCompact Stop SessionEnd")
        return Agent(self.name, self.title, ("claude", f"{home()}/projects"), mcp, hooks, f"{home()}/skills")

    def as_model(self, task: str, model: str, folder: str) -> Plan | None:
        own = ["-p", "--tools=", "--strict-mcp-config", "--safe-mode", "--no-session-persistence"]
        own.append(f"--system-prompt={task}")
        return Plan([*own, *([f"--model={model}"] if model else [])], dict.fromkeys(_INHERITED))

    def probe(self, process: base.Process) -> Source | None:
        session = string(files.read_json(os.path.join(home(), "sessions", f"{process.pid}.json")).get("sessionId"))
        return self.locate(session, "") if session else None

    def discover(self, cwd: str | None) -> Iterator[Source | Unreadable]:
        """List every transcript, since a folder's name is only a lossy hint of its project."""
        for path in jsonl.walk(os.path.join(home(), "projects"), 1):
            yield path if isinstance(path, Unreadable) else _source(path)

    def discover_changed(self, cwd: str | None, times: Mapping[str, float]) -> Iterator[Source | Unreadable]:
        listed = [f"{home()}/projects"]
        for folder in listed:
            try:
                yield from map(_source, jsonl.changed(folder, times))
                listed += [entry.path for entry in jsonl.listing(folder) if entry.is_dir()] if len(listed) == 1 else []
            except Unreadable as fault:
                yield fault

    def describe(self, source: Source) -> Source | None:
        from aimem.harness_profiles.claude_transcript import BOOKKEEPING  # Not needed to launch.

        kinds, came_from = set(), ""
        for record in jsonl.head(source.paths[0], 200):
            if (cwd := string(record.get("cwd"))) and record.get("isSidechain") is not True:
                return _with_subagents(source)._replace(cwd=cwd, came_from=came_from)
            came_from = string(mapping(record.get("worktreeSession")).get("originalCwd")) or came_from
            kinds.add("system" if record.get("isSidechain") is True else string(record.get("type")))
        if kinds <= {*BOOKKEEPING, "queue-operation"} and (kinds or not os.path.getsize(source.paths[0])):
            return None
        raise Unreadable(source.paths[0], "no record names its folder")

    def locate(self, session: str, hint: str) -> Source | None:
        """Find its transcript. One that has moved may leave a stub of its name behind, with no message in it."""
        name = f"{session}.jsonl"
        if os.path.basename(hint) == name and os.path.isfile(hint) and self._is_no_stub(_source(hint)):
            return _with_subagents(_source(hint))
        paths = (os.path.join(entry.path, name) for entry in jsonl.listing(os.path.join(home(), "projects")))
        found = sorted(map(_source, filter(os.path.isfile, paths)), key=lambda source: -source.updated)
        return _with_subagents(next(filter(self._is_no_stub, found), found[0])) if found else None

    def _is_no_stub(self, source: Source) -> bool:
        return os.path.getsize(source.paths[0]) > _STUB_BYTES or self.resumable(source)

    def whereabouts(self, source: Source) -> str:
        records = jsonl.newest_first(source.paths[0], b'"cwd"', 1 << 20)
        return next((string(one["cwd"]) for one in records if "cwd" in one and not one.get("isSidechain")), "")

    def resumable(self, source: Source) -> bool:
        """Does it hold a message? A file with bookkeeping alone is no conversation to Claude Code."""
        return any(record.get("type") in ("user", "assistant") for record in jsonl.head(source.paths[0], 500))

    def read(self, source: Source, position: Json, *, final: bool) -> Reading:
        from aimem.harness_profiles import scripted
        from aimem.harness_profiles.claude_transcript import decode

        def initial(name: str) -> Json:
            return {} if name == os.path.basename(source.paths[0]) else {"subagent": True}

        found = jsonl.read(source, position, partial(decode, source.paths[0]), final=final, initial=initial)
        return scripted.mark(source, position, found)

    def has_carried_over(self, plan: Event) -> bool:
        """The plan was never answered, and every other way out of its dialog is an answer."""
        return True

    def usage(self, source: Source, folder: str) -> Usage:
        return claude_usage.read(source, folder)

    def jail_prelude(self) -> str:
        """It misbehaves where it cannot write `.claude.json`, which names MCP servers. So it gets a throwaway copy."""
        own, copy = shlex.quote(f"{folders.home()}/.claude.json"), shlex.quote(f"{home()}/.claude.json")
        moved = f"[ ! -w {own} ] && cp {own} {copy} 2>/dev/null && export CLAUDE_CONFIG_DIR={shlex.quote(home())}"
        return "" if os.environ.get("CLAUDE_CONFIG_DIR") else moved

    def jail_state(self) -> "State":
        from aimem.harness_profiles import jail_state

        kept = "projects/ plans/ tasks/ todos/ file-history/ history.jsonl .credentials.json"
        fixed = "settings*.json keybindings.json .claude.json agents commands hooks output-styles plugins rules"
        beside = jail_state.parted(folders.home(), "", "" if os.environ.get("CLAUDE_CONFIG_DIR") else ".claude.json")
        return jail_state.parted(home(), kept, f"{fixed} scripts skills {jail_state.SCRIPTS}") | beside


def home() -> str:
    return os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(folders.home(), ".claude"))


def _worktree(args: Sequence[str]) -> str | None:
    """See `Intent.worktree`."""
    given = arguments.scan(args, _VALUED, "-w --worktree")
    name = given.value("-w --worktree")
    return name and f".claude/worktrees/{name.replace('/', '+')}" if given.has("-w --worktree") else None


def _source(path: str) -> Source:
    return Source("claude", path.rpartition("/")[2].removesuffix(".jsonl"), (path,), files.modified(path))


def _with_subagents(source: Source) -> Source:
    """Add the files of the subagents that have not finished. One that has is read with its report."""
    folder = subagents_folder(source.paths[0])
    notes = (f"{folder}/{name}" for name in folders.names(folder) if name.endswith(".meta.json"))
    working = (note.removesuffix("meta.json") + "jsonl" for note in notes if not files.read_json(note).get("finished"))
    return source._replace(paths=(source.paths[0], *filter(os.path.isfile, working)))


def subagents_folder(transcript: str) -> str:
    return f"{transcript.removesuffix('.jsonl')}/subagents"


PROFILE = Claude()
