"""Finding and parsing the two settings files. Light enough for the launcher; `settings` checks their content."""

import os
from collections.abc import Sequence

from aimem.errors import AimemError
from aimem.events import Json
from aimem.system import folders
from aimem.system.files import NotText, decode

MARKER_NAMES = (".aimem.toml", ".ai-memory.toml")
USUAL_DELTA_BYTES = 16_000
MAX_BYTES = 1 << 20


class SettingsError(AimemError):
    def __init__(self, path: str, problem: str) -> None:
        sentence = problem if problem.endswith("?") else f"{problem}."
        super().__init__(f"{path}: {sentence}\nMend that file; the manual's Settings page lists every setting.")
        self.path = path


def user_file() -> str:
    return os.path.join(folders.config_dir(), "config.toml")


def markers(folder: str, root: str | None) -> list[str]:
    """The marker files above a folder, nearest first. The walk ends at home, or outside it at the checkout's root."""
    home, found = os.path.realpath(folders.home()), []
    stop = home if folder == home or folder.startswith(home + "/") else root
    while True:
        found += [path for name in MARKER_NAMES if os.path.isfile(path := os.path.join(folder, name))][:1]
        if folder in (stop, "/"):
            return found
        folder = os.path.dirname(folder)


def read_toml(path: str) -> Json:
    """The tables of a settings file, as editors save it. Empty for a missing file."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise SettingsError(path, f"cannot be read ({error.strerror})") from None
    if len(data) > MAX_BYTES:
        raise SettingsError(path, "is larger than 1 MiB")
    import tomllib

    try:
        return tomllib.loads(decode(data, path).replace("\xa0", " "))  # As pasted from a web page.
    except NotText as error:
        raise SettingsError(path, f"{error.cause}; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(path, f"is not valid TOML: {error}") from None


def switch(markers: Sequence[str], section: str, key: str, *, default: bool = False) -> bool:
    """Read one on-or-off setting without cattrs. The nearest file that has it decides."""
    said = (switch_in(path, section, key) for path in (*markers, user_file()))
    return next((value for value in said if value is not None), default)


def switch_in(path: str, section: str, key: str) -> bool | None:
    """Read one on-or-off setting from one file. None if that file does not have it."""
    table = respelled(read_toml(path)).get(section)
    if not isinstance(table, dict) or key not in (table := respelled(table)):
        return None
    try:
        return as_bool(table[key])
    except ValueError as error:
        raise SettingsError(path, f"{error} for [{section}] {key}") from None


def has_section(name: str) -> bool:
    """Does the user's own file have this table?"""
    return name in respelled(read_toml(user_file()))


def respelled(table: Json) -> Json:
    """The table with its keys in one spelling: `Ignore-Paths` is `ignore_paths`."""
    return {key.strip().lower().replace("-", "_"): value for key, value in table.items()}


def as_bool(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "1", "yes", "on", "false", "0", "no", "off"):
        raise ValueError(f"expected true or false, found {value!r}")
    return word in ("true", "1", "yes", "on")
