"""Quotas from ai-usagebar's cache, if there is one. The account details in it are never passed on."""

import os
from collections.abc import Iterator

from aimem import clock
from aimem.events import Json
from aimem.harness_profiles.base import Quota
from aimem.shapes import mapping, number, sequence, string, total
from aimem.system import files, folders

_SOURCE = "ai-usagebar"
_WEEK = 7 * 86400


def quotas() -> Iterator[Quota]:
    root = os.path.join(folders.cache_home(), "ai-usagebar")
    for provider, read in (("anthropic", _anthropic), ("openai", _openai)):
        for account in ["", *folders.names(f"{root}/{provider}")]:
            path = os.path.join(root, provider, account, "usage.json")
            if fetched := files.modified(path):
                yield from read(files.read_json(path), account or "default", fetched)


def _anthropic(reply: Json, account: str, fetched: float) -> Iterator[Quota]:
    windows = [("all", 5 * 3600, mapping(reply.get("five_hour"))), ("all", _WEEK, mapping(reply.get("seven_day")))]
    windows.append(("sonnet", _WEEK, mapping(reply.get("seven_day_sonnet"))))
    for limit in map(mapping, sequence(reply.get("limits"))):
        if limit.get("kind") == "weekly_scoped":
            model = string(mapping(mapping(limit.get("scope")).get("model")).get("display_name"))
            windows.append((model.lower() or "scoped", _WEEK, limit))
    for pool, seconds, window in windows:
        used = number(window.get("utilization", window.get("percent")))
        yield Quota("claude", account, pool, _SOURCE, fetched, used, seconds, clock.moment(window.get("resets_at")))


def _openai(reply: Json, account: str, fetched: float) -> Iterator[Quota]:
    for name in ("primary_window", "secondary_window"):
        window = mapping(mapping(reply.get("rate_limit")).get(name))
        wait = number(window.get("reset_after_seconds"))
        resets = clock.moment(window.get("reset_at")) or (None if wait is None else fetched + wait)
        used = number(window.get("used_percent"))
        seconds = total(window.get("limit_window_seconds"))
        yield Quota("codex", account, "codex", _SOURCE, fetched, used, seconds, resets)
