"""Tokens spent today. The most that a call can cost is counted before it is made, so no race or kill passes the cap."""

from datetime import date
from typing import Literal

from aimem.errors import AimemError
from aimem.events import Json
from aimem.system import files, folders, locks

Purpose = Literal["llm", "embeddings"]


class CapReached(AimemError):
    def __init__(self, purpose: Purpose, spent: int, wanted: int, cap: int) -> None:
        super().__init__(
            f"today's cap of {cap:,} tokens has no room for a call of up to {wanted:,} ({spent:,} are spent).\n"
            f"It starts again tomorrow; [{purpose}] daily_tokens sets it."
        )


def path() -> str:
    return folders.data_path("state", "spend.json")


def today() -> dict[str, int]:
    stored = files.read_json(path())
    counts: Json = stored if stored.get("day") == date.today().isoformat() else {}
    return {name: value if isinstance(value := counts.get(name), int) else 0 for name in ("llm", "embeddings")}


def add(purpose: Purpose, tokens: int, cap: int | None = None) -> None:
    """Add to today's spend. With a cap this reserves, and raises past it; without, it corrects a reservation."""
    with locks.held("spend"):
        spent = today()
        if cap is not None and spent[purpose] + tokens > cap:
            raise CapReached(purpose, spent[purpose], tokens, cap)
        files.write_json(path(), {**spent, purpose: max(0, spent[purpose] + tokens), "day": date.today().isoformat()})


def estimate(text: str) -> int:
    """Estimate a text's tokens, on the high side: prose has about four bytes to one, and code about three."""
    return len(text.encode()) * 2 // 5 + 20


def bytes_for(tokens: int) -> int:
    """The most text for which `estimate` stays within so many tokens."""
    return (tokens - 20) * 5 // 2
