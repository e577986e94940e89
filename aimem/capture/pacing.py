"""Levels and pace, by ai-usagebar's arithmetic, so that two bars side by side agree."""

from typing import NamedTuple


class Pace(NamedTuple):
    elapsed_percent: int
    delta: int  # Percent used, less percent of the window that has passed.
    level: str
    label: str


def whole(percent: float) -> int:
    return int(percent + 0.5)


def level(used_percent: float) -> str:
    return _graded(whole(used_percent), critical=90, high=75, mid=50)


def _graded(value: int, **least: int) -> str:
    return next((name for name, bound in least.items() if value >= bound), "low")


def pace(used_percent: float, seconds_left: float, window_seconds: int) -> Pace:
    used = whole(used_percent)
    elapsed = min(100, max(0, 100 * (window_seconds - int(seconds_left)) // window_seconds))
    delta = used - elapsed
    ratio = 100 * used // elapsed if elapsed else 100
    distance = min(999, abs(ratio - 100))
    label = "on track" if distance <= 5 else f"{distance}% {'ahead' if ratio > 100 else 'under'}"
    return Pace(elapsed, delta, _graded(delta, critical=10, high=1, mid=-10), label)


def countdown(seconds: float) -> str:
    minutes = int(seconds) // 60
    if seconds <= 0:
        return "now"
    return f"{minutes // 1440}d {minutes // 60 % 24}h" if minutes >= 1440 else f"{minutes // 60}h {minutes % 60:02d}m"
