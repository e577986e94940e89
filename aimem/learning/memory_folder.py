"""A project's `.memory/` folder: `long-term.md`, and `session/YYYY-MM-DD-<slug>.md`."""

import os
import re

from aimem import clock
from aimem.errors import AimemError
from aimem.learning import own_words, review, rules
from aimem.learning.page_batch import PageBatch
from aimem.sanitizer.gate import clean
from aimem.store import notices
from aimem.store.registry import Project
from aimem.system import files, folders
from aimem.system.files import decode
from aimem.text import clip
from aimem.wiki import paths, reading
from aimem.wiki.page import parse

_MARK = "<!-- Exported by aimem, which writes this file again at each export. -->"


def read_text(path: str) -> str:
    """The sanitized start of a file. Empty for one that is not text, or is a link: a clone's may lead anywhere."""
    try:
        return "" if os.path.islink(path) else clean(clip(decode(files.read_bytes(path), path), paths.PAGE_BYTES // 2))
    except files.NotText as error:
        notices.mention(f"{path} was passed over: {error.cause}. Save it as UTF-8, and run this again.")
        return ""


def import_folder(batch: PageBatch, folder: str) -> None:
    """Import a `.memory/` folder. It may have come with a clone, so its entries wait for the user."""
    if not os.path.isdir(folder):
        raise AimemError(f"{folder} is not a folder.\nName one that holds long-term.md or session/.")
    _take_in_entries(batch, f"{folder}/long-term.md")
    for name in folders.names(f"{folder}/session"):
        if name.endswith(".md"):
            _take_in_session(batch, f"{folder}/session/{name}")


def _take_in_entries(batch: PageBatch, path: str) -> None:
    text, category = read_text(path), "project notes"
    if _MARK in text:
        return
    when = clock.from_seconds(files.modified(path))
    for line in re.sub(r"\n[ \t]+(?=[^\s*+-])", " ", text).splitlines():
        if line.startswith("#"):
            named = (name for name in rules.CATEGORIES if name.rstrip("s").split()[-1] in line.lower())
            category = next(named, "project notes")
        elif (item := re.match(r"\s*(?:[-*+]|\d+\.)\s+(.+)", line)) and not own_words.is_personal(item[1]):
            rules.suggest(batch, rules.Proposed(item[1].strip()[:1000], category, ".memory/long-term.md", when))


def _take_in_session(batch: PageBatch, path: str) -> None:
    name, text = os.path.basename(path), read_text(path)
    if not text.strip() or _MARK in text:
        return
    page = parse(name, text)
    said = page.word("status") or "".join(re.findall(r"(?im)^\W*status\W+(active|paused|done)\b", text)[:1])
    status = "paused" if said.lower() in ("active", "paused") else "done"
    when = clock.normalise(name[:10]) or clock.from_seconds(files.modified(path))
    fields = {"title": page.title, "status": status, "origin": ".memory"}
    batch.generate(f"sessions/{paths.slug(name[:-3], 120) or 'session'}.md", fields, page.body, when)


def export(project: Project, folder: str) -> int:
    """Write the folder, and count the files written. The user's own stay, their long-term.md under a new name."""
    if os.path.islink(folder) or os.path.islink(f"{folder}/session"):
        raise AimemError(f"{folder} leads through a symlink, so nothing was written.\nMake it a real folder.")
    kept = [entry for entry in review.entries(project) if entry.status == "kept"]
    lines = ["# Long-term memory"]
    for category in rules.CATEGORIES:
        own = [
            e for e in kept if e.category == category or (category == "rules" and e.category not in rules.CATEGORIES)
        ]
        lines += [f"\n## {category.capitalize()}", *(f"- {entry.text}" for entry in own)]
    texts = {"long-term.md": "\n".join(lines) + "\n"}
    wiki = paths.folder_of(project)
    for path, _ in paths.walk(wiki, "sessions/"):
        if page := reading.load(wiki, path):
            texts[f"session/{os.path.basename(path)}"] = (
                f"# {page.title}\n\nStatus: {page.word('status')}\n\n{page.body}"
            )
    if os.path.exists(theirs := f"{folder}/long-term.md") and _MARK not in read_text(theirs):
        os.rename(theirs, f"{folder}/long-term.before-{clock.now()[:19].replace(':', '')}.md")
    if not os.path.lexists(f"{folder}/.gitignore"):
        files.replace(f"{folder}/.gitignore", b"*\n")
    ours = {
        name: text
        for name, text in texts.items()
        if not os.path.lexists(f"{folder}/{name}") or _MARK in read_text(f"{folder}/{name}")
    }
    for name, text in ours.items():
        files.replace(f"{folder}/{name}", f"{text}\n{_MARK}\n".encode(), durable=False)
    return len(ours)
