"""An event's row number says which session it is in, where, and of what class. Ranking so needs no join."""

from aimem.events import Event

SESSION_SHIFT = 24
CLASS_BITS = 2
STEP = 1 << CLASS_BITS  # From one event of a session to the next.
FIRST_PAGE = 1 << 30  # A wiki page is numbered like a session, and above any.

REQUEST, REPLY, CALL, OUTPUT = range(STEP)
CLASS_SQL = f"row & {STEP - 1}"
IS_REQUEST_SQL = f"{CLASS_SQL} = {REQUEST}"


def row_of(session: int, place: int, event: Event) -> int:
    if event.kind in ("message", "compaction"):
        kind = REQUEST if event.role == "user" or event.opens_turn else REPLY  # An approved plan says what is asked.
    else:
        kind = CALL if event.kind == "tool_call" else OUTPUT
    return session << SESSION_SHIFT | place << CLASS_BITS | kind


def is_page(row: int) -> bool:
    return row >> SESSION_SHIFT >= FIRST_PAGE


def span_of(session: int) -> tuple[int, int]:
    """The first and last row that a session can have."""
    return session << SESSION_SHIFT, (session + 1 << SESSION_SHIFT) - 1
