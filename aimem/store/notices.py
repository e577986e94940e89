"""What aimem decided by itself and the user should hear of. It is said at the end of a command of theirs."""

import os
from contextlib import suppress

from aimem.events import digest
from aimem.store import runs
from aimem.system import files, folders, processes, programs, screen

_mentioned: dict[str, None] = {}


def mention(text: str) -> None:
    """Say this at the end of the command. For what every command notices again; a hook lets it go unsaid."""
    _mentioned[text] = None


def withdraw_mentions() -> None:
    _mentioned.clear()


def post(text: str, *, last: bool = False) -> None:
    """Keep this until the user has been told. For what happens once, perhaps in the background.

    What happens inside a run is saved for that run's last lines.
    """
    from aimem.sanitizer.gate import clean

    run = runs.published(os.environ.get("AIMEM_RUN_ID", ""))
    teller = processes.identity(run.launcher) if run else ""
    files.write_json(_path_of(text), {"text": clean(text), "teller": teller, "last": last})


def withdraw(text: str) -> None:
    with suppress(OSError):
        os.unlink(_path_of(text))


def say_all() -> None:
    for text in _mentioned:
        screen.remark(text)
    _mentioned.clear()
    if not programs.is_agents_shell():
        posted = [(path, files.read_json(path)) for path in sorted(_paths(), key=files.modified)]
        for path, notice in sorted(posted, key=lambda pair: bool(pair[1].get("last"))):
            if not _is_anothers(str(notice.get("teller", ""))):
                if notice.get("text"):
                    screen.remark(str(notice["text"]))
                with suppress(OSError):
                    os.unlink(path)


def _is_anothers(teller: str) -> bool:
    """Is another process, which is still running, to say it?"""
    pid = "".join(teller.split()[1:2])
    return pid.isdecimal() and int(pid) != os.getpid() and processes.identity(int(pid)) == teller


def clear() -> None:
    for path in _paths():
        with suppress(OSError):
            os.unlink(path)


def _path_of(text: str) -> str:
    return f"{folder()}/{digest(text)}.json"


def _paths() -> list[str]:
    return [f"{folder()}/{name}" for name in folders.names(folder()) if name[0] != "."]


def folder() -> str:
    return folders.data_path("state", "notices")
