"""Pi: one JSONL tree a session, wired by a temporary extension. OMP, a fork, builds on this profile."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from aimem import clock
from aimem.events import Json, digest
from aimem.harness_profiles import arguments, jail_state, javascript, jsonl
from aimem.harness_profiles.base import Caller, Intent, Launch, Plan, Profile, Reading, Source, Unreadable, Usage
from aimem.shapes import mapping, number, string, total
from aimem.system import files, folders

if TYPE_CHECKING:
    from aimem.harness_profiles.agent import Agent
    from aimem.harness_profiles.jail_state import State
VALUED = (
    "--provider --model --api-key --system-prompt --append-system-prompt --mode --session --session-id --session-dir "
    "--fork --models --tools -t --thinking -e --extension --skill --prompt-template --theme --agent-dir --name -n"
)

_EXTENSION = """\
export default function (pi) {
  const server = SERVER;
  if (server) pi.registerMcpServer?.("aimem", { ...server, exposure: "direct" });
  let session, typed = "", isFresh;
  // An editor speaks RPC or ACP to the program, or loads it as a library.
  const isProgram = /\\b(pi|omp|pi-coding-agent.*cli\\.[jt]s)$/.test(process.argv[1]);
  const isServer = process.argv.some((word) => /^(--mode=)?(rpc|rpc-ui|acp)$/.test(word));
  const start = async (source, { sessionManager, cwd, hasUI }) => {
    const path = sessionManager.getSessionFile();
    const root = globalThis.aimemSession;
    // OMP loads extensions in its subagents too, whose files are in a folder named after the session.
    if (!path || (root && path.startsWith(root.replace(/\\.jsonl$/, "/")))) return;
    globalThis.aimemSession = path;
    session = { session_id: sessionManager.getSessionId(), transcript_path: path, cwd };
    isFresh = source === "new";
    session.headless = isProgram && !isServer && !hasUI;
    const content = await ask({ ...session, source });
    if (content) pi.sendMessage({ customType: "aimem-context", content, display: false });
  };
  pi.on("session_start", (event, context) => start(event.reason ?? "startup", context));
  pi.on("session_compact", (_, context) => start("compact", context));
  pi.on("session_switch", (event, context) => start(event.reason ?? "resume", context));
  pi.on("input", ({ text }) => { typed = text; });
  pi.on("before_agent_start", async ({ prompt }) => {
    if (session?.headless) pi.appendEntry("aimem-script");
    // Only what a template expands to is stored, and that is not the user's words.
    const isTemplate = /^\\/(?!skill:)[\\w:.-]+(\\s|$)/.test(typed) && !typed.includes(prompt.trim());
    if (isTemplate) pi.appendEntry("aimem-typed", { text: typed, length: prompt.length });
    typed = "";
    // OMP opens a fresh session to carry out a plan.
    const isForPlan = isFresh && prompt.startsWith("Plan approved.\\n");
    isFresh = false;
    const content = isForPlan ? await ask({ ...session, source: "plan" }) : session && (await news(session));
    if (content) return { message: { customType: "aimem-context", content, display: false } };
  });
  pi.on("agent_end", async () => session && report(session, "Stop"));
  pi.on("session_shutdown", async () => session && report(session, "SessionEnd"));
}
"""


class Pi(Profile):
    name = "pi"
    title = "Pi"
    variables: tuple[str, ...] = (
        "PI_CODING_AGENT_DIR",
        "PI_CODING_AGENT_SESSION_DIR",
        "PI_OFFLINE",
        *jail_state.PROVIDER_KEYS,
    )

    def intent(self, args: Sequence[str]) -> Intent:
        given = arguments.scan(args, VALUED)
        utility = bool(args) and args[0] in "install remove uninstall update list config auth mcp".split()
        unmanaged = utility or given.has("-h --help -v --version --export --list-models --no-session")
        selects = given.has("-c --continue -r --resume --session --session-id --fork")
        return Intent(not unmanaged, selects, given.has("-p --print --mode"))

    def is_script(self, caller: Caller) -> bool:
        """Always False. Pi overwrites its command line, so the extension marks a script's prompts itself."""
        return False

    def with_prompt(self, args: Sequence[str], prompt: str) -> list[str]:
        return [*args, "-p", "--", prompt]

    def plan(self, launch: Launch) -> Plan:
        """Wire one process. Pi never asks before a tool, so it has no yolo flag."""
        selector = ["--session", launch.resume.paths[0]] if launch.resume else []
        session = launch.resume.session if launch.resume else ""
        return Plan(["-e", f"{write_extension(launch)}/index.js", *selector, *launch.args], {}, session)

    def agent(self) -> "Agent":
        from aimem.harness_profiles.agent import SHARED_SKILLS, Agent, Mcp, Plugin

        folder = self.agent_folder()
        mcp = Mcp(f"{folder}/mcp.json", entry={"exposure": "direct"} if self.name == "pi" else {})
        plugin = Plugin(f"{folder}/extensions/aimem.js", _EXTENSION.replace("SERVER", "null"))
        return Agent(self.name, self.title, (self.name, f"{folder}/sessions"), mcp, plugin, SHARED_SKILLS)

    def as_model(self, task: str, model: str, folder: str) -> Plan | None:
        off = [f"--no-{part}" for part in ("tools", "session", "extensions", "mcp", "skills", "context-files")]
        return Plan(["-p", *off, "--system-prompt", task, *(["--model", model] if model else [])], {})

    def agent_folder(self) -> str:
        return os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or f"{folders.home()}/.pi/agent")

    def session_folders(self) -> list[str]:
        agent = self.agent_folder()
        chosen = string(files.read_json(f"{agent}/settings.json").get("sessionDir"))
        return [f"{agent}/sessions", chosen, os.environ.get("PI_CODING_AGENT_SESSION_DIR", "")]

    def discover(self, cwd: str | None) -> Iterator[Source | Unreadable]:
        for folder in dict.fromkeys(filter(None, self.session_folders())):
            for path in jsonl.walk(os.path.expanduser(folder), 1):
                if isinstance(path, Unreadable):
                    yield path
                elif not os.path.exists(f"{os.path.dirname(path)}.jsonl"):  # Else a subagent's, in a flat store.
                    yield self._source(path)

    def describe(self, source: Source) -> Source | None:
        path = source.paths[0]
        if not (header := _header(path)):
            if os.path.getsize(path) <= 256:
                return None
            raise Unreadable(path, "it has no session header")
        # The two programs read the same variables, so they may share a folder.
        shared = any(os.environ.get(name) for name in ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"))
        if shared and (next(jsonl.head(path, 1), {}).get("type") == "title") != (self.name == "omp"):
            return None
        return source._replace(session=string(header.get("id")) or source.session, cwd=string(header.get("cwd")))

    def locate(self, session: str, hint: str) -> Source | None:
        if os.path.isfile(hint):
            return self._source(hint)._replace(session=session)
        return next((s for s in self.discover(None) if isinstance(s, Source) and s.session == session), None)

    def read(self, source: Source, position: Json, *, final: bool) -> Reading:
        from aimem.harness_profiles.pi_session import decode  # Not needed to launch.

        lineage = digest(_first_ancestor(source.paths[0]) or source.session, 12)
        decoder = partial(decode, source.paths[0])
        first = {"lineage": lineage, **self.first_state(source, position)}
        return jsonl.read(source, position, decoder, final=final, initial=lambda _: first)

    def first_state(self, source: Source, position: Json) -> Json:
        """What else the decoder must know before the first record."""
        return {}

    def usage(self, source: Source, folder: str) -> Usage:
        """Read usage. Each reply, summary and tool has its own cost, so past 32 MiB of file the sum is unknown."""
        path, limit = source.paths[0], 32 << 20
        records = list(jsonl.newest_first(path, b'"usage"', limit))
        replies = [(r, m) for r in records if (m := mapping(r.get("message"))).get("role") == "assistant"]
        spenders = (mapping(record.get("message", record)) for record in records)
        usages = (mapping(one.get("usage") or mapping(one.get("details")).get("usage")) for one in spenders)
        costs = [number(mapping(usage.get("cost")).get("total")) for usage in usages]
        whole = os.path.getsize(path) <= limit and any(cost is not None for cost in costs)
        found = Usage(cost_usd=sum(filter(None, costs)) if whole else None)
        compacted = next(
            (r for r in jsonl.newest_first(path, b'"compaction"', 1 << 20) if r.get("type") == "compaction"), {}
        )
        for record, message in replies:
            used = mapping(message.get("usage"))
            tokens = total(used.get("contextTokens")) or total(
                *map(used.get, ("input", "output", "cacheRead", "cacheWrite"))
            )
            if tokens and message.get("stopReason") not in ("error", "aborted"):
                outdated = string(compacted.get("timestamp")) > string(record.get("timestamp"))
                model = string(message.get("model")) or None
                answered = clock.moment(record.get("timestamp"))
                return found._replace(model=model, context_tokens=None if outdated else tokens, answered_at=answered)
        return found

    def jail_state(self) -> "State":
        fixed = f"*.json bin extensions git npm prompts skills themes tools {jail_state.SCRIPTS}"
        own = jail_state.parted(self.agent_folder(), "sessions/ auth.json", fixed)
        return own | jail_state.whole(*self.session_folders()[1:]) | jail_state.parted("~/.agents", "", "skills")

    def _source(self, path: str) -> Source:
        return Source(self.name, _session_in_name(path), (path,), files.modified(path))


def write_extension(launch: Launch) -> str:
    folder = os.path.join(launch.folder, "aimem")
    javascript.write_plugin(f"{folder}/index.js", launch, _EXTENSION.replace("SERVER", json.dumps(launch.mcp_server)))
    return folder


def _session_in_name(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl").split("_", 1)[-1]


def _header(path: str) -> Json:
    return next((record for record in jsonl.head(path, 5) if record.get("type") == "session"), {})


def _first_ancestor(path: str) -> str:
    """The session that a chain of forks began from, which scopes their ids. Pi names a path, OMP an id."""
    session = ""
    for _ in range(50):
        header = _header(path) if os.path.isfile(path) else {}
        parent = string(header.get("parentSession") or header.get("branchedFrom"))
        if not parent:
            return string(header.get("id")) or session
        session = _session_in_name(parent) if "/" in parent else parent
        folder = os.path.dirname(path)
        beside = (entry.path for entry in jsonl.listing(folder) if entry.name.endswith(f"_{session}.jsonl"))
        path = parent if os.path.isfile(parent) else next(beside, "")
    return session


PROFILE = Pi()
