"""A page's text: optional YAML front matter, then Markdown. Reading never fails, and editing keeps the rest."""

import posixpath
import re
from typing import NamedTuple

from aimem.events import Json, digest
from aimem.shapes import sequence
from aimem.system.settings_files import as_bool, respelled

_FRONT = r"(?s)\A\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)"
DRAFTED = "drafted"  # The status of a page that a model wrote. It is found by search, and never briefed.
REVERSED = "reversed"  # Of a decision. It is still found, with a link to the later one.
INACTIVE = ("waiting", "rejected", "superseded")  # A page with such a status reaches no agent.
_LEARNED = ("session", "decision", "gotcha", "procedure")
_KINDS = {
    "sessions": "session",
    "decisions": "decision",
    "gotchas": "gotcha",
    "procedures": "procedure",
    "_rules": "rule",
    "_slots": "slot",
    "_handoffs": "handoff",
    "conflicts": "conflict",
    "_proposed": "proposal",
}


class Page(NamedTuple):
    path: str
    block: str  # The front matter as it was written, without its two rules.
    fields: Json
    body: str
    problem: str = ""  # Why the front matter could not be read. It is then left alone.
    teammate: str = ""  # Who it came from, if not from the user; see `teammates`.

    @property
    def text(self) -> str:
        return f"---\n{self.block}---\n{self.body}" if self.block else self.body

    @property
    def version(self) -> str:
        return digest(self.text, 12)

    @property
    def title(self) -> str:
        heading = re.search(r"(?m)^# +(.+)$", re.sub(r"(?s)```.*?```", "", self.body[:4000]))
        name = (self.kind == "rule" and self.abstract[:100]) or posixpath.basename(self.path)[:-3]
        return self.word("title") or (heading[1].strip() if heading else name)

    @property
    def abstract(self) -> str:
        prose = (line for line in self.body[:4000].splitlines() if line.strip() and not line.startswith(("#", "```")))
        return (
            self.word("abstract") or self.word("summary") or self.word("description") or next(prose, "").strip()[:300]
        )

    @property
    def kind(self) -> str:
        return _KINDS.get(self.path.partition("/")[0]) or self.word("kind") or "note"

    @property
    def status(self) -> str:
        return "waiting" if self.kind == "proposal" else self.word("status").lower()

    @property
    def asks_for_pin(self) -> bool:
        return self.word("pinned") == "waiting"

    @property
    def pinned(self) -> bool:
        return self.kind == "slot" or self.pinned_by_name

    @property
    def pinned_by_name(self) -> bool:
        try:
            return self.kind not in ("conflict", "proposal") and as_bool(self.fields.get("pinned") or False)
        except ValueError:
            return False

    @property
    def links(self) -> list[str]:
        """The pages that it links to, without `.md`. A wikilink starts at the root, a Markdown link at the page."""
        wiki = [target.strip() for target in re.findall(r"\[\[([^\]\[|#\n]{1,300})[^\]\[\n]{0,300}\]\]", self.body)]
        plain = [target.replace("%20", " ") for target in re.findall(r"\]\(([^():#\n]{1,300}\.md)[)#]", self.body)]
        plain = [posixpath.normpath(posixpath.join(posixpath.dirname(self.path), target)) for target in plain]
        return list(dict.fromkeys(target.removesuffix(".md") for target in (*wiki, *plain)))

    @property
    def mentioned_files(self) -> list[str]:
        """Relative paths in backticks."""
        return list(dict.fromkeys(re.findall(r"`(\w[\w.-]*(?:/[\w.-]+)+\.[a-z]{1,5})`", self.body)))

    def word(self, name: str) -> str:
        value = self.fields.get(name)
        return " ".join(value.split()) if isinstance(value, str) else ""

    def words(self, name: str) -> list[str]:
        """A field as a list, also when it is written as `a, b`."""
        value = self.fields.get(name)
        items = value.split(",") if isinstance(value, str) else sequence(value)
        return [word for item in items if isinstance(item, str) and (word := item.strip().removeprefix("#"))]

    def to_json(self) -> Json:
        names = ("path", "title", "kind", "abstract", "pinned", "links", "body")
        found = {"page_id": self.version, **{name: getattr(self, name) for name in names}}
        found |= {name: self.words(name) for name in ("tags", "entities")}
        return {**found, "teammate": self.teammate} if self.teammate else found


def parse(path: str, text: str) -> Page:
    front = re.match(_FRONT, text)
    if not front or not re.search(r"(?m)^\s*[\"']?[\w -]+[\"']?\s*:", front[1] or ""):  # Else two horizontal rules.
        return Page(path, "", {}, text)
    import yaml

    block, body = front[1], text[front.end() :]
    try:
        if len(block) > 64_000 or block.count("[") + block.count("{") + block.count("- - ") > 2000:
            raise yaml.YAMLError("it is too large")
        # Every value is read as text, so that `no`, `1.10` and a date stay what was written.
        fields = yaml.load(
            block.replace("\t", "  ").replace("\xa0", " "), getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        )
        if not isinstance(fields, dict):
            raise yaml.YAMLError("it is not a list of `name: value` lines")
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = f"line {mark.line + 2}: {getattr(error, 'problem', '')}" if mark else str(error).partition("\n")[0]
        # Most such faults are one unquoted colon. The other lines still say whether the page is pinned.
        lines = {name: value.strip("\"' ") for name, value in re.findall(r"(?m)^\s*([\w-]+)\s*: *(.+)$", block)}
        return Page(path, block, respelled(lines), body, problem)
    return Page(path, block, respelled(fields), body)


def edited(page: Page, body: str, changes: Json) -> Page:
    """The page with a new body and changed keys. Comments, order and other keys stay, and None removes a key."""
    block = page.block
    for name, value in changes.items():
        if page.problem:
            break
        entry = "" if value is None else _yaml_entry(name, value)
        old = rf"(?mi)^[\"']?{re.escape(name)}[\"']? *:.*\n(?:(?:[ \t]|- ).*\n|\n(?=[ \t]))*"
        before, *after = re.split(old, block)  # A key that stands twice goes twice.
        block = before + entry + "".join(after)
    return parse(page.path, Page(page.path, block, {}, body.rstrip("\n") + "\n").text)


def _yaml_entry(name: str, value: object) -> str:
    import yaml

    flow = None if isinstance(value, list) else False  # A list goes on one line.
    return yaml.safe_dump({name: value}, allow_unicode=True, width=10_000, default_flow_style=flow)


LEARNING = 2  # Raise it when the consolidator judges otherwise. What it made before is then judged again.
PROCEDURES = "procedures/build-and-test.md"

TYPED = "typed in"  # How the `origin` starts of a rule that was learned from sessions.
HABIT = "asked for in three sessions or more"
NOTED = "written into"
LEARNED_ORIGINS = (TYPED, HABIT, NOTED)
QUOTED = ", quoted by "  # How it goes on if an agent pointed the sentence out,
KEPT = ", kept by "  # and once the user has kept it.


def fingerprint_of(page: Page) -> str:
    """The hash that is stored as `generated`. If it no longer matches, someone has changed the page."""
    fields = sorted((name, str(value)) for name, value in page.fields.items() if name != "generated")
    return "aimem-" + digest(f"{fields}{page.body}", 12)


def is_generated(page: Page) -> bool:
    return page.word("generated") == fingerprint_of(page)


def is_learned(rule: Page) -> bool:
    """Was the rule learned from sessions? Else the user wrote, kept or edited it, and only they remove it."""
    origin = rule.word("origin")
    return origin.startswith(LEARNED_ORIGINS) and KEPT not in origin and is_generated(rule)


def learning_of(page: Page) -> int:
    """The `LEARNING` that made the page from sessions. 0 if a person, an agent, a model or an import had a hand."""
    if page.kind == "rule":
        is_ours = is_learned(page)
    else:
        is_ours = page.kind in _LEARNED and not (page.word("origin") or page.word("dream")) and is_generated(page)
    if not is_ours or page.teammate:
        return 0
    return int(page.word("learning")) if re.fullmatch("[0-9]{1,4}", page.word("learning")) else 1
