"""What a harness needs of its own files inside a jail.

ai-jail cannot keep one file read-only inside a folder that is writable. So a folder goes in by parts, where the
harness allows that. Whatever else it writes there vanishes with the jail, and so never runs outside.
"""

import os
from typing import NamedTuple

from aimem.system import folders

SCRIPTS = "*.md *.sh *.py *.js"  # Instructions, and the programs that settings name.
PROVIDER_KEYS = tuple(
    f"{name}_API_KEY"
    for name in "ANTHROPIC OPENAI GEMINI OPENROUTER GROQ XAI DEEPSEEK MISTRAL CEREBRAS ZAI AZURE_OPENAI".split()
)


class State(NamedTuple):
    kept: list[str]  # Writable, and there afterwards. Folders end in a slash, and are made if need be.
    read_only: list[str]

    def __or__(self, other: "State") -> "State":
        return State(self.kept + other.kept, self.read_only + other.read_only)


def whole(*paths: str) -> State:
    """Folders that cannot be parted, as when a database lies beside the settings."""
    return State([f"{os.path.expanduser(path).rstrip('/')}/" for path in paths if path], [])


def parted(folder: str, kept: str, read_only: str) -> State:
    """The `kept` names of a folder, and of the others those that fit a `read_only` pattern."""
    from fnmatch import fnmatchcase  # Every launch loads this module.

    folder = os.path.expanduser(folder)
    names = [name for name in folders.names(folder) if os.path.exists(f"{folder}/{name}")]
    writable = [name for name in kept.split() if name.endswith("/") or name in names]
    others = (name for name in names if name not in writable and f"{name}/" not in writable)
    fixed = [name for name in others if any(fnmatchcase(name, pattern) for pattern in read_only.split())]
    return State([f"{folder}/{name}" for name in writable], [f"{folder}/{name}" for name in fixed])
