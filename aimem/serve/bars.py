"""A status snapshot as bars for a terminal, one line for tmux, and JSON for Waybar."""

import time
from html import escape

from aimem import clock
from aimem.capture import pacing
from aimem.events import Json
from aimem.serve.status import QuotaStatus, RunStatus, SessionStatus, Snapshot, Spend

_WIDTH = 20
_COLOURS = {"low": 32, "mid": 33, "high": 91, "critical": 31}

Row = tuple[str, str, str]  # A name, its bar, and notes.


def _bar(percent: float | None, marker: int | None = None, *, colour: bool = False) -> str:
    """A bar and its percentage. `marker` is how much of the window has passed."""
    filled = min(_WIDTH, round((percent or 0) * _WIDTH / 100))
    cells = list("█" * filled + ("░" if percent is not None else "·") * (_WIDTH - filled))
    if marker is not None:
        cells[min(_WIDTH - 1, marker * _WIDTH // 100)] = "│"
    bar = "".join(cells)
    bar = f"\x1b[{_COLOURS[pacing.level(percent)]}m{bar}\x1b[0m" if colour and percent is not None else bar
    return f"{bar} {'?' if percent is None else pacing.whole(percent):>3}%"


def _window(seconds: int | None) -> str:
    if not seconds:
        return "limit"
    for unit, length in (("d", 86400), ("h", 3600)):
        if seconds % length == 0:
            return f"{seconds // length}{unit}"
    return f"{seconds // 60}m"


def _quota_name(quota: QuotaStatus) -> str:
    account = "" if quota.account == "default" else f"@{quota.account}"
    pool = "" if quota.limit in ("all", quota.harness) else f" {quota.limit}"
    return f"{quota.harness}{account}{pool} {_window(quota.window_seconds)}"


def _quota_notes(quota: QuotaStatus) -> str:
    if quota.expired:
        return "expired: no reading since it reset"
    left = quota.resets_at and pacing.countdown(clock.to_seconds(quota.resets_at) - time.time())
    notes = [quota.pace_label, left and f"resets in {left}"]
    notes.append(f"stale: read {clock.age(clock.to_seconds(quota.observed_at))}" if quota.stale else "")
    return ", ".join(filter(None, notes))


def _context_notes(item: RunStatus | SessionStatus) -> list[str]:
    tokens, cost = item.context.tokens, item.cost_usd
    return [f"{tokens:,} tokens" if tokens else "", "" if cost is None else f"${cost:.2f}"]


def _context_row(name: str, item: RunStatus | SessionStatus, notes: list[str], colour: bool) -> Row:
    return name, _bar(item.context.used_percent, colour=colour), ", ".join(filter(None, notes))


def _quota_row(quota: QuotaStatus, colour: bool) -> Row:
    return _quota_name(quota), _bar(quota.used_percent, quota.elapsed_percent, colour=colour), _quota_notes(quota)


def _run_row(run: RunStatus, colour: bool) -> Row:
    notes = [run.state or "", "jailed" if run.jailed else "", *_context_notes(run)]
    return _context_row(f"{run.harness} {run.project}/{run.workstream}", run, notes, colour)


def _session_row(session: SessionStatus, colour: bool) -> Row:
    notes = [*_context_notes(session), clock.age(clock.to_seconds(session.updated_at))]
    return _context_row(f"{session.harness} {session.folder.rpartition('/')[2]}", session, notes, colour)


def _spend_row(name: str, spent: Spend, colour: bool) -> Row:
    tokens, cap = spent.tokens, spent.daily_tokens
    bar = _bar(min(100, 100 * tokens / cap) if cap else None, colour=colour)
    return name, bar, f"{tokens:,} tokens" + ("" if cap is None else f" of {cap:,}")


def render(status: Snapshot, *, colour: bool) -> str:
    running = {run.session for run in status.runs}
    recent = [session for session in status.sessions if session.session not in running][:8]
    sections = {
        "Quotas": [_quota_row(quota, colour) for quota in status.quotas],
        "Running (context used)": [_run_row(run, colour) for run in status.runs],
        "Recent sessions (context used)": [_session_row(session, colour) for session in recent],
        "aimem's own spend today": [_spend_row(name, spent, colour) for name, spent in (status.spend or {}).items()],
    }
    width = min(32, max((len(name) for rows in sections.values() for name, _, _ in rows), default=0))
    blocks = [
        "\n".join([title, *(f"  {name[:width]:<{width}}  {bar}  {notes}".rstrip() for name, bar, notes in rows)])
        for title, rows in sections.items()
        if rows
    ]
    if not status.quotas:
        blocks.insert(
            0, "No quota readings yet. Codex gives them as it works, and so does Claude Code under `aimem run`."
        )
    return "\n\n".join(blocks)


def _fullest(status: Snapshot) -> QuotaStatus | None:
    known = [quota for quota in status.quotas if quota.used_percent is not None]
    return max(known, key=lambda quota: quota.used_percent or 0, default=None)


def line(status: Snapshot) -> str:
    if (quota := _fullest(status)) is None:
        return "quota ?"
    arrow = {"critical": " ↑", "high": " ↑", "low": " ↓"}.get(quota.pace or "", "")
    stale = " (stale)" if quota.stale else ""
    return f"{_quota_name(quota)} {pacing.whole(quota.used_percent or 0)}%{arrow}{stale}"


def waybar(status: Snapshot) -> Json:
    """The status as a Waybar module. Both texts are Pango markup."""
    quota = _fullest(status)
    module = {"text": escape(line(status)), "tooltip": f"<tt>{escape(render(status, colour=False))}</tt>"}
    if quota is None:
        return {**module, "class": "low"}
    return {**module, "class": quota.level, "percentage": pacing.whole(quota.used_percent or 0)}


def waybar_fault(reason: str) -> Json:
    return {"text": "⚠", "tooltip": escape(reason), "class": "critical"}
