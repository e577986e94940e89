"""What ai-jail must let in for aimem and the installed harnesses, from this machine's real paths."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import aimem
from aimem import harness_profiles
from aimem.harness_profiles import installed
from aimem.system import folders
from aimem.system.processes import which
from aimem.system.settings_files import user_file

_ALWAYS_THERE = ("/usr", "/etc", "/opt", "/bin", "/sbin", "/lib", "/lib64")


class Needs(NamedTuple):
    harnesses: list[str]
    read_only: list[str]
    writable: list[str]  # Folders end in a slash.
    variables: list[str]


def survey() -> Needs:
    profiles = [harness_profiles.get(name) for name in installed()]
    writable = [f"{folders.data_dir()}/", *(path for profile in profiles for path in profile.state_paths())]
    writable = [path for path in dict.fromkeys(writable) if path.endswith("/") or os.path.exists(path)]
    package = os.path.dirname(os.path.realpath(aimem.__file__))
    # In a clone, three sub-packages are links to folders beside the package.
    sources = [package, *(os.path.realpath(entry.path) for entry in os.scandir(package) if entry.is_symlink())]
    programs = [sys.executable, *filter(None, map(which, ("aimem", "git", *(profile.name for profile in profiles))))]
    python = [sys.prefix, sys.base_prefix, *(path for path in sys.path if path.endswith("-packages"))]
    # Of the settings folder only this file, since the rest holds tokens.
    wanted = [*python, *sources, *(path for program in programs for path in _installation(program)), user_file()]
    variables = [name for profile in profiles for name in profile.variables if os.environ.get(name)]
    if os.environ.get("AIMEM_DATA_DIR"):
        variables.append(f"AIMEM_DATA_DIR={folders.data_dir()}")
    read_only = _beside([path.rstrip("/") for path in writable], wanted)
    return Needs(
        [profile.title for profile in profiles], _outermost(read_only), writable, list(dict.fromkeys(variables))
    )


def _installation(program: str, depth: int = 0) -> Iterator[str]:
    """The folder of each link on the way to a program, its whole npm tree, and the same for its interpreter."""
    for _ in range(10):
        tree, found, _ = program.partition("/node_modules/")
        yield f"{tree}/node_modules" if found else os.path.dirname(program)
        if not os.path.islink(program):
            break
        program = os.path.normpath(os.path.join(os.path.dirname(program), os.readlink(program)))
    with open(program, "rb") as file:
        first = file.readline(300).decode("utf-8", "replace")
    words = [word for word in first[2:].split() if word != "/usr/bin/env" and not word.startswith("-")]
    if first.startswith("#!") and words and depth < 2 and (interpreter := which(words[0])):
        yield from _installation(interpreter, depth + 1)


def _within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


def _beside(writable: Sequence[str], paths: Iterable[str]) -> Iterator[str]:
    """The paths to map read-only. A folder above a writable map goes in by parts, or ai-jail drops that map."""
    for path in paths:
        if any(_within(path, folder) for folder in (*_ALWAYS_THERE, *writable)) or _within(folders.home(), path):
            continue
        if any(_within(folder, path) for folder in writable):
            yield from _beside(
                writable, (os.path.join(path, name) for name in folders.names(path) if name in ("bin", "lib"))
            )
        else:
            yield path


def _outermost(paths: Iterable[str]) -> list[str]:
    unique = set(paths)
    return sorted(path for path in unique if not any(other != path and _within(path, other) for other in unique))
