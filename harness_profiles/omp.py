"""OMP (oh-my-pi): Pi's records and extension, with its own folders and command line. It rewrites its files."""

import os
from collections.abc import Sequence

from aimem.harness_profiles import arguments, pi
from aimem.harness_profiles.base import Intent, Launch, Plan
from aimem.system import files, folders

_VALUED = f"{pi.VALUED} --cwd --profile --config --smol --slow --plan --hook --approval-mode --skills"
_UTILITIES = (
    "acp agents auth-broker auth-gateway bench browser-relay cleanse collab commit completions compress config "
    "dry-balance gallery gc git grep grievances if-bench images install join models plugin ps read render say search "
    "setup share shell ssh stats tiny-models ttsr update usage worktree"
)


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
        return Intent(not unmanaged, selects, given.has("-p --print --mode"))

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
