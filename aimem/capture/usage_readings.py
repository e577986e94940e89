"""Usage that supervisors have saved in `state/usage/`, and what the quotas in it amount to.

The folder lets a reader outside a jail see what only the run inside could. That run can write anything there, so
every field is checked on the way in.
"""

import os
import time
from collections.abc import Iterable

from aimem import clock
from aimem.events import SessionKey, digest
from aimem.harness_profiles.base import Quota, Usage
from aimem.sanitizer.gate import clean, seal
from aimem.shapes import mapping, number, sequence, string, total
from aimem.system import files, folders

_UNDATED_SECONDS = 3600  # How long a refusal that names no reset time is believed.
_KEPT_SESSIONS = 50
_WHOLE_ACCOUNT = ("all", "codex")


def folder() -> str:
    return folders.data_path("state", "usage")


def name_of(key: SessionKey) -> str:
    return f"{key.harness}-{digest(str(key))}.json"


def save(key: SessionKey, usage: Usage) -> None:
    """Store a session's usage. A window that this reading lacks keeps its last figure."""
    earlier = load(name_of(key))
    window = usage.context_window or earlier.context_window
    usage = usage._replace(context_window=window, quotas=tuple(newest([*usage.quotas, *earlier.quotas])))
    if usage != earlier:
        stored = {**usage._asdict(), "quotas": [quota._asdict() for quota in usage.quotas]}
        files.replace(f"{folder()}/{name_of(key)}", seal(stored).line, durable=False)
        paths = sorted((f"{folder()}/{name}" for name in folders.names(folder())), key=files.modified)
        for path in paths[:-_KEPT_SESSIONS]:
            files.remove(path)


def load(name: str) -> Usage:
    stored = files.read_json(os.path.join(folder(), name))
    quotas = tuple(
        Quota(
            label(q.get("harness")), label(q.get("account")), label(q.get("limit")), label(q.get("source")),
            clock.moment(q.get("observed_at")) or 0.0, number(q.get("used_percent")), total(q.get("window_seconds")),
            clock.moment(q.get("resets_at")),
        )
        for q in map(mapping, sequence(stored.get("quotas"))[:20])
    )  # fmt: skip
    tokens = total(stored.get("context_tokens"))
    window = total(stored.get("context_window"))
    cost = number(stored.get("cost_usd"))
    answered = clock.moment(stored.get("answered_at"))
    return Usage(label(stored.get("model")) or None, tokens, window, cost, answered, quotas)


def label(value: object) -> str:
    return " ".join(clean(string(value)[:500]).split())[:128]


def stored() -> dict[str, Usage]:
    return {name: load(name) for name in folders.names(folder())[: 2 * _KEPT_SESSIONS] if name.endswith(".json")}


def stored_quotas() -> list[Quota]:
    return current((name.partition("-")[0], usage) for name, usage in stored().items())


def current(usages: Iterable[tuple[str, Usage]], others: Iterable[Quota] = ()) -> list[Quota]:
    """The newest reading of each window. A refusal is void once its harness has been answered again."""
    quotas, answered = list(others), dict[str, float]()
    for harness, usage in usages:
        quotas += usage.quotas
        answered[harness] = max(usage.answered_at or 0, answered.get(harness, 0))
    return newest(q for q in quotas if q.source != "error" or q.observed_at >= answered.get(q.harness, 0))


def newest(quotas: Iterable[Quota]) -> list[Quota]:
    found: dict[tuple[str, str, str, int], Quota] = {}
    for quota in sorted(quotas, key=lambda quota: -quota.observed_at):
        if quota.used_percent is not None and quota.used_percent <= 101:
            found.setdefault((quota.harness, quota.account, quota.limit, quota.window_seconds or 0), quota)
    return [found[key] for key in sorted(found)]


def is_expired(quota: Quota, now: float) -> bool:
    return now >= (quota.resets_at or quota.observed_at + (quota.window_seconds or _UNDATED_SECONDS))


def in_force(harness: str, quotas: Iterable[Quota]) -> list[Quota]:
    """The unexpired windows that bind a harness whatever its model, for the account that was seen last."""
    own = [q for q in quotas if q.harness == harness and (q.limit in _WHOLE_ACCOUNT or q.source == "error")]
    last = max(own, key=lambda q: (q.source != "ai-usagebar", q.account == "default", q.observed_at), default=None)
    return [quota for quota in own if last and quota.account == last.account and not is_expired(quota, time.time())]


def room(harness: str, quotas: Iterable[Quota]) -> float | None:
    """The percent left in the fullest window. None if unknown."""
    return min((max(0, 100 - (quota.used_percent or 0)) for quota in in_force(harness, quotas)), default=None)
