"""The bare repositories that `aimem serve` hosts. They are outside the data folder, which a jailed agent can write.

A commit's author is whatever its maker claims. So the server notes who pushed each, on a ref that no client can write.
"""

import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from aimem.sync import objects
from aimem.sync.transport import clear_git_locks
from aimem.system import files, folders, locks
from aimem.wiki.git import PUSHERS, Git, prepare_git_folder

_CONFIG = """\
[core]
\trepositoryformatversion = 0
\tbare = true
\thooksPath = /dev/null
\tfsync = committed
\tfsyncMethod = fsync
\tquotePath = false
[gc]
\tautoDetach = false
[http]
\treceivepack = true
\tgetanyfile = false
[uploadpack]
\tallowReachableSHA1InWant = true
[receive]
\tfsckObjects = true
\thideRefs = refs
\thideRefs = !refs/heads/claims
"""
_TEAM = "\thideRefs = !refs/heads/main\n\tdenyDeletes = true\n"
_PERSONAL = "\thideRefs = !refs/heads/ledger\n\thideRefs = !refs/heads/wiki\n"


def folder(*parts: str) -> str:
    return os.path.join(folders.xdg("XDG_DATA_HOME", ".local/share"), "aimem", *parts)


def team_repositories() -> list[str]:
    return [name for name in folders.names(folder("hosted")) if name[0] != "~"]


@contextmanager
def opened(path: str, pusher: str = "") -> Iterator[Git]:
    """Create and lock a hosted repository. What arrives during the block is the pusher's, also after a kill."""
    with locks.held("serve", path) as lock:
        hosted = Git(path, lock, bare=True)
        prepare_git_folder(path, _CONFIG + (_PERSONAL if os.path.basename(path)[0] == "~" else _TEAM))
        _attribute(hosted)
        if pusher:
            files.write_json(f"{path}/aimem-push.json", {"who": pusher, "tips": _tips(hosted)})
        yield hosted
        _attribute(hosted)


def _tips(hosted: Git) -> list[str]:
    return hosted.git("rev-parse", "--exclude=claims/*", "--branches").decode().split()


def _attribute(hosted: Git) -> None:
    if not (push := files.read_json(pending := f"{hosted.folder}/aimem-push.json")):
        return
    clear_git_locks(hosted.folder)
    if (before := push.get("tips", [])) != (after := _tips(hosted)) and not push.get("prune"):
        new = _commits(hosted, after, before)
        gone = _commits(hosted, before, after)
        earlier = {key: id_ for id_, key in gone.items()}
        known = hosted.pushers() if gone else {}
        lines = []
        for id_, key in new.items():
            first = known.get(earlier.get(key, ""), "").partition(",")[0]
            who = push["who"] if first in ("", push["who"]) else f"{first}, rewritten by {push['who']}"
            lines.append(f"{id_} {who}")
        last = hosted.git("rev-parse", "--quiet", "--verify", PUSHERS, check=False).decode().split()
        hosted.git(
            "update-ref", PUSHERS, *objects.write(hosted, [objects.fresh("\n".join(["Pushed\n", *lines]), last, {})])
        )
        if gone:
            push = {**push, "prune": True}
            files.write_json(pending, push)
    if push.get("prune"):  # A forget, which must not linger among the objects.
        hosted.git("gc", "--quiet", "--prune=now")
        copies = glob.escape("/members/".join(hosted.folder.rsplit("/hosted/", 1)))  # See `members`. They sync anew.
        for path in [path for name in ("wiki", "index") for path in glob.glob(f"{copies}/*/.local/state/aimem/{name}")]:
            shutil.rmtree(path)
    files.remove(pending)


def _commits(hosted: Git, tips: list[str], others: list[str]) -> dict[str, str]:
    """The commits that only `tips` reach, each with what stays the same through a rewrite."""
    listed = hosted.git("log", "--format=%H %an %at %ce %ct", *tips, "--not", *others) if tips else b""
    return {line[:40]: line[41:] for line in listed.decode("utf-8", "replace").splitlines()}
