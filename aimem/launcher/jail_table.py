"""The `[commands.aimem]` table of `~/.ai-jail`, merged into whatever the user has there."""

import os
from collections.abc import Sequence

import tomlkit
from tomlkit.exceptions import TOMLKitError

from aimem.errors import AimemError
from aimem.launcher.jail_needs import Needs
from aimem.system import folders


def path() -> str:
    return os.path.join(folders.home(), ".ai-jail")


def merged(text: str, needs: Needs, commands: Sequence[str]) -> tuple[str, list[str]]:
    """Merge our table into the text, and return that with remarks. The user's comments and choices stay."""
    newline = "\r\n" if "\r\n" in text else "\n"
    lists = {"ro_maps": needs.read_only, "rw_maps": needs.writable, "env_pass": needs.variables}
    remarks = []
    try:
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        for command in commands:
            table = document.setdefault("commands", tomlkit.table(is_super_table=True)).setdefault(
                command, tomlkit.table()
            )
            # The first lets a harness reach its provider. The second keeps ai-jail from writing into the checkout.
            table.setdefault("no_save_config", True)
            if not table.setdefault("network", True):
                remarks.append(
                    f"[commands.{command}] keeps your network = false, so no harness can reach its provider."
                )
            if table.setdefault("no_worktree", False):
                remarks.append(f"[commands.{command}] keeps your no_worktree = true, so no run starts in a worktree.")
            for item in [item for item in table.get("rw_maps", []) if _holds_any(item, needs.read_only)]:
                table["rw_maps"].remove(item)  # ai-jail would drop it, with a warning at every start.
                remarks.append(f"{item} now goes in by parts, so that the files which run code are read-only.")
            for name, wanted in lists.items():
                have = {os.path.expanduser(item).rstrip("/") for item in table.get(name, [])}
                for item in [item.rstrip("/") for item in wanted if item.rstrip("/") not in have]:
                    table.setdefault(name, tomlkit.array().multiline(True)).append(_short(item))
    except (TOMLKitError, AttributeError, TypeError) as error:
        raise AimemError(
            f"{path()} was left as it is, because it cannot be read: {error}.\n"
            "Mend it, or paste in the table that `aimem jail` prints."
        ) from None
    return tomlkit.dumps(document).replace("\n", newline), remarks


def _holds_any(item: str, paths: Sequence[str]) -> bool:
    return any(folders.is_within(path, os.path.expanduser(item)) for path in paths)


def _short(item: str) -> str:
    return "~" + item.removeprefix(folders.home()) if item.startswith(folders.home() + "/") else item
