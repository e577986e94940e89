"""What every request of the browser page has in common: its parameters, and who makes it."""

from collections.abc import Mapping

from aimem.errors import UsageError
from aimem.store import registry, scope
from aimem.store.checkout import Checkout
from aimem.store.registry import GLOBAL, Project
from aimem.store.scope import Scope
from aimem.wiki import author
from aimem.wiki.author import Author

Given = Mapping[str, str]


def project(given: Given) -> Project:
    if found := GLOBAL if given.get("project") == GLOBAL.id else registry.by_id(given.get("project", "")):
        return found
    raise UsageError("there is no such project.\nChoose one from the list.")


def projects(given: Given) -> list[Project]:
    return [project(given)] if given.get("project") else registry.all_projects()


def scope_of(given: Given) -> Scope:
    """The scope of the project that is named. With none, one that is in no project."""
    if given.get("project", "") in ("", GLOBAL.id):
        return Scope(Checkout("", "", "", "", "", "default", (), False), None, None)
    return scope.of_project(project(given), given.get("workstream"))


def number(given: Given, name: str, default: int) -> int:
    text = given.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 9 else default


def owner() -> Author:
    return Author(f"{author.user()}, in the browser", is_agent=False)
