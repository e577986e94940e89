"""Where aimem keeps things."""

import os
import sys

from aimem.errors import AimemError


def home() -> str:
    return os.path.expanduser("~")


def xdg(variable: str, default: str) -> str:
    """An XDG base folder. The specification says to ignore a relative one."""
    value = os.environ.get(variable, "")
    return value if os.path.isabs(value) else os.path.join(home(), default)


def _usual(on_a_mac: str, variable: str, default: str) -> str:
    return os.path.join(home(), "Library", on_a_mac) if sys.platform == "darwin" else xdg(variable, default)


def config_home() -> str:
    """This and the next two are where a program keeps things if it follows its system's custom. aimem uses XDG."""
    return _usual("Application Support", "XDG_CONFIG_HOME", ".config")


def data_home() -> str:
    return _usual("Application Support", "XDG_DATA_HOME", ".local/share")


def cache_home() -> str:
    return _usual("Caches", "XDG_CACHE_HOME", ".cache")


def config_dir() -> str:
    return os.path.join(xdg("XDG_CONFIG_HOME", ".config"), "aimem")


def data_dir() -> str:
    """The data folder. `--data-dir` sets AIMEM_DATA_DIR, so that every process of a run agrees."""
    if chosen := os.environ.get("AIMEM_DATA_DIR"):
        return os.path.abspath(os.path.expanduser(chosen))
    return os.path.join(xdg("XDG_STATE_HOME", ".local/state"), "aimem")


def data_path(*parts: str) -> str:
    return os.path.join(data_dir(), *parts)


def make(folder: str) -> str:
    """Create a folder and its missing parents, all private and durable. Returns it."""
    if os.path.isdir(folder):
        return folder
    parent = make(os.path.dirname(folder))
    try:
        os.mkdir(folder, 0o700)
        sync(parent)
    except OSError as error:
        if not os.path.isdir(folder):
            raise AimemError(
                f"cannot create {folder}: {error.strerror}.\n"
                "Make that place writable, or choose another with --data-dir or AIMEM_DATA_DIR."
            ) from None
    return folder


def sync(folder: str) -> None:
    """Make the folder's list of names durable."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def names(folder: str) -> list[str]:
    """What a folder holds, sorted, but for what macOS leaves in it. Nothing if it does not exist."""
    try:
        return sorted(name for name in os.listdir(folder) if name != ".DS_Store" and not name.startswith("._"))
    except (FileNotFoundError, NotADirectoryError):
        return []


def in_stored_case(folder: str, path: str) -> str:
    """A path below a folder, with each name spelled as the one that is there, if only their case differs."""
    found: list[str] = []
    for name in path.split("/"):
        try:
            present = os.listdir("/".join([folder, *found]) or "/")
        except OSError:
            present = []
        alike = (other for other in present if other.casefold() == name.casefold())
        found.append(name if name in present else next(alike, name))
    return "/".join(found)


def ignores_case(path: str) -> bool:
    """Is this file also found by its name in the other case, as on most Macs?"""
    parent, name = os.path.split(path)
    if name == name.swapcase():
        return parent != path and ignores_case(parent)
    try:
        names = {name, name.swapcase()}
        return all(os.path.exists(f"{parent}/{one}") for one in names) and not names <= {*os.listdir(parent)}
    except OSError:
        return False


def is_within(path: str, folder: str) -> bool:
    """Is the path that folder, or below it? It goes by their spelling alone."""
    return (path + "/").startswith(folder.rstrip("/") + "/")
