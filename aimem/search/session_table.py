"""Sessions as a table, for `aimem sessions` and the picker."""

from collections.abc import Sequence

from aimem import clock, titles
from aimem.search.session_list import Entry
from aimem.text import flat, strip_controls

_BRANCH = 24
_LEAST_TITLE = 30
_SPARED = ("WORKSTREAM", "EVENTS", "BRANCH")  # In the order in which a narrow screen loses them.


def lines(entries: Sequence[Entry], width: int, *, projects: bool = False, ids: bool = True) -> list[str]:
    """A heading, then a line for each. The title comes last, and is cut to a `width` other than 0."""
    rows = [_cells(entry) for entry in entries]
    names = [name for name in rows[0] if any(row[name] for row in rows)] if rows else []
    names = [name for name in names if (projects or name != "PROJECT") and (ids or name != "ID")]
    widths = {name: max(map(_width, [name, *(row[name] for row in rows)])) + 2 for name in names}
    for name in _SPARED:
        if width and width - sum(widths.values()) < _LEAST_TITLE:
            widths.pop(name, None)
    named = [titles.without_branch(one.title, one.branch) if "BRANCH" in widths else one.title for one in entries]
    heading = ({name: name for name in widths}, "TITLE")
    return [
        "".join(_padded(row[name] or "-", size) for name, size in widths.items())
        + fitted(flat(strip_controls(title)) or "(untitled)", max(10, width - sum(widths.values())) if width else 0)
        for row, title in (heading, *zip(rows, named, strict=True))
    ]


def _cells(entry: Entry) -> dict[str, str]:
    cells = {
        "ID": entry.short_id,
        "PROJECT": entry.owner.name,
        "HARNESS": entry.key.harness,
        "AGE": clock.short_age(clock.to_seconds(entry.updated_at)),
        "STATUS": entry.status,
        "EVENTS": str(entry.events),
        "BRANCH": fitted(entry.branch, _BRANCH),
        "WORKSTREAM": fitted(entry.workstream, _BRANCH),
    }
    return {name: flat(strip_controls(text)) for name, text in cells.items()}


def fitted(text: str, width: int) -> str:
    """The text, cut to so many columns of a terminal. 0 is no limit."""
    if not width or _width(text) <= width:
        return text
    text = text[: width - 1]
    while _width(text) >= width:
        text = text[:-1]
    return f"{text.rstrip()}…"


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(0, wcswidth(text))
