"""Gemini CLI: one JSONL log of changes a session, wired by a temporary extension."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from aimem import clock
from aimem.events import Json
from aimem.harness_profiles import arguments, base, javascript, jsonl, scripted
from aimem.harness_profiles.base import Intent, Launch, Plan, Profile, Reading, Source, Unreadable, Usage
from aimem.harness_profiles.gemini_chat import decode, typed_text
from aimem.shapes import mapping, sequence, string, total
from aimem.system import files, folders

if TYPE_CHECKING:
    from aimem.harness_profiles.agent import Agent
    from aimem.harness_profiles.jail_state import State
_VALUED = (
    "-m --model -p --prompt -i --prompt-interactive --approval-mode --policy --admin-policy --allowed-tools "
    "--allowed-mcp-server-names -e --extensions --session-file --session-id --include-directories -o --output-format"
)
_UTILITIES = "mcp extensions extension skills skill hooks hook gemma models"
_UNMANAGED = (
    "-h --help -v --version -l --list-extensions --list-models --list-sessions --delete-session --acp "
    "--experimental-acp"
)
_SELECTORS = "-r --resume --session-id --session-file"
_EXTENSION = "aimem-run"

# No flag names an extension or a settings file, and a moved home would lose the settings and logins saved in it.
# So this process alone sees one more entry in its extensions folder, to which all the usual restrictions apply.
_PRELOAD = """\
const fs = require("node:fs"), path = require("node:path");
const { existsSync } = fs, { readdir } = fs.promises;
fs.existsSync = (name) => name === FOLDER || existsSync(name);
fs.promises.readdir = async (name, ...options) =>
  name !== FOLDER || options.length
    ? readdir(name, ...options)
    : [...(existsSync(name) ? await readdir(name) : []), path.relative(name, __dirname)];
// Past the wrapper that starts the real program: the agent's own commands must not inherit this.
if (process.env.GEMINI_CLI_NO_RELAUNCH) restoreOptions();
"""


class Gemini(Profile):
    name = "gemini"
    title = "Gemini CLI"
    needs_terminal = True
    variables = (
        "GEMINI_CLI_HOME",
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
        "GOOGLE_GEMINI_BASE_URL",
        "GOOGLE_CLOUD_PROJECT",
        "GOOGLE_CLOUD_LOCATION",
    )

    def intent(self, args: Sequence[str]) -> Intent:
        given = arguments.scan(args, _VALUED)
        unmanaged = given.word(0) in _UTILITIES.split() or given.has(_UNMANAGED)
        return Intent(not unmanaged, given.has(_SELECTORS), given.has("-p --prompt"), worktree=_own_worktree(args))

    def with_prompt(self, args: Sequence[str], prompt: str) -> list[str]:
        return [f"--prompt={prompt}", *args]

    def plan(self, launch: Launch) -> Plan:
        given = arguments.scan(launch.args, _VALUED)
        plan = base.resumed_in_its_folder(self, launch, "--resume", "" if given.has(_SELECTORS) else "--session-id")
        own = [*_approvals(launch, given), *plan.args]
        if launch.yolo and not given.has("-y --approval-mode"):
            own.append("--yolo")
        chosen = given.values("-e --extensions")
        if chosen and chosen != ["none"]:
            own.append(f"--extensions={_EXTENSION}")
        return plan._replace(args=[*own, *launch.args], env={"NODE_OPTIONS": _write_extension(launch)})

    def agent(self) -> "Agent":
        """How it is wired. It is told with the first prompt; see `_write_extension`."""
        from aimem.harness_profiles.agent import SHARED_SKILLS, Agent, Hooks, Mcp

        settings = f"{_home()}/settings.json"
        events = "SessionStart BeforeAgent AfterTool AfterAgent SessionEnd"
        hooks = Hooks(settings, events, handler={"name": "aimem", "type": "command", "timeout": 10_000})
        return Agent(self.name, self.title, ("gemini", settings), Mcp(settings), hooks, SHARED_SKILLS, told_at="prompt")

    def discover(self, cwd: str | None) -> Iterator[Source | Unreadable]:
        return _sessions("")

    def describe(self, source: Source) -> Source | None:
        if not source.cwd:
            raise Unreadable(source.paths[0], "no .project_root file names its folder")
        return source

    def locate(self, session: str, hint: str) -> Source | None:
        return next((s for s in _sessions(session[:8]) if isinstance(s, Source) and s.session == session), None)

    def resumable(self, source: Source) -> bool:
        """Has it a turn left? Gemini CLI does not find a session whose every turn was rolled back."""
        kept: dict[str, bool] = {}
        for record in jsonl.head(source.paths[-1], 2000):
            while (target := string(record.get("$rewindTo"))) and target in kept:
                kept.popitem()
            kept.setdefault(string(record.get("id")), record.get("type") == "gemini" or bool(typed_text(record)))
            for removed in sequence(mapping(record.get("$patch")).get("removeIds")):
                kept.pop(string(removed), None)
        return any(kept.values()) and os.path.isdir(source.cwd)

    def read(self, source: Source, position: Json, *, final: bool) -> Reading:
        return scripted.mark(source, position, jsonl.read(source, position, decode, final=final))

    def usage(self, source: Source, folder: str) -> Usage:
        """Read usage. Cached tokens are part of the input, and thoughts do not stay in the context."""
        summaries = jsonl.newest_first(source.paths[-1], b"<state_snapshot>")
        compacted = next((string(one.get("timestamp")) for one in summaries if one.get("type") == "user"), "")
        for record in jsonl.newest_first(source.paths[-1], b'"tokens"'):
            if record.get("type") == "gemini" and record.get("model") and (used := mapping(record.get("tokens"))):
                is_outdated = compacted > string(record.get("timestamp"))
                tokens = None if is_outdated else total(used.get("input"), used.get("output"))
                answered = clock.moment(record.get("timestamp"))
                return Usage(string(record.get("model")) or None, tokens, answered_at=answered)
        return Usage()

    def jail_state(self) -> "State":
        from aimem.harness_profiles import jail_state

        fixed = "settings.json trustedFolders.json .env agents commands extensions hooks policies skills"
        return jail_state.parted(
            _home(), "tmp/ history/ oauth_creds.json google_accounts.json", f"{fixed} {jail_state.SCRIPTS}"
        )


def _home() -> str:
    return os.path.normpath(os.path.join(os.environ.get("GEMINI_CLI_HOME") or folders.home(), ".gemini"))


def _own_worktree(args: Sequence[str]) -> str | None:
    given = arguments.scan(args, _VALUED, "-w --worktree")
    name = given.value("-w --worktree")
    return name and f".gemini/worktrees/{name}" if given.has("-w --worktree") else None


def _write_extension(launch: Launch) -> str:
    """Write the extension, and return the NODE_OPTIONS that load it.

    On a resume Gemini CLI drops what a SessionStart hook added, and a headless prompt along with it. So the text waits
    in a file, and follows each prompt until one is answered: a failed turn is rolled back.
    """
    folder = os.path.join(launch.folder, _EXTENSION)
    at_start, at_prompt = launch.deferred_lines(once=False)
    answered = f"grep -qF '\"[no response text]\"' || : >{launch.told_file}"
    commands = {"SessionStart": at_start, "BeforeAgent": at_prompt, "AfterAgent": answered}
    hooks = {
        event: [{"hooks": [{"name": "aimem", "type": "command", "command": command}]}]
        for event, command in commands.items()
    }
    manifest = {"name": _EXTENSION, "version": "1.0.0", "mcpServers": {"aimem": launch.mcp_server}}
    files.write_json(f"{folder}/hooks/hooks.json", {"hooks": hooks}, durable=False)
    files.write_json(f"{folder}/gemini-extension.json", manifest, durable=False)
    return javascript.preloading(folder, f"const FOLDER = {json.dumps(f'{_home()}/extensions')};\n{_PRELOAD}")


def _approvals(launch: Launch, given: arguments.Arguments) -> list[str]:
    """The flags that approve our tools. `--policy` replaces the user's policies, so theirs are named again."""
    system = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
    places = [os.path.dirname(system)] if system else ["/etc/gemini-cli", "/Library/Application Support/GeminiCli"]
    places += [_home(), *(f"{cwd}/.gemini" for cwd in (launch.cwd, launch.resume and launch.resume.cwd) if cwd)]
    settings = [f"{place}/{name}.json" for place in places for name in ("settings", "system-defaults")]
    settings += filter(None, (system, os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")))
    if "," in launch.folder + _home() or any("policyPaths" in files.read_text(path) for path in settings):
        return []
    rule = '[[rule]]\nmcpName = "aimem"\ntoolName = {}\ndecision = "allow"\npriority = 0\n'
    policy = f"{launch.folder}/policy.toml"
    files.replace(policy, rule.format(json.dumps(list(launch.approved_tools))).encode(), durable=False)
    return [f"--policy={policy}", *([] if given.has("--policy") else [f"--policy={_home()}/policies"])]


def _sessions(short_id: str) -> Iterator[Source | Unreadable]:
    """Group chat files by session. A name holds only the start of the id, and a subagent's are further down."""
    try:
        projects = jsonl.listing(f"{_home()}/tmp")
    except Unreadable as fault:
        yield fault
        return
    for project in projects:
        found: dict[str, list[str]] = {}
        for path in jsonl.walk(f"{project.path}/chats", 0):
            try:
                if isinstance(path, Unreadable):
                    yield path
                elif path.endswith(f"{short_id}.jsonl") and (session := _session_in(path)):
                    found.setdefault(session, []).append(path)
            except Unreadable as fault:
                yield fault
        cwd = files.read_text(f"{project.path}/.project_root").strip() if found else ""
        for session, paths in found.items():
            yield Source("gemini", session, tuple(sorted(paths)), max(map(files.modified, paths)), cwd)


def _session_in(path: str) -> str:
    header = next(jsonl.head(path, 1), {})
    if not header.get("sessionId") and files.read_bytes(path).count(b"\n"):
        raise Unreadable(path, "it has no session header")
    return "" if header.get("kind") == "subagent" else string(header.get("sessionId"))


PROFILE = Gemini()
