"""OMP (oh-my-pi): Pi's records and extension, with its own folders and command line. It rewrites its files."""

import os
import re
from collections.abc import Sequence

from aimem.events import Json
from aimem.harness_profiles import arguments, jail_state, jsonl, pi
from aimem.harness_profiles.base import Intent, Launch, Plan, Source
from aimem.harness_profiles.jail_state import State
from aimem.shapes import mapping, string
from aimem.system import files, folders

_VALUED = f"{pi.VALUED} --cwd --profile --config --smol --slow --plan --hook --approval-mode --skills"
_UTILITIES = (
    "acp agents auth-broker auth-gateway bench browser-relay cleanse collab commit completions compress config "
    "dry-balance gallery gc git grep grievances if-bench images install join models plugin ps read render say search "
    "setup share shell ssh stats tiny-models ttsr update usage worktree"
)
_SEARCHED_BYTES = 64 << 20


class Omp(pi.Pi):
    name = "omp"
    title = "OMP"
    variables = (*pi.Pi.variables, "PI_CONFIG_DIR", "OMP_PROFILE")

    def intent(self, args: Sequence[str]) -> Intent:
        given = arguments.scan(args, _VALUED)
        unmanaged = given.word(0) in _UTILITIES.split() or given.has(
            "-h --help -v --version --export --alias --no-session"
        )
        selects = given.has("-c --continue -r --resume --session --fork --from-claude --from-codex")
        return Intent(not unmanaged, selects, given.has("-p --print --mode"), given.value("--cwd"))

    def first_state(self, source: Source, position: Json) -> Json:
        """Which session it was copied from, as with `--from-claude`. The record that says so follows the copy."""
        marks = (
            jsonl.newest_first(source.paths[0], b'"foreign_session_import"', _SEARCHED_BYTES) if not position else ()
        )
        data = next(
            (mapping(one.get("data")) for one in marks if one.get("customType") == "foreign_session_import"), {}
        )
        harness, session = data.get("source"), string(data.get("sourceId"))
        is_known = harness in ("claude", "codex") and re.fullmatch("[0-9a-f-]{36}", session)
        return {"copy_of": [harness, session]} if is_known else {}

    def plan(self, launch: Launch) -> Plan:
        extension = pi.write_extension(launch)
        files.write_json(f"{extension}/.mcp.json", {"mcpServers": {"aimem": launch.mcp_server}}, durable=False)
        own = ["-e", extension, *(["--auto-approve"] if launch.yolo else [])]
        if launch.resume:
            own.append(f"--resume={launch.resume.paths[0]}")
        return Plan([*own, *launch.args], {}, launch.resume.session if launch.resume else "")

    def as_model(self, task: str, model: str, folder: str) -> Plan | None:
        """Plan a bare answer. OMP's --no-tools leaves MCP servers on."""
        return None

    def jail_state(self) -> State:
        """Its database lies beside its settings and extensions."""
        root = os.path.join(folders.home(), os.environ.get("PI_CONFIG_DIR") or ".omp")
        return jail_state.whole(
            root, *(os.environ.get(name, "") for name in ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"))
        )

    def agent_folder(self) -> str:
        root = os.path.join(folders.home(), os.environ.get("PI_CONFIG_DIR") or ".omp")
        return os.environ.get("PI_CODING_AGENT_DIR") or f"{_in_profile(root)}/agent"

    def session_folders(self) -> list[str]:
        data = _in_profile(os.path.join(folders.xdg("XDG_DATA_HOME", ".local/share"), "omp"))
        chosen = os.environ.get("PI_CODING_AGENT_SESSION_DIR", "")
        return [f"{self.agent_folder()}/sessions", f"{data}/sessions", chosen]


def _in_profile(folder: str) -> str:
    profile = os.environ.get("OMP_PROFILE") or os.environ.get("PI_PROFILE")
    return f"{folder}/profiles/{profile}" if profile else folder


PROFILE = Omp()
