"""Claude Code's auto-memory: a folder with one fact a file, and MEMORY.md as their index."""

import os
import re
from collections.abc import Iterator

from aimem import clock
from aimem.harness_profiles import claude
from aimem.learning import own_words
from aimem.learning.memory_folder import read_text
from aimem.setup.imported import ForeignPage, ForeignProject
from aimem.shapes import mapping, string
from aimem.store import worktrees
from aimem.system import files
from aimem.wiki import paths
from aimem.wiki.page import parse


def usual_folder(root: str) -> str:
    """Where it is for a checkout. All the worktrees of a repository share that of the main one."""
    chosen = string(files.read_json(f"{claude.home()}/settings.json").get("autoMemoryDirectory"))
    return chosen or f"{claude.home()}/projects/{re.sub('[^A-Za-z0-9]', '-', worktrees.main_top(root))}/memory"


def projects_in(folder: str) -> list[ForeignProject]:
    return [ForeignProject("", "", lambda: _notes(folder))] if any(paths.walk(folder)) else []


def _notes(folder: str) -> Iterator[ForeignPage]:
    for name, _ in sorted(paths.walk(folder)):
        page = parse(name, read_text(f"{folder}/{name}"))
        time = clock.from_seconds(files.modified(f"{folder}/{name}"))
        body = re.sub(r"(?m)^\s*[-*] \[[^\]]*\]\([^)]*\.md\).*\n?", "", page.body) if name == "MEMORY.md" else page.body
        if not re.sub(r"(?m)^#.*", "", body).strip():
            continue
        kind = str(mapping(page.fields.get("metadata")).get("type") or page.word("type"))
        title, tags = page.word("name") or page.title, [kind] if kind else []
        fields = {"title": title, "abstract": page.word("description"), "tags": tags}
        yield ForeignPage(f"notes/{paths.slug(os.path.splitext(name)[0], 120)}.md", fields, body, time)
        rule = body.strip().partition("\n\n")[0]
        if kind == "feedback" and len(rule) <= 1000 and not own_words.is_personal(rule):
            yield ForeignPage("_rules/", {}, rule, time)
