"""Telling the pages that aimem made from those that someone has written or changed."""

from aimem.events import digest
from aimem.wiki.page import Page

TYPED = "typed in"  # How the `origin` starts of a rule that was learned from sessions.
HABIT = "asked for in three sessions or more"
KEPT = ", kept by "  # And how it goes on once the user has kept it.


def seal_of(page: Page) -> str:
    """Stored as `generated`. If it no longer matches, someone else has changed the page, and it is theirs."""
    fields = sorted((name, str(value)) for name, value in page.fields.items() if name != "generated")
    return "aimem-" + digest(f"{fields}{page.body}", 12)


def is_generated(page: Page) -> bool:
    return page.word("generated") == seal_of(page)


def is_learned(rule: Page) -> bool:
    """Else the user wrote, kept or edited it, and it leaves only by their word."""
    origin = rule.word("origin")
    return origin.startswith((TYPED, HABIT)) and KEPT not in origin and is_generated(rule)
