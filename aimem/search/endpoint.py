"""One call of a provider's HTTP API, with the retries that its docs ask for."""

import json
import os
import random
import re
import time
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from email.message import Message
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from typing import NamedTuple
from urllib.error import HTTPError, URLError

from aimem.errors import AimemError
from aimem.events import Json
from aimem.sanitizer.gate import clean
from aimem.shapes import mapping, sequence, total
from aimem.store import spend
from aimem.store.spend import Purpose
from aimem.system import files, folders

_LONGEST_WAIT = 60
_REPLY_BYTES = 32 << 20
# These come with the status of a rate limit, and no wait ends them.
_OUT_OF_MONEY = r"insufficient_quota|spend_limit|usage_limit_exceeded|credit.balance|billing"
_OWN_KEYS = {"https://api.anthropic.com/": "ANTHROPIC_API_KEY", "https://api.openai.com/": "OPENAI_API_KEY"}


class ProviderFault(AimemError):
    """No further call would fare better for now."""


class Meter(NamedTuple):
    purpose: Purpose
    cap: int
    most: int  # The tokens that the call can cost.


class _Failure(NamedTuple):
    problem: str
    wait: float | None  # See `_wait`.


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        """Refuse every redirect, since the key would go along."""


def key_for(purpose: Purpose, url: str, variable: str) -> str:
    """The API key, from its file or the environment. A provider's usual variable serves only its own address."""
    variable = variable or next((name for start, name in _OWN_KEYS.items() if url.startswith(start)), "")
    path = f"{folders.config_dir()}/{purpose}-key"
    return (files.decode(files.read_bytes(path), path) or os.environ.get(variable, "")).strip()


def post(
    url: str, headers: Mapping[str, str], body: Json, meter: Meter, *, tries: int = 4, seconds: float = 240
) -> Json:
    request = urllib.request.Request(
        url, json.dumps(body).encode(), {"content-type": "application/json", "user-agent": "aimem", **headers}
    )
    for attempt in range(1, tries + 1):
        outcome = _attempt(request, meter, seconds)
        if not isinstance(outcome, _Failure):
            return outcome
        problem, wait = outcome
        if wait is None or wait > _LONGEST_WAIT or attempt == tries:
            break
        time.sleep(wait or random.uniform(0.75, 1) * 2 ** (attempt - 2))
    raise ProviderFault(
        f"no reply from {clean(url)}: {problem}.\nCheck [{meter.purpose}] in your settings, or try later."
    )


def _attempt(request: urllib.request.Request, meter: Meter, seconds: float) -> Json | _Failure:
    """Make one call. It reserves the most that it can cost, and gives back what it surely did not."""
    spend.add(meter.purpose, meter.most, meter.cap)
    try:
        status, reply, headers = _send(request, seconds)
    except ValueError:
        spend.add(meter.purpose, -meter.most)
        return _Failure("it could not be reached (its key or address is malformed)", None)
    except (OSError, HTTPException) as fault:
        if isinstance(fault, URLError):  # Nothing was sent. A call that broke off may have been billed.
            spend.add(meter.purpose, -meter.most)
        return _Failure(f"it could not be reached ({getattr(fault, 'reason', fault)})", 0)
    # OpenRouter reports a failure inside a 200, once it has begun to answer.
    error = reply.get("error") or mapping(next(iter(sequence(reply.get("choices"))), None)).get("error")
    if status == 200 and not error:
        spend.add(meter.purpose, (_tokens_used(reply) or meter.most) - meter.most)
        return reply
    if status != 200:
        spend.add(meter.purpose, -meter.most)
    elif isinstance(code := mapping(error).get("code"), int):
        status = code
    said = clean(str(mapping(error).get("message") or error or "no reason given"))[:200]
    return _Failure(f"it answered {status}: {said}", _wait(status, str(error), headers))


def _tokens_used(reply: Json) -> int | None:
    usage = mapping(reply.get("usage"))
    parts = (usage[name] for name in usage if name.endswith(("put_tokens", "prompt_tokens", "completion_tokens")))
    return total(usage.get("total_tokens")) or total(*parts, reply.get("prompt_eval_count"), reply.get("eval_count"))


def _send(request: urllib.request.Request, seconds: float) -> tuple[int, Json, Message]:
    try:
        response = urllib.request.build_opener(_NoRedirects).open(request, timeout=seconds)
    except HTTPError as error:
        response = error
    with response:
        return response.status, files.parse_object(response.read(_REPLY_BYTES)) or {}, response.headers


def _wait(status: int, error: str, headers: Message) -> float | None:
    """How long the provider asks us to wait; 0 if it does not say. None where trying again is of no use."""
    passing = status in (408, 409, 429) or status >= 500
    if not passing or re.search(_OUT_OF_MONEY, error) or headers.get("x-should-retry") == "false":
        return None
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            return max(0, float(headers.get(name, "")) * unit)
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    return 0
