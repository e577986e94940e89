"""Changes to the user's own files, gathered first so that they can be shown, then written.

A receipt in the settings folder notes what the files cannot say, such as that aimem created one.
"""

import os
from contextlib import suppress
from copy import deepcopy

from aimem.errors import AimemError
from aimem.events import Json
from aimem.system import files, folders

MAX_BYTES = 15 << 20


class LeftAlone(AimemError):
    def __init__(self, path: str, problem: object, remedy: str = "Mend it, then run this again.") -> None:
        super().__init__(f"{shown(path)} was left as it is: {problem}.\n{remedy}")


def shown(path: str) -> str:
    return "~" + path.removeprefix(folders.home()) if path.startswith(folders.home() + "/") else path


def _receipts_path() -> str:
    return os.path.join(folders.config_dir(), "installed.json")


class Changes:
    def __init__(self) -> None:
        self.remarks: list[str] = []
        self._stored = files.read_json(_receipts_path())
        self._receipts = deepcopy(self._stored)
        self._read: dict[str, bytes | None] = {}
        self._new: dict[str, str | None] = {}

    @property
    def known_paths(self) -> list[str]:
        return list(self._receipts)

    def text(self, path: str) -> str:
        """A file's text as it will be. Empty for a missing file."""
        return self._new[path] or "" if path in self._new else self.old_text(path)

    def old_text(self, path: str) -> str:
        try:
            return files.decode(self._bytes(path) or b"", keep_line_ends=True)
        except files.NotText as error:
            raise LeftAlone(path, error.cause, "Save it as UTF-8, then run this again.") from None

    def receipt(self, path: str) -> Json:
        if not isinstance(self._receipts.get(path), dict):
            self._receipts[path] = {}
        return self._receipts[path]  # type: ignore[no-any-return]

    def put(self, path: str, text: str) -> None:
        if not self.text(path).strip():
            self.receipt(path)["blank"] = None if self._bytes(path) is None else self.old_text(path)
        self._new[path] = text

    def take_out(self, path: str, text: str, *, is_blank: bool) -> None:
        """Set what is left. A file that held nothing before, and holds nothing now, goes back to how it was."""
        self._new[path] = self.receipt(path).pop("blank", text) if is_blank else text

    def delete(self, path: str) -> None:
        self.receipt(path).pop("blank", None)
        self._new[path] = None

    def verbs(self) -> dict[str, str]:
        """What would happen to each file."""
        verbs = {}
        for path, text in self._new.items():
            if self._bytes(path) is None:
                if text is not None:
                    verbs[path] = "create"
            elif text != self.old_text(path):
                verbs[path] = "delete" if text is None else "edit"
        return verbs

    def apply(self) -> None:
        """Write the changes. The receipt goes first, so that a kill leaves nothing that it does not know of."""
        verbs = self.verbs()
        for path, verb in verbs.items():
            target = os.path.realpath(path)
            if verb != "create" and not os.access(target, os.W_OK):
                raise LeftAlone(path, "it is read-only", "Make it writable, or add aimem's lines to it yourself.")
            if (files.read_bytes(target) if os.path.exists(target) else None) != self._bytes(path):
                raise LeftAlone(path, "another program changed it just now", "Run this again.")
        self._note_folders([path for path, verb in verbs.items() if verb == "create"])
        self._save({**self._stored, **{path: kept for path, kept in self._receipts.items() if kept}})
        for path in verbs:
            self._write(path)
        for folder in sorted(self._receipts, reverse=True):
            if "delete" in verbs.values() and self.receipt(folder).get("folder"):
                with suppress(OSError):
                    os.rmdir(folder)
                    del self._receipts[folder]
        self._save({path: kept for path, kept in self._receipts.items() if kept})

    def _bytes(self, path: str) -> bytes | None:
        if path not in self._read:
            if os.path.exists(path) and not (os.path.isfile(path) and os.access(path, os.R_OK)):
                raise LeftAlone(path, "it is not a file that can be read")
            if os.path.exists(path) and os.path.getsize(path) > MAX_BYTES:
                raise LeftAlone(path, "it is larger than 15 MiB")
            self._read[path] = files.read_bytes(path) if os.path.exists(path) else None
        return self._read[path]

    def _note_folders(self, created: list[str]) -> None:
        for folder in map(os.path.dirname, created):
            while not os.path.lexists(folder):
                self.receipt(folder)["folder"] = True
                folder = os.path.dirname(folder)

    def _write(self, path: str) -> None:
        text = self._new[path]
        if text is None:
            files.remove(os.path.realpath(path))
        else:
            files.replace_users_file(path, files.encode_like(self._bytes(path) or b"", text))

    def _save(self, receipts: Json) -> None:
        if receipts and receipts != files.read_json(_receipts_path()):
            files.write_json(_receipts_path(), receipts)
        elif not receipts and os.path.exists(_receipts_path()):
            files.remove(_receipts_path())
            with suppress(OSError):
                os.rmdir(folders.config_dir())
