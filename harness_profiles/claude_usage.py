"""Claude Code's usage. Its transcript has tokens and cost; only its status line has the window and the quotas."""

import json
import os
import shlex
from collections.abc import Sequence

from aimem import clock
from aimem.events import Json
from aimem.harness_profiles import jsonl
from aimem.harness_profiles.arguments import Arguments
from aimem.harness_profiles.base import Launch, Quota, Source, Usage
from aimem.shapes import mapping, number, sequence, string, total
from aimem.system import files

_WINDOWS = {"five_hour": 5 * 3600, "seven_day": 7 * 86400}
_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_BESIDE = ("advisor_message", "compaction")  # Passes that have a context of their own.
_TAIL_BYTES = 2 << 20


def tap_status_line(launch: Launch, given: Arguments, home: str) -> Sequence[str]:
    """Arguments with a status line that saves its input, then runs the user's own on the same input.

    Only the last `--settings` counts, so the user's is folded into ours. It is shell alone, and so adds no delay.
    """
    theirs = given.value("--settings")
    text = theirs if theirs.lstrip().startswith("{") else files.read_text(os.path.join(launch.cwd, theirs))
    settings = files.parse_object(text) if theirs else {}
    if settings is None:  # Claude Code will say what is wrong with it.
        return launch.args
    project = f"{launch.cwd}/.claude/settings"
    layers = {"user": f"{home}/settings.json", "project": f"{project}.json", "local": f"{project}.local.json"}
    wanted = given.value("--setting-sources").split(",") if given.has("--setting-sources") else layers
    line: Json = {}
    for layer in (*(files.read_json(path) for name, path in layers.items() if name in wanted), settings):
        line |= mapping(layer.get("statusLine"))
    saved = shlex.quote(_reading_path(launch.folder))
    tap = f"if cat >{saved}.$$; then exec <{saved}.$$; mv -f {saved}.$$ {saved}; fi 2>/dev/null"
    line |= {"type": "command", "command": f"{tap}\n{string(line.get('command'))}"}
    path = f"{launch.folder}/settings.json"
    files.replace(path, json.dumps({**settings, "statusLine": line}).encode(), durable=False)
    end = launch.args.index("--") if "--" in launch.args else len(launch.args)
    split = end if theirs else 0
    return [*launch.args[:split], f"--settings={path}", *launch.args[split:]]


def _reading_path(folder: str) -> str:
    return f"{folder}/status-line.json"


def read(source: Source, folder: str) -> Usage:
    from aimem.harness_profiles import drafts  # Not needed to launch.

    account = drafts.account_of(source.paths[0].rpartition("/projects/")[0], ".claude")
    found = _from_transcript(source, account)
    line = files.read_json(_reading_path(folder)) if folder else {}
    if line.get("session_id") != source.session:
        return found
    # The line is redrawn with the figures of the last reply, so that is when they were observed.
    observed = found.answered_at or files.modified(_reading_path(folder))
    quotas = [
        _quota(account, name, "status-line", observed, number(window.get("used_percentage")), window.get("resets_at"))
        for name, window in mapping(line.get("rate_limits")).items()
        if isinstance(window, dict)
    ]
    return found._replace(
        context_window=total(mapping(line.get("context_window")).get("context_window_size")),
        cost_usd=number(mapping(line.get("cost")).get("total_cost_usd")) or found.cost_usd,
        quotas=(*found.quotas, *quotas),
    )


def _from_transcript(source: Source, account: str) -> Usage:
    path, quotas = source.paths[0], list[Quota]()
    costs = (r for r in jsonl.newest_first(path, b'"cost-state"', _TAIL_BYTES) if r.get("type") == "cost-state")
    found = Usage(cost_usd=number(next(costs, {}).get("totalCostUSD")))
    boundaries = (r for r in jsonl.newest_first(path, b'"compact_boundary"', _TAIL_BYTES) if r.get("type") == "system")
    compacted = clock.moment(next(boundaries, {}).get("timestamp")) or 0
    for record in jsonl.newest_first(path, b'"assistant"', _TAIL_BYTES):
        message = mapping(record.get("message"))
        time = clock.moment(record.get("timestamp")) or source.updated
        if record.get("type") != "assistant" or record.get("isSidechain"):
            continue
        if (refused := mapping(record.get("quotaLimits"))).get("status") == "rejected" and not quotas:
            quotas.append(
                _quota(account, string(refused.get("rateLimitType")), "error", time, 100, refused.get("resetsAt"))
            )
        if tokens := _context_in(mapping(message.get("usage"))):
            model = string(message.get("model")) or None
            found = found._replace(model=model, context_tokens=None if compacted > time else tokens, answered_at=time)
            break
    return found._replace(quotas=tuple(quotas))


def _context_in(usage: Json) -> int | None:
    """The input of a reply. Where the server took several passes, as with its own tools, the usage is their sum."""
    passes = [one for one in map(mapping, sequence(usage.get("iterations"))) if one.get("type") not in _BESIDE]
    return total(*map([usage, *passes][-1].get, _TOKENS))


def _quota(account: str, name: str, source: str, observed: float, used: float | None, resets: object) -> Quota:
    """The quota of one window. `seven_day_opus` is the weekly window of one model."""
    window = next((window for window in _WINDOWS if name.startswith(window)), "")
    pool = name.removeprefix(window).strip("_") or "all"
    return Quota("claude", account, pool, source, observed, used, _WINDOWS.get(window), clock.moment(resets))
