"""GitHub Copilot CLI: a folder for each session, with a JSONL log of events. It is wired by a temporary plugin."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from aimem.events import Json
from aimem.harness_profiles import arguments, base, jsonl, scripted
from aimem.harness_profiles.base import Intent, Launch, Plan, Profile, Reading, Source, Unreadable, Usage
from aimem.shapes import mapping, string
from aimem.system import files, folders

if TYPE_CHECKING:
    from aimem.harness_profiles.agent import Agent
    from aimem.harness_profiles.jail_state import State
_VALUED = (
    "-i --interactive -p --prompt --model --reasoning-effort --context --auto-tier --agent -n --name --session-id -C "
    "--log-dir --extension-sdk-path --log-level --stream --output-format --add-dir --attachment --disable-mcp-server "
    "--add-github-mcp-toolset --add-github-mcp-tool --plugin-dir --additional-mcp-config --mcp-github-auth --mode "
    "--max-autopilot-continues --enable-mcp-server --max-ai-credits --usage-output-file --dynamic-retrieval"
)
_OPTIONAL = (
    "-r --resume --share --allow-tool --deny-tool --available-tools --excluded-tools --secret-env-vars --allow-url "
    "--deny-url --bash-env --mouse -w --worktree"
)
_UTILITIES = (
    "app login help init config update version workflow sessions memories plugin mcp skill instruction lsp sandbox "
    "completion"
)
_UNMANAGED = "-h --help -v --version --acp --server --stdio --headless --connect --environment-host"
_SELECTORS = "-r --resume --continue --session-id"
# Its own --yolo is saved in the session, and holds at every later resume. These three hold for one process.
_YOLO = ["--allow-all-tools", "--allow-all-paths", "--allow-all-urls"]


class Copilot(Profile):
    name = "copilot"
    title = "Copilot CLI"
    needs_terminal = True
    variables = ("COPILOT_HOME", "COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_*", "COPILOT_MODEL", "COPILOT_OFFLINE")

    def intent(self, args: Sequence[str]) -> Intent:
        given = arguments.scan(args, _VALUED, _OPTIONAL)
        unmanaged = given.word(0) in _UTILITIES.split() or given.has(_UNMANAGED)
        worktree = "" if given.has("-w --worktree") else None
        return Intent(not unmanaged, given.has(_SELECTORS), given.has("-p --prompt"), given.value("-C"), worktree)

    def with_prompt(self, args: Sequence[str], prompt: str) -> list[str]:
        return [f"--prompt={prompt}", *args]

    def plan(self, launch: Launch) -> Plan:
        given = arguments.scan(launch.args, _VALUED, _OPTIONAL)
        plan = base.resumed_in_its_folder(self, launch, "--resume", "" if given.has(_SELECTORS) else "--session-id")
        at_start, at_prompt = launch.deferred_lines()
        lines = {"sessionStart": at_start, "userPromptSubmitted": at_prompt, "preCompact": launch.deferred_compaction()}
        hooks = {event: [{"type": "command", "bash": line}] for event, line in lines.items()}
        plugin, servers = f"{launch.folder}/plugin", f"{launch.folder}/mcp.json"
        files.write_json(f"{plugin}/plugin.json", {"name": "aimem-run", "hooks": "hooks.json"}, durable=False)
        files.write_json(f"{plugin}/hooks.json", {"version": 1, "hooks": hooks}, durable=False)
        server = {"type": "local", "tools": ["*"], **launch.mcp_server}
        files.write_json(servers, {"mcpServers": {"aimem": server}}, durable=False)
        own = [f"--allow-tool=aimem({tool})" for tool in launch.approved_tools]
        own += [f"--additional-mcp-config=@{servers}", f"--plugin-dir={plugin}", *(_YOLO if launch.yolo else [])]
        return plan._replace(args=[*own, *plan.args, *launch.args])

    def agent(self) -> "Agent":
        from aimem.harness_profiles.agent import Agent, Hooks, Mcp

        events = "sessionStart userPromptSubmitted postToolUse agentStop sessionEnd"
        handler = {"type": "command", "timeoutSec": 10}
        hooks = Hooks(f"{_home()}/hooks/aimem.json", events, False, "bash", handler, {"version": 1})
        mcp = Mcp(f"{_home()}/mcp-config.json", entry={"type": "local", "tools": ["*"]})
        signs, skills = ("copilot", f"{_home()}/config.json"), f"{_home()}/skills"
        return Agent(self.name, self.title, signs, mcp, hooks, skills, (), "additionalContext", "prompt")

    def discover(self, cwd: str | None) -> Iterator[Source | Unreadable]:
        try:
            yield from filter(None, (self.locate(one.name, "") for one in jsonl.listing(f"{_home()}/session-state")))
        except Unreadable as fault:
            yield fault

    def describe(self, source: Source) -> Source | None:
        start = mapping(next(jsonl.head(source.paths[0], 1), {}).get("data"))
        if cwd := string(mapping(start.get("context")).get("cwd")):
            return source._replace(cwd=cwd)
        if os.path.getsize(source.paths[0]):
            raise Unreadable(source.paths[0], "its first event names no folder")
        return None

    def locate(self, session: str, hint: str) -> Source | None:
        own = f"/session-state/{session}/events.jsonl"
        path = hint if hint.endswith(own) and os.path.isfile(hint) else _home() + own
        return Source(self.name, session, (path,), files.modified(path)) if os.path.isfile(path) else None

    def whereabouts(self, source: Source) -> str:
        for record in jsonl.newest_first(source.paths[0], b'"cwd"', 1 << 20):
            data = mapping(record.get("data"))
            if record.get("type") in ("session.context_changed", "session.resume", "session.start"):
                return string(mapping(data.get("context", data)).get("cwd"))
        return ""

    def read(self, source: Source, position: Json, *, final: bool) -> Reading:
        from aimem.harness_profiles import copilot_events

        found = jsonl.read(source, position, copilot_events.decode, final=final)
        found = copilot_events.with_side_files(found, position, source)
        return scripted.mark(source, position, base.since_reading(2, found))

    def usage(self, source: Source, folder: str) -> Usage:
        from aimem.harness_profiles import copilot_events

        return copilot_events.usage(source.paths[0])

    def jail_state(self) -> "State":
        from aimem.harness_profiles import jail_state

        fixed = "*.json agents extensions hooks installed-plugins instructions pkg skills"
        unpacked = jail_state.parted(f"{folders.cache_home()}/copilot", "", "pkg")
        return jail_state.parted(_home(), "session-state/", f"{fixed} {jail_state.SCRIPTS}") | unpacked


def _home() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("COPILOT_HOME") or f"{folders.home()}/.copilot"))


PROFILE = Copilot()
