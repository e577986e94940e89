"""What an agent may do to a wiki. Whatever would be told to every later session waits for the user first."""

import os

from aimem.errors import AimemError, UsageError
from aimem.events import Json
from aimem.sanitizer.gate import clean
from aimem.store.registry import Project
from aimem.wiki import paths, reading, teammates
from aimem.wiki.author import Author, is_agents
from aimem.wiki.page import INACTIVE, PROCEDURES, Page, edited, parse

WAITS = "It waits for the user, in `aimem review`."


def is_guarded(project: Project, page: Page) -> bool:
    """May only the user change or delete it?"""
    if page.status == "waiting" and not page.teammate:
        return False
    return project.is_global or page.kind == "rule" or page.pinned_by_name or page.status in INACTIVE


def needs_proposal(project: Project, old: Page | None, author: Author) -> bool:
    if not author.is_agent or old is None:
        return False
    return is_guarded(project, old._replace(teammate=teammates.of_project(project.ids).who(old.path)))


def proposal(path: str, new: Page | None, author: Author) -> Page:
    """The page that proposes `new` for a path: its body is the whole new text. None proposes a deletion."""
    fields = {"status": "waiting", "origin": author.name, "proposes": "change" if new else "deletion"}
    front = edited(Page(paths.PROPOSED + path, "", {}, ""), "", fields)
    return front._replace(body=new.text if new else "")


def proposed(page: Page) -> Page | None:
    """What a proposal would make of its page. None for a deletion."""
    return None if page.word("proposes") == "deletion" else parse(paths.original_of(page.path), page.body)


def signed(project: Project, page: Page, old: Page | None, author: Author) -> Page:
    """The page as this author may store it: signed if it is briefed, and waiting if an agent's would steer."""
    if not author.is_agent:
        if page.kind == "rule":
            return edited(page, page.body, {"origin": author.name, "status": "kept"})
        is_rewritten = is_agents(page.word("origin")) and not (old and old.body.strip() in page.body)
        return edited(page, page.body, {"origin": None}) if is_rewritten else page
    is_standing = page.kind == "rule" or (page.kind == "slot" and not page.path.startswith("_slots/"))
    must_wait = project.is_global or is_standing or bool(old and old.status == "waiting")
    wanted: Json = {"status": "waiting"} if must_wait else {}
    wanted |= {"pinned": "waiting"} if page.pinned_by_name else {}
    wanted |= {"origin": author.name} if wanted or page.kind == "slot" or page.path == PROCEDURES else {}
    result = edited(page, page.body, wanted)
    stored = parse(page.path, clean(result.text))
    if stored.kind != page.kind or stored.pinned_by_name or any(stored.word(n) != v for n, v in wanted.items()):
        raise UsageError("aimem cannot add to that front matter.\nWrite it as plain `name: value` lines.")
    return result


def waits(page: Page) -> bool:
    return page.status == "waiting" or page.asks_for_pin


def news(folder: str) -> str:
    """What the user is told once something new waits in the wiki in this folder."""
    return f"something new waits for you in `aimem review`, for {os.path.basename(folder)}."


def require_writable(path: str, author: Author) -> None:
    if author.is_agent and path.lower().startswith(paths.PROPOSED):
        raise AimemError(f"{paths.PROPOSED} is kept by aimem, for the user's review.\nChange the page itself.")


def is_hidden(project: Project, path: str, reader: Author) -> bool:
    if not reader.is_agent:
        return False
    page = reading.load(paths.folder_of(project), path, teammates.of_project(project.ids))
    return path.startswith(paths.PROPOSED) or bool(page and page.status in INACTIVE)


def require_readable(project: Project, given: str, reader: Author) -> None:
    folder = paths.folder_of(project)
    if is_hidden(project, paths.spelled_as_stored(folder, paths.check(folder, given)), reader):
        raise AimemError(
            "that page waits for the user's review, or was rejected or superseded, so no agent is shown it.\n"
            "The user can read it in their own terminal."
        )
