"""OpenCode: one SQLite database for all projects, wired by a plugin named in an environment variable."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from aimem.errors import AimemError
from aimem.events import Draft, Json
from aimem.harness_profiles import arguments, jail_state, javascript, scripted
from aimem.harness_profiles.base import Intent, Launch, Plan, Process, Profile, Reading, Source, Unreadable, Usage
from aimem.shapes import mapping, sequence
from aimem.store.checkout import same_path
from aimem.system import files, folders

if TYPE_CHECKING:
    from aimem.harness_profiles.agent import Agent
    from aimem.harness_profiles.jail_state import State
_VALUED = (
    "-m --model -s --session --agent --prompt --log-level --port --hostname --format -f --file --title --attach --dir "
    "--variant --command -p --password -u --username"
)
_UTILITIES = (
    "completion acp mcp debug providers auth agent upgrade uninstall serve web models stats export import github "
    "session plugin plug db attach"
)
_VARIABLE = "OPENCODE_CONFIG_CONTENT"
_UNBOUND = "with --pure, OpenCode does not say which session it is in. Take it in with `aimem run --adopt opencode`."

_PLUGIN = """\
export default async ({ client, directory }) => {
  const began = Date.now();
  let current, compacted;
  return {
    event: async ({ event }) => {
      if (event.type === "session.compacted" && event.properties.sessionID === current) compacted = true;
      if (event.type === "session.idle" && event.properties.sessionID === current)
        await report({ session_id: current, cwd: directory }, "Stop");
    },
    // Only what a command expands to is stored, and that is not the user's words.
    "command.execute.before": async (input, { parts }) => {
      const part = parts.find((it) => it.type === "text" && !it.synthetic);
      if (part) part.metadata = { ...part.metadata, aimem_typed: `/${input.command} ${input.arguments}`.trim() };
    },
    "chat.message": async ({ sessionID }, output) => {
      const tell = (text) => {
        if (!text || !output.parts.length) return;
        // Parts are ordered by id, and this one sorts first.
        const id = output.parts[0].id.slice(0, 16) + "0".repeat(14);
        output.parts.unshift({ id, sessionID, messageID: output.message.id, type: "text", text, synthetic: true });
      };
      if (sessionID === current && !compacted) return tell(await news({ session_id: sessionID, pid: process.pid }));
      const { data: session } = await client.session.get({ path: { id: sessionID } });
      if (session?.parentID) return;
      const source = sessionID === current ? "compact" : session?.time?.created >= began ? "startup" : "resume";
      [current, compacted] = [sessionID, false];
      // `opencode run --attach` is not this process, but it denies its new session the tools that ask the user.
      const denies = (name) => session?.permission?.some?.((it) => it.permission === name && it.action === "deny");
      const headless = source === "startup" && denies("question") && denies("plan_exit");
      // Shell tools inherit this plugin. The pid lets the hook turn a nested OpenCode away.
      tell(await ask({ session_id: sessionID, source, cwd: directory, pid: process.pid, headless }));
    },
  };
};
"""


class OpenCode(Profile):
    name = "opencode"
    title = "OpenCode"
    variables = ("OPENCODE_CONFIG", "OPENCODE_DB", "OPENCODE_DISABLE_*", _VARIABLE, *jail_state.PROVIDER_KEYS)

    def intent(self, args: Sequence[str]) -> Intent:
        given = arguments.scan(args, _VALUED)
        unmanaged = given.word(0) in _UTILITIES.split() or given.has("-h --help -v --version --attach")
        selects = given.has("-s --session -c --continue --fork") or given.word(0) == "pr"
        named = given.word(0) if given.word(0) not in ("run", "pr") else given.value("--dir")
        return Intent(not unmanaged, selects, given.word(0) == "run", named)

    def with_prompt(self, args: Sequence[str], prompt: str) -> list[str]:
        return [*([] if self.intent(args).headless else ["run"]), *args, "--", prompt]

    def plan(self, launch: Launch) -> Plan:
        given = arguments.scan(launch.args, _VALUED)
        plugin = os.path.join(launch.folder, "aimem-plugin.js")
        javascript.write_plugin(plugin, launch, _PLUGIN)
        config = _inherited_config()
        others = [entry for entry in sequence(config.get("plugin")) if "aimem-plugin.js" not in str(entry)]
        config["plugin"] = [*others, f"file://{plugin}"]
        config["mcp"] = {**mapping(config.get("mcp")), "aimem": {"type": "local", "command": list(launch.mcp)}}
        if given.has("--pure"):  # No plugins: the text goes in as an instruction file, which is never stored.
            config["instructions"] = [*sequence(config.get("instructions")), launch.context_file]
        own = ["--auto"] if launch.yolo and not given.has("--auto") else []
        if launch.resume:
            own += ["--session", launch.resume.session]
        split = given.words[0][0] + 1 if given.word(0) in ("run", "pr") else 0  # Flags before `run` are refused.
        args = [*launch.args[:split], *own, *launch.args[split:]]
        # A session resumed from any folder but its own hangs.
        cwd = launch.resume.cwd if launch.resume and os.path.isdir(launch.resume.cwd) else launch.cwd
        session = launch.resume.session if launch.resume else ""
        pure = given.has("--pure")
        prompt = launch.args[-1] if given.word(0) == "run" else ""
        memo = {"began": time.time(), "prompt": prompt} if pure and not session else {}
        return Plan(args, {_VARIABLE: json.dumps(config), "PWD": cwd}, session, cwd, memo=memo, reads_file=pure)

    def agent(self) -> "Agent":
        from aimem.harness_profiles.agent import SHARED_SKILLS, Agent, Mcp, Plugin

        folder = os.path.join(folders.xdg("XDG_CONFIG_HOME", ".config"), "opencode")
        config = next(filter(os.path.exists, [f"{folder}/opencode.jsonc"]), f"{folder}/opencode.json")
        mcp = Mcp(config, "mcp", {"type": "local"}, joined=True)
        plugin = Plugin(f"{folder}/plugins/aimem.js", _PLUGIN)
        return Agent(self.name, self.title, ("opencode", config), mcp, plugin, SHARED_SKILLS)

    def as_model(self, task: str, model: str, folder: str) -> Plan | None:
        config = {**_inherited_config(), "agent": {"aimem": {"prompt": task, "permission": {"*": "deny"}}}}
        args = ["run", "--pure", "--agent=aimem", "--title=aimem", *([f"--model={model}"] if model else [])]
        return Plan(args, {_VARIABLE: json.dumps(config), "OPENCODE_DB": f"{folder}/scratch.db"})

    def probe(self, process: Process) -> Source | str | None:
        """Find a headless turn's session by its prompt, if one new session has it. Only the plugin can tell a TUI's."""
        if not process.memo or not process.ended:
            return None
        found = [source for source in self.discover(None) if isinstance(source, Source)]
        recent = [s for s in found if s.updated >= process.memo["began"] and same_path(s.cwd, process.cwd)]
        firsts = {source: self.read(source, {}, final=False).items[:1] for source in recent}
        owned = [
            s for s, items in firsts.items() for i in items if isinstance(i, Draft) and i.text == process.memo["prompt"]
        ]
        if len(owned) == 1:
            return owned[0]
        return _UNBOUND if recent else None

    def discover(self, cwd: str | None) -> Iterator[Source | Unreadable]:
        from aimem.harness_profiles import opencode_store  # Not needed for a first launch.

        return opencode_store.sessions(None, "")

    def locate(self, session: str, hint: str) -> Source | None:
        from aimem.harness_profiles import opencode_store

        return next((found for found in opencode_store.sessions(session, hint) if isinstance(found, Source)), None)

    def read(self, source: Source, position: Json, *, final: bool) -> Reading:
        from aimem.harness_profiles import opencode_store

        return scripted.mark(source, position, opencode_store.read(source, position, final=final))

    def usage(self, source: Source, folder: str) -> Usage:
        from aimem.harness_profiles import opencode_store

        return opencode_store.usage(source)

    def jail_state(self) -> "State":
        config, data, state, cache = (
            f"{folders.xdg(f'XDG_{kind}_HOME', default)}/opencode"
            for kind, default in {
                "CONFIG": ".config",
                "DATA": ".local/share",
                "STATE": ".local/state",
                "CACHE": ".cache",
            }.items()
        )
        fixed = jail_state.parted(config, "", "[!.]*") | jail_state.parted(cache, "", "bin node_modules packages")
        return jail_state.whole(data, state) | fixed


def _inherited_config() -> Json:
    config = files.parse_object(os.environ.get(_VARIABLE) or "{}")
    if config is None:
        raise AimemError(f"{_VARIABLE} is not a JSON object, so aimem cannot add to it.\nMend or unset that variable.")
    return config


PROFILE = OpenCode()
