"""Codex's context and quotas, from the end of a rollout."""

import re
from itertools import islice

from aimem import clock
from aimem.harness_profiles import drafts, jsonl
from aimem.harness_profiles.base import Quota, Source, Usage
from aimem.shapes import mapping, number, string, total


def usage(source: Source) -> Usage:
    """Read context and quotas from the `token_count` events. Codex records no cost."""
    path, found = source.paths[-1], Usage()
    account = drafts.account_of(re.split("/(?:archived_)?sessions/", path)[0], ".codex")
    quotas: dict[tuple[str, int | None], Quota] = {}
    for record in islice(jsonl.newest_first(path, b'"token_count"', 1 << 20), 50):
        payload = mapping(record.get("payload"))
        observed = clock.moment(record.get("timestamp")) or source.updated
        info = mapping(payload.get("info"))
        limits = mapping(payload.get("rate_limits"))
        tokens = total(mapping(info.get("last_token_usage")).get("total_tokens"))
        if tokens and found.context_tokens is None:
            found = Usage(None, tokens, total(info.get("model_context_window")), None, observed)
        # The weekly window has been seen as either, so a window is known by its length.
        for window in filter(None, (mapping(limits.get("primary")), mapping(limits.get("secondary")))):
            pool = string(limits.get("limit_id")) or "codex"
            seconds = total((number(window.get("window_minutes")) or 0) * 60)
            wait = number(window.get("resets_in_seconds"))
            resets = clock.moment(window.get("resets_at")) or (None if wait is None else observed + wait)
            quota = Quota(
                "codex", account, pool, "rollout", observed, number(window.get("used_percent")), seconds, resets
            )
            quotas.setdefault((pool, seconds), quota)
    turn = next(jsonl.newest_first(path, b'"turn_context"', 1 << 20), {})
    return found._replace(
        model=string(mapping(turn.get("payload")).get("model")) or None, quotas=tuple(quotas.values())
    )
