"""Which remotes this machine syncs with. They are kept with the settings, where a jailed agent cannot change them."""

import os
import re
from typing import NamedTuple

from aimem.errors import UsageError
from aimem.store.remote_names import is_folder
from aimem.system import files, folders


class Remotes(NamedTuple):
    personal: str
    teams: dict[str, str]  # By project id.
    auto: bool

    def team_of(self, project_ids: tuple[str, ...]) -> str:
        return next((self.teams[id_] for id_ in project_ids if id_ in self.teams), "")

    def teams_of(self, project_ids: tuple[str, ...]) -> list[str]:
        """A project's team remotes. There are several only after a merge, and new pages go to the first."""
        return list({shown(self.teams[id_]): self.teams[id_] for id_ in project_ids if id_ in self.teams}.values())

    def shared_with(self, project_ids: tuple[str, ...], url: str) -> list[str]:
        """Those of a merged project's ids that the user gave to this team. A new team is given them all."""
        return [id_ for id_ in project_ids if shown(self.teams.get(id_, "")) == shown(url)] or list(project_ids)

    def with_team(self, project_ids: tuple[str, ...], url: str) -> "Remotes":
        ids = self.shared_with(project_ids, url) if url else project_ids
        return self._replace(teams={id_: one for id_, one in (self.teams | dict.fromkeys(ids, url)).items() if one})


def _path() -> str:
    return os.path.join(folders.config_dir(), "remotes.json")


def load() -> Remotes:
    """This data folder's remotes. Each has its own, so that a scratch one is never pushed into the real memory."""
    match files.read_json(_path()).get(folders.data_dir()):
        case {"personal": str(personal), "teams": dict(teams), "auto": bool(auto)}:
            return Remotes(personal, teams, auto)
    return Remotes("", {}, False)


def save(remotes: Remotes) -> None:
    files.write_json(_path(), {**files.read_json(_path()), folders.data_dir(): remotes._asdict()})


def check(given: str) -> str:
    """Check a remote as typed. Returns a URL as it is, and a folder by its whole path."""
    if not given.isprintable() or not given.strip() or re.match(r"-|\w+::", given):
        raise UsageError(
            "that cannot be a remote.\nGive a git URL, an SSH address such as host:memory.git, or a folder."
        )
    return os.path.abspath(os.path.expanduser(given.removeprefix("file://"))) if is_folder(given) else given


def shown(url: str) -> str:
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)
