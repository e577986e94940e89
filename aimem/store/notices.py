"""What aimem decided by itself and the user should hear of. It is said at the end of a command of theirs."""

import os
from contextlib import suppress

from aimem.system import folders

_mentioned: dict[str, None] = {}


def mention(text: str) -> None:
    """For what is noticed again by every command. A hook or a background process lets it go unsaid."""
    _mentioned[text] = None


def withdraw_mentions() -> None:
    _mentioned.clear()


def post(text: str) -> None:
    """For what happens once, perhaps in the background. It waits until the user has been told."""
    from aimem.sanitizer.gate import clean
    from aimem.system import files

    files.write_json(_path_of(text), {"text": clean(text)})


def withdraw(text: str) -> None:
    with suppress(OSError):
        os.unlink(_path_of(text))


def say_all() -> None:
    if not _mentioned and not folders.names(_folder()):
        return
    from aimem.system import environment, files, screen

    for text in _mentioned:
        screen.remark(text)
    _mentioned.clear()
    if not environment.is_agents_shell():
        for path in sorted(_paths(), key=files.modified):
            if text := files.read_json(path).get("text", ""):
                screen.remark(str(text))
        clear()


def clear() -> None:
    for path in _paths():
        with suppress(OSError):
            os.unlink(path)


def _path_of(text: str) -> str:
    from aimem.events import digest

    return f"{_folder()}/{digest(text)}.json"


def _paths() -> list[str]:
    return [f"{_folder()}/{name}" for name in folders.names(_folder()) if name[0] != "."]


def _folder() -> str:
    return folders.data_path("state", "notices")
