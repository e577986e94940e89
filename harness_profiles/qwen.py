"""Qwen Code: one JSONL chat a session, wired by a temporary file of system defaults."""

import os
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from aimem.errors import AimemError
from aimem.events import Json
from aimem.harness_profiles import arguments, base, jsonl, scripted
from aimem.harness_profiles.base import Caller, Intent, Launch, Plan, Profile, Reading, Source, Unreadable, Usage
from aimem.shapes import mapping, sequence, string
from aimem.system import files, folders

if TYPE_CHECKING:
    from aimem.harness_profiles.agent import Agent
    from aimem.harness_profiles.jail_state import State
_VALUED = (
    "-m --model --fallback-model -p --prompt -i --prompt-interactive --system-prompt --append-system-prompt --proxy "
    "--output-style --sandbox-image --approval-mode --channel --allowed-mcp-server-names --mcp-config --allowed-tools "
    "-e --extensions --include-directories --add-dir --openai-logging-dir --openai-api-key --openai-base-url "
    "--input-format -o --output-format --json-fd --json-file --json-schema --input-file --session-id --auth-type "
    "--max-session-turns --max-wall-time --max-tool-calls --max-subagent-depth --core-tools --exclude-tools "
    "--disabled-slash-commands --telemetry-target --telemetry-otlp-endpoint --telemetry-outfile"
)
_OPTIONAL = "-r --resume --worktree"
_UTILITIES = "auth board channel extensions hooks mcp review sandbox serve sessions update"
_UNMANAGED = "-h --help -v --version -l --list-extensions --acp --experimental-acp --no-chat-recording"
_SELECTORS = "-c --continue -r --resume --session-id --fork-session"
_DEFAULTS = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"


class Qwen(Profile):
    name = "qwen"
    title = "Qwen Code"
    needs_terminal = True
    variables = ("QWEN_HOME", "QWEN_RUNTIME_DIR", "OPENAI_*", "DASHSCOPE_API_KEY", "BAILIAN_CODING_PLAN_API_KEY")

    def intent(self, args: Sequence[str]) -> Intent:
        given = arguments.scan(args, _VALUED, _OPTIONAL)
        unmanaged = given.word(0) in _UTILITIES.split() or given.has(_UNMANAGED)
        headless = given.has("-p --prompt") or (bool(given.words) and not given.has("-i --prompt-interactive"))
        name = given.value("--worktree")
        worktree = f".qwen/worktrees/{name}" if name[:1].isalnum() and "/" not in name else ""  # Or a pull request's.
        return Intent(not unmanaged, given.has(_SELECTORS), headless, "", worktree if given.has("--worktree") else None)

    def is_script(self, caller: Caller) -> bool:
        """Does a script drive it? An editor streams its input."""
        is_streamed = arguments.scan(caller.args or (), _VALUED).value("--input-format") == "stream-json"
        return not is_streamed and super().is_script(caller)

    def with_prompt(self, args: Sequence[str], prompt: str) -> list[str]:
        return [f"--prompt={prompt}", *args]

    def plan(self, launch: Launch) -> Plan:
        given = arguments.scan(launch.args, _VALUED, _OPTIONAL)
        plan = base.resumed_in_its_folder(self, launch, "--resume", "" if given.has(_SELECTORS) else "--session-id")
        files.write_json(servers := f"{launch.folder}/mcp.json", _servers(launch, given), durable=False)
        own = [f"--allowed-tools=mcp__aimem__{tool}" for tool in launch.approved_tools]
        own += ["--yolo"] * (launch.yolo and not given.has("-y --approval-mode"))
        args = [*own, f"--mcp-config={servers}", *plan.args, *arguments.without(launch.args, "--mcp-config")]
        return plan._replace(args=args, env={_DEFAULTS: _write_defaults(launch), "QWEN_CODE": None})

    def agent(self) -> "Agent":
        from aimem.harness_profiles.agent import Agent, Hooks, Mcp

        settings = f"{_home()}/settings.json"
        events = "SessionStart UserPromptSubmit PostToolUse Stop SessionEnd"
        hooks = Hooks(settings, events, handler={"type": "command", "timeout": 10_000})
        skills = f"{_home()}/skills"
        return Agent(self.name, self.title, ("qwen", _home()), Mcp(settings), hooks, skills, told_at="prompt")

    def discover(self, cwd: str | None) -> Iterator[Source | Unreadable]:
        try:
            projects = jsonl.listing(f"{_store()}/projects")
        except Unreadable as fault:
            yield fault
            return
        for project in projects:
            for path in jsonl.walk(f"{project.path}/chats", 1):  # One folder down are the archived ones.
                if isinstance(path, Unreadable) or os.path.basename(path).count(".") == 1:
                    yield path if isinstance(path, Unreadable) else _source(path)

    def describe(self, source: Source) -> Source | None:
        records = list(jsonl.head(source.paths[0], 20))
        if cwd := next(filter(None, (string(record.get("cwd")) for record in records)), ""):
            return source._replace(cwd=cwd)
        if os.path.getsize(source.paths[0]):
            raise Unreadable(source.paths[0], "no record names its folder")
        return None

    def locate(self, session: str, hint: str) -> Source | None:
        if os.path.basename(hint) == f"{session}.jsonl" and os.path.isfile(hint):
            return _source(hint)
        chats = (f"{project.path}/chats" for project in jsonl.listing(f"{_store()}/projects"))
        paths = (f"{folder}{below}/{session}.jsonl" for folder in chats for below in ("", "/archive"))
        return next(map(_source, filter(os.path.isfile, paths)), None)

    def whereabouts(self, source: Source) -> str:
        return string(next(jsonl.newest_first(source.paths[0], b'"cwd"', 1 << 20), {}).get("cwd"))

    def resumable(self, source: Source) -> bool:
        is_archived = source.paths[0].endswith(f"/archive/{source.session}.jsonl")
        return not is_archived and any(record.get("type") == "user" for record in jsonl.head(source.paths[0], 500))

    def read(self, source: Source, position: Json, *, final: bool) -> Reading:
        from aimem.harness_profiles.qwen_chat import decode

        subagents = f"{source.paths[0].rpartition('/chats/')[0]}/subagents/{source.session}"
        found = jsonl.read(source, position, partial(decode, subagents), final=final)
        return scripted.mark(source, position, base.since_reading(2, found))

    def usage(self, source: Source, folder: str) -> Usage:
        from aimem.harness_profiles.qwen_chat import usage

        return usage(source.paths[0])

    def jail_state(self) -> "State":
        from aimem.harness_profiles import jail_state

        kept = "projects/ tmp/ plans/ todos/ oauth_creds.json"
        fixed = "settings.json trustedFolders.json .env agents commands extensions hooks rules skills updates"
        return jail_state.parted(_home(), kept, f"{fixed} {jail_state.SCRIPTS}") | jail_state.whole(
            _store() if _store() != _home() else ""
        )


def _home() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("QWEN_HOME") or f"{folders.home()}/.qwen"))


def _store() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("QWEN_RUNTIME_DIR") or _home()))


def _source(path: str) -> Source:
    return Source("qwen", os.path.basename(path).removesuffix(".jsonl"), (path,), files.modified(path))


def _servers(launch: Launch, given: arguments.Arguments) -> Json:
    """Our MCP server, and those of the user's own `--mcp-config`, since that flag can be given only once."""
    theirs = given.value("--mcp-config") or "{}"
    config = files.parse_object(theirs) if theirs.lstrip().startswith("{") else _settings(theirs, required=True)
    if config is None:
        raise AimemError("the value of --mcp-config is not a JSON object.\nMend it, or name a file.")
    return {"mcpServers": {**mapping(config.get("mcpServers", config)), "aimem": launch.mcp_server}}


def _settings(path: str, *, required: bool = False) -> Json:
    if not required and not os.path.exists(path):
        return {}
    from aimem.system import jsonc

    try:
        with open(path, "rb") as file:
            return mapping(jsonc.parse(files.decode(file.read(), path)).value)
    except ValueError:
        raise AimemError(f"{path} is not valid JSON, so aimem cannot add to it.\nMend that file.") from None


def _write_defaults(launch: Launch) -> str:
    """Write the machine's own system defaults with our hooks added, and return the path.

    The agent's commands inherit the variable that names it. They have QWEN_CODE set, so a Qwen among them is left out.
    """
    usual = "/Library/Application Support/QwenCode" if sys.platform == "darwin" else "/etc/qwen-code"
    system = os.path.dirname(os.environ.get("QWEN_CODE_SYSTEM_SETTINGS_PATH") or f"{usual}/")
    chosen = os.environ.get(_DEFAULTS, "")
    defaults = _settings(chosen if chosen and "/aimem-run-" not in chosen else f"{system}/system-defaults.json")
    hooks = mapping(defaults.get("hooks"))
    for event, line in zip(("SessionStart", "UserPromptSubmit"), launch.deferred_lines(), strict=True):
        handler = {
            "name": "aimem",
            "type": "command",
            "command": f'test -n "$QWEN_CODE" && exec cat >/dev/null; {line}',
        }
        hooks[event] = [*sequence(hooks.get(event)), {"hooks": [handler]}]
    files.write_json(path := f"{launch.folder}/system-defaults.json", {**defaults, "hooks": hooks}, durable=False)
    return path


PROFILE = Qwen()
