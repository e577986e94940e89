"""What ai-jail must let in for aimem and the installed harnesses, from this machine's real paths."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import aimem
from aimem import harness_profiles
from aimem.harness_profiles import installed
from aimem.harness_profiles.base import Profile
from aimem.harness_profiles.jail_state import State
from aimem.system import files, folders
from aimem.system.folders import is_within
from aimem.system.programs import which
from aimem.system.settings_files import user_file

_ALWAYS_THERE = ("/usr", "/etc", "/opt", "/bin", "/sbin", "/lib", "/lib64")
_NAMED_VARIABLE = r"""(?:\$\{?|\{env:|["'])([A-Z][A-Z\d]*_[A-Z\d_]+)(?=["'}:/])"""


class Needs(NamedTuple):
    harnesses: list[str]
    read_only: list[str]
    writable: list[str]  # Folders end in a slash.
    variables: list[str]


def survey() -> Needs:
    """What one table needs, to serve every project and harness."""
    states = {profile: profile.jail_state() for profile in map(harness_profiles.get, installed())}
    writable = list(dict.fromkeys([f"{folders.data_dir()}/", *(path for one in states.values() for path in one.kept)]))
    wanted = programs(filter(None, (which(profile.name) for profile in states)))
    wanted += [path for state in states.values() for path in state.read_only]
    names = [name for profile, state in states.items() for name in variables(profile, state)]
    if os.environ.get("AIMEM_DATA_DIR"):
        names.append(f"AIMEM_DATA_DIR={folders.data_dir()}")
    read_only = beside([path.rstrip("/") for path in writable], wanted)
    return Needs([profile.title for profile in states], read_only, writable, list(dict.fromkeys(names)))


def programs(harnesses: Iterable[str]) -> list[str]:
    """All that it takes to run aimem, git and these programs. Of aimem's settings, those with no token."""
    package = os.path.dirname(os.path.realpath(aimem.__file__))
    # In a clone, three sub-packages are links to folders beside the package.
    sources = [package, *(os.path.realpath(entry.path) for entry in os.scandir(package) if entry.is_symlink())]
    started = [sys.executable, *filter(None, map(which, ("aimem", "git"))), *harnesses]
    python = [sys.prefix, sys.base_prefix, *(path for path in sys.path if path.endswith("-packages"))]
    return [*python, *sources, *(path for program in started for path in _installation(program)), user_file()]


def variables(profile: Profile, state: State) -> list[str]:
    """The variables that are set, and that the harness reads: its own, and those that its settings name."""
    settings = (path for path in state.read_only if path.endswith((".json", ".jsonc", ".toml")))
    named = {name for path in settings for name in re.findall(_NAMED_VARIABLE, files.read_text(path))}
    wanted = (name for name in os.environ if name in named or any(fnmatchcase(name, one) for one in profile.variables))
    return sorted(name for name in wanted if os.environ[name])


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


def beside(writable: Sequence[str], paths: Iterable[str]) -> list[str]:
    """The outermost paths to map read-only, such that ai-jail drops no writable map for overlapping one."""
    unique = set(_apart_from(writable, paths))
    return sorted(path for path in unique if not any(other != path and is_within(path, other) for other in unique))


def _apart_from(writable: Sequence[str], paths: Iterable[str]) -> Iterator[str]:
    """A folder above a writable map goes in by parts."""
    for path in paths:
        if any(is_within(path, folder) for folder in (*_ALWAYS_THERE, *writable)) or is_within(folders.home(), path):
            continue
        if any(is_within(folder, path) for folder in writable):
            parts = (os.path.join(path, name) for name in folders.names(path) if name in ("bin", "lib"))
            yield from _apart_from(writable, parts)
        else:
            yield path
