"""First pages for an old project, from what its checkout already says."""

import os
import re
from collections import Counter

from aimem import clock, wording
from aimem.learning import memory_folder, rule_signals, rules
from aimem.learning.memory_folder import read_text
from aimem.learning.page_batch import PageBatch
from aimem.system.git import git
from aimem.text import clip, flat, quote, sentences
from aimem.wiki.page import parse

_INSTRUCTIONS = (
    *("AGENTS.md", "CLAUDE.md", "CRUSH.md", "GEMINI.md", "QWEN.md"),
    *(".cursorrules", ".github/copilot-instructions.md"),
)
_COMMITS = 2000


def first_pages(batch: PageBatch, root: str) -> None:
    tracked = [path for path in git(root, "ls-files", "-z").split("\0") if path] or sorted(os.listdir(root))
    when = clock.normalise(git(root, "log", "-1", "--format=%cI").strip()) or clock.now()
    pages = {
        "Overview": _overview(root, tracked),
        "Documentation": _documentation(root, tracked),
        "History": _history(root, set(tracked)),
    }
    for title, body in pages.items():
        if body:
            batch.generate(f"project/{title.lower()}.md", {"title": title, "tier": "semantic"}, body, when)
    for name in _INSTRUCTIONS:  # The user may not have written these, so they wait.
        for line in read_text(f"{root}/{name}").splitlines()[:1000]:
            for signal in rule_signals.find(line.replace("**", "")):
                rules.suggest(batch, rules.Proposed(signal.text, rules.category_of(signal.text), name, when))
    if os.path.isdir(f"{root}/.memory"):
        memory_folder.import_folder(batch, f"{root}/.memory")


def _overview(root: str, tracked: list[str]) -> str:
    name = next((path for path in sorted(os.listdir(root)) if re.fullmatch(r"(?i)readme(\.\w+)?", path)), "")
    readme = read_text(f"{root}/{name}") if name else ""
    prose = [part for part in re.split(r"\n\s*\n", re.sub(r"(?s)```.*?```", "", readme)) if re.match(r"\s*\**\w", part)]
    blocks = re.findall(r"(?ms)^```(?:sh|bash|shell|console)\n(.*?)^```", readme)
    lines = (line.strip() for block in blocks for line in block.splitlines())
    commands = [line.removeprefix("$ ") for line in lines if line[:1] not in "#"]
    layout = Counter(path.partition("/")[0] for path in tracked if "/" in path)
    sections = {
        f"From {name}": quote("\n\n".join(prose[:2]), 1200) if prose else "",
        f"Commands in {name}": "\n".join(f"    {command}" for command in list(dict.fromkeys(commands))[:12]),
        "Layout": "\n".join(f"- `{flat(folder)}/`: {count} files" for folder, count in layout.most_common(12)),
    }
    return "\n\n".join(f"## {title}\n{text}" for title, text in sections.items() if text)


def _documentation(root: str, tracked: list[str]) -> str:
    documents = [path for path in tracked if re.search(r"(?:^[^/]*|(?:^|/)(?:docs?|adrs?)/.*)\.md$", path)]
    pages = [
        parse(path, read_text(f"{root}/{path}")) for path in documents[:80] if not path.lower().startswith("readme")
    ]
    return "\n".join(
        f"- `{flat(page.path)}`: {clip(flat(page.title), 80)}. {clip(flat(page.abstract), 160)}"
        for page in pages
        if page.body
    )


def _history(root: str, tracked: set[str]) -> str:
    options = "--no-merges --no-show-signature --no-renames --name-only".split()
    log = git(root, "log", f"-{_COMMITS}", *options, "--format=%x00%h %as%x01%B%x01")
    changed, reasons, latest = Counter[str](), [], []
    for entry in log.split("\0")[1:]:
        label, message, names = [*entry.split("\x01"), "", ""][:3]
        subject, _, body = message.strip().partition("\n")
        changed.update(name for name in names.splitlines() if name in tracked)
        latest.append(f"- {label}: {clip(flat(subject), 120)}")
        why = [s for s in sentences(re.sub(r"(?<!\n)\n(?!\n)", " ", body)) if re.search(wording.EXPLAINS_CHOICE, s)]
        if why or subject.startswith("Revert") or " because " in subject:
            reasons.append(f"{latest[-1]}. {clip(flat(' '.join(why[:2])), 300)}".rstrip(". "))
    busiest = [f"- `{flat(name)}`: {count} commits" for name, count in changed.most_common(10) if count > 1]
    sections = {"Choices and reverts": reasons[:30], "Files that change most": busiest, "Latest commits": latest[:10]}
    return "\n\n".join(f"## {title}\n" + "\n".join(lines) for title, lines in sections.items() if lines)
