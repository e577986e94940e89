"""The command lines that run this very aimem."""

import os
import shlex
import sys

from aimem.system import folders


def own_command(*args: str) -> list[str]:
    """The command that runs this very aimem, whatever the PATH, the PYTHON variables and the folder hold."""
    return [sys.executable, "-E", "-P", os.path.join(os.path.dirname(os.path.dirname(__file__)), "__main__.py"), *args]


def lasting_command(*args: str) -> list[str]:
    """The command for a settings file. It outlives an upgrade, and blocks nothing once aimem is gone."""
    package = os.path.dirname(os.path.dirname(__file__))
    only_on_pythonpath = os.path.dirname(package) in os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return own_command(*args) if only_on_pythonpath else [sys.executable, "-E", "-P", "-m", "aimem", *args]


def typed_command() -> str:
    """The command that an agent types. It is a path if need be, since Codex's login shell may reset PATH."""
    script = os.path.join(os.path.dirname(sys.executable), "aimem")
    usual = (f"{folder}/aimem" for folder in ("/usr/local/bin", "/usr/bin", f"{folders.home()}/.local/bin"))
    if any(os.path.realpath(path) == script for path in usual):
        return "aimem"
    return shlex.quote(script) if os.path.exists(script) else f"{shlex.quote(sys.executable)} -m aimem"
