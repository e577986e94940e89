"""Kimi Code: a folder for each session, with a JSONL log for each agent. It is wired by a temporary plugin."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from aimem.events import Json
from aimem.harness_profiles import arguments, base, javascript, jsonl, scripted
from aimem.harness_profiles.base import Intent, Launch, Plan, Profile, Reading, Source, Unreadable, Usage
from aimem.shapes import string
from aimem.system import files, folders

if TYPE_CHECKING:
    from aimem.harness_profiles.agent import Agent
    from aimem.harness_profiles.jail_state import State
_VALUED = "-m --model -p --prompt --output-format --skills-dir --agent --agent-file --add-dir"
_OPTIONAL = "-S --session -r --resume"
_SELECTORS = f"{_OPTIONAL} -c -C --continue"
_LOG = "agents/main/wire.jsonl"
_SAVES_YOLO = "Kimi Code saves --yolo in the session. If you resume that yourself, as with -c, it is still on."
_STAYS_LOOSE = (
    "Kimi Code would resume its session in a mode that asks less than your settings do, and no flag undoes that. "
    "Starting a fresh one, told the whole story."
)

# No flag names a plugin or a settings file, and a moved home would lose the logins that are renewed in it.
# So this process alone sees one more entry in its list of plugins, and never writes that entry back.
_PRELOAD = """\
const { promises } = require("node:fs"), { readFile, writeFile } = promises;
const ours = { id: "aimem-run", root: __dirname, source: "local-path", enabled: true, installedAt: new Date() };
const others = (list) => list.plugins.filter((one) => one.id !== ours.id);
promises.readFile = async (name, ...options) => {
  if (name !== LIST) return readFile(name, ...options);
  restoreOptions(); // This is the real program, and the agent's own commands must not inherit the script.
  const absent = (error) => (error.code === "ENOENT" ? '{"version": 1, "plugins": []}' : Promise.reject(error));
  const list = JSON.parse(await readFile(name, "utf8").catch(absent));
  return JSON.stringify({ ...list, plugins: [...others(list), ours] });
};
promises.writeFile = (name, data, ...options) => {
  const list = name === `${LIST}.tmp` && JSON.parse(data);
  return writeFile(name, list ? JSON.stringify({ ...list, plugins: others(list) }, null, 2) : data, ...options);
};
require("node:module").syncBuiltinESMExports();
"""


class Kimi(Profile):
    name = "kimi"
    title = "Kimi Code"
    variables = ("KIMI_CODE_HOME", "KIMI_API_KEY", "KIMI_BASE_URL", "KIMI_MODEL_*", "KIMI_DISABLE_*", "KIMI_CODE_NO_*")

    def intent(self, args: Sequence[str]) -> Intent:
        given = arguments.scan(args, _VALUED, _OPTIONAL)
        unmanaged = bool(given.words) or given.has("-h --help -V --version")  # It takes no prompt as a word.
        return Intent(not unmanaged, given.has(_SELECTORS), given.has("-p --prompt"))

    def with_prompt(self, args: Sequence[str], prompt: str) -> list[str]:
        return [f"--prompt={prompt}", *args]

    def plan(self, launch: Launch) -> Plan:
        given = arguments.scan(launch.args, _VALUED, _OPTIONAL)
        has_mode = given.has("-p --prompt -y --auto")  # A headless turn never asks, and refuses the flags.
        own, remarks = (["--auto"], [_SAVES_YOLO]) if launch.yolo and not has_mode else ([], [])
        if launch.resume and given.has("--agent --agent-file"):  # An agent is chosen only for a new session.
            launch = launch._replace(resume=None)
        if launch.resume and not (own or has_mode) and _is_looser(launch.resume):
            launch, remarks = launch._replace(resume=None), [_STAYS_LOOSE]
        plan = base.resumed_in_its_folder(self, launch, "--session", "")
        env: dict[str, str | None] = {"NODE_OPTIONS": _write_plugin(launch)}
        return plan._replace(args=[*own, *plan.args, *launch.args], env=env, remarks=[*plan.remarks, *remarks])

    def agent(self) -> "Agent":
        from aimem.harness_profiles.agent import SHARED_SKILLS, Agent, Hooks, Mcp

        events = "SessionStart UserPromptSubmit PostToolUse Stop SessionEnd"
        hooks, mcp = Hooks(f"{_home()}/config.toml", events, handler={"timeout": 10}), Mcp(f"{_home()}/mcp.json")
        return Agent(self.name, self.title, (_home(),), mcp, hooks, SHARED_SKILLS, (), "message", "prompt")

    def discover(self, cwd: str | None) -> Iterator[Source | Unreadable]:
        try:
            for workspace in jsonl.listing(f"{_home()}/sessions"):
                sessions = [] if workspace.name.startswith(".") else jsonl.listing(workspace.path)
                yield from filter(None, (_source(session.path) for session in sessions))
        except Unreadable as fault:
            yield fault

    def describe(self, source: Source) -> Source | None:
        state = _state(source)
        if not (cwd := string(state.get("cwd") or state.get("workDir"))):
            raise Unreadable(source.paths[0], "no state.json names its folder")
        return source._replace(cwd=cwd)

    def locate(self, session: str, hint: str) -> Source | None:
        if hint.endswith(f"/{session}/{_LOG}") and (found := _source(hint.removesuffix(f"/{_LOG}"))):
            return found
        places = (f"{workspace.path}/{session}" for workspace in jsonl.listing(f"{_home()}/sessions"))
        return next(filter(None, map(_source, places)), None)

    def read(self, source: Source, position: Json, *, final: bool) -> Reading:
        from aimem.harness_profiles.kimi_wire import decode

        agents = source.paths[0].removesuffix("/main/wire.jsonl")
        found, state = jsonl.read(source, position, partial(decode, agents), final=final), _state(source)
        is_named = state.get("isCustomTitle") or state.get("titleKind") == "generated"  # Or it is the first prompt.
        found = base.titled(found, position, source, string(state.get("title")) if is_named else "")
        return scripted.mark(source, position, base.since_reading(2, found))

    def usage(self, source: Source, folder: str) -> Usage:
        from aimem.harness_profiles.kimi_wire import usage

        return usage(source.paths[0])

    def jail_state(self) -> "State":
        from aimem.harness_profiles import jail_state

        fixed = "*.toml mcp.json device_id agents bin hooks plugins skills"
        return jail_state.parted(_home(), "sessions/ credentials/ session_index.jsonl", f"{fixed} {jail_state.SCRIPTS}")


def _home() -> str:
    return os.path.normpath(os.environ.get("KIMI_CODE_HOME") or f"{folders.home()}/.kimi-code")


def _source(folder: str) -> Source | None:
    path = f"{folder}/{_LOG}"
    return Source("kimi", os.path.basename(folder), (path,), files.modified(path)) if os.path.isfile(path) else None


def _state(source: Source) -> Json:
    return files.read_json(source.paths[0].removesuffix(_LOG) + "state.json")


def _is_looser(source: Source) -> bool:
    """Would a resume ask less than a new session? `--auto` and a headless turn are saved in the session for good."""
    from aimem.system.settings_files import read_toml

    modes = ["manual", "yolo", "auto"]
    changes = jsonl.newest_first(source.paths[0], b'"permission.set_mode"', os.path.getsize(source.paths[0]))
    last = next((record.get("mode") for record in changes if record.get("type") == "permission.set_mode"), "manual")
    usual = "manual" if last == "manual" else read_toml(f"{_home()}/config.toml").get("default_permission_mode")
    return last not in modes[: modes.index(usual) + 1 if usual in modes else 1]


def _write_plugin(launch: Launch) -> str:
    """Write the plugin, and return the NODE_OPTIONS that load it."""
    at_start, at_prompt = launch.deferred_lines()
    lines = {"SessionStart": at_start, "UserPromptSubmit": at_prompt, "PostCompact": launch.deferred_compaction()}
    manifest = {
        "name": "aimem-run",
        "hooks": [{"event": event, "command": line} for event, line in lines.items()],
        "mcpServers": {"aimem": {"command": "sh", "args": ["-c", 'exec "$@"', "sh", *launch.mcp]}},  # It takes no path.
    }
    files.write_json(f"{launch.folder}/plugin/kimi.plugin.json", manifest, durable=False)
    constant = f"const LIST = {json.dumps(f'{_home()}/plugins/installed.json')};\n"
    return javascript.preloading(f"{launch.folder}/plugin", constant + _PRELOAD)


PROFILE = Kimi()
