"""`[capture] ignore_paths`: which tool calls keep no content."""

import os
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from aimem.events import Draft
from aimem.system import folders, settings, settings_files
from aimem.system.settings import Capture
from aimem.system.settings_files import SettingsError


class IgnoredPaths(NamedTuple):
    pattern: re.Pattern[str] | None = None
    everything: bool = False  # The setting could not be read, so no path is known to be safe.
    root: str = ""
    twins: tuple[str, ...] = ()  # Its other worktrees, where the same files are ignored.

    def covers(self, call: Draft, cwd: str) -> bool:
        """Does the call touch an ignored path? Any word of a shell command counts, since Codex reads files so."""
        if self.everything or self.pattern is None:
            return self.everything
        paths = list(call.files)
        if call.action == "shell":
            paths += re.findall(r"[^\s\"'`;|&<>()=]{1,1024}", call.text)[:2000]
            paths += [a or b for a, b in re.findall(r"'([^'\n]{1,1024})'|\"([^\"\n]{1,1024})\"", call.text)[:2000]]
        forms = {form for path in set(paths) for form in _forms(path, cwd)}
        forms |= {self.root + form[len(twin) :] for form in forms for twin in self.twins if form.startswith(twin + "/")}
        return any(map(self.pattern.fullmatch, forms))


def compile_patterns(patterns: Iterable[tuple[str, str]]) -> IgnoredPaths:
    """Compile patterns, each of which comes with the folder that it is relative to."""
    parts = [_translate(pattern, base) for pattern, base in patterns]
    return IgnoredPaths(re.compile("|".join(parts), re.DOTALL) if parts else None)


def _forms(path: str, cwd: str) -> set[str]:
    path = re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/)", lambda _: folders.home(), re.sub("[\0\ud800-\udfff]", "", path))
    path = os.path.normpath(os.path.join(cwd, path))
    return {unicodedata.normalize("NFC", form) for form in (path, os.path.realpath(path))}


def _translate(pattern: str, base: str) -> str:
    """A pattern as a regular expression. As in .gitignore, one with no slash holds at any depth."""
    pattern = unicodedata.normalize("NFC", pattern.strip().replace("\\", "/")).rstrip("/")
    if pattern.startswith("~/"):
        base, pattern = folders.home(), pattern[2:]
    elif pattern.startswith("/"):
        base = "/"
    elif "/" not in pattern or pattern.startswith("**/"):
        base, pattern = "/", f"**/{pattern}"
    pattern = os.path.normpath(pattern.lstrip("/")).removesuffix("/**")
    while pattern.startswith("../"):
        base, pattern = os.path.dirname(base), pattern[3:]
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", re.sub(r"(?:\*\*/)+", "**/", pattern))
    root = re.escape(unicodedata.normalize("NFC", os.path.realpath(base)).rstrip("/"))
    return f"{root}/{''.join(wildcards.get(piece) or re.escape(piece) for piece in pieces)}(?:/.*)?"


MAX_IGNORE_PATHS = 128


def from_settings(root: str, markers: tuple[str, ...]) -> IgnoredPaths:
    """The union of the user's patterns, relative to the checkout, and each marker's, relative to its folder."""
    sources = [(settings_files.user_file(), root), *((path, os.path.dirname(path)) for path in markers)]
    patterns = []
    for path, base in sources:
        listed = settings.read_table(path, "capture", Capture()).ignore_paths
        if len(listed) > MAX_IGNORE_PATHS:
            raise SettingsError(path, f"[capture] ignore_paths has more than {MAX_IGNORE_PATHS} patterns")
        patterns += [(pattern, base) for pattern in listed if pattern.strip()]
    return compile_patterns(patterns)
