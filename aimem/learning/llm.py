"""Asking the configured language model for one JSON object."""

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from tempfile import TemporaryDirectory, TemporaryFile

from aimem import harness_profiles
from aimem.errors import AimemError
from aimem.events import Json
from aimem.harness_profiles.drafts import visible_text
from aimem.sanitizer.gate import clean, clean_value
from aimem.search import endpoint
from aimem.search.endpoint import Meter, ProviderFault
from aimem.shapes import mapping, sequence
from aimem.store import spend
from aimem.system.files import parse_object
from aimem.system.programs import which
from aimem.system.settings import Llm

_REPLY_TOKENS = 3000
_HARNESS_SECONDS = 240


class BadReply(AimemError):
    """This reply is of no use, though the next may be."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"the model's reply {problem}, so nothing was written from it.")


def room_for_material(settings: Llm, task: str, most: int) -> int:
    """How many bytes of material fit the model's context beside the task and a reply, up to `most`."""
    if not (context := settings.context_tokens):
        return most
    return min(most, spend.bytes_for(context - min(_REPLY_TOKENS, context // 4) - spend.estimate(task)))


def ask(settings: Llm, task: str, material: str, stop: threading.Event | None = None) -> Json:
    """Ask the model, sanitizing both ways. A reply that was cut off gets one more try, with more room."""
    material = clean(material)
    asked = spend.estimate(task + material)
    left = settings.context_tokens - asked if settings.context_tokens else 3 * _REPLY_TOKENS
    if left < _REPLY_TOKENS // 4:
        raise BadReply(f"would not fit in [llm] context_tokens, beside a request of about {asked:,}")
    for room in sorted({min(left, _REPLY_TOKENS), min(left, 3 * _REPLY_TOKENS)}):
        meter = Meter("llm", settings.daily_tokens, asked + room)
        if settings.provider == "anthropic":
            text, ending = _anthropic(settings, task, material, room, meter)
        elif settings.provider == "ollama":
            text, ending = _ollama(settings, task, material, room, meter)
        elif settings.provider == "openai":
            text, ending = _openai(settings, task, material, room, meter)
        else:
            text = _harness(settings, task, material, meter, stop or threading.Event())
            ending = ""
        if ending not in ("max_tokens", "length"):
            break
    if ending in ("max_tokens", "length", "model_context_window_exceeded"):
        raise BadReply("was cut off")
    text = text.rpartition("</think>")[2]
    reply = parse_object(text[text.find("{") : text.rfind("}") + 1])
    if reply is None or ending in ("refusal", "content_filter"):
        raise BadReply("is not the JSON that was asked for")
    return mapping(clean_value(reply))


def _anthropic(settings: Llm, task: str, material: str, room: int, meter: Meter) -> tuple[str, object]:
    url = f"{(settings.url or 'https://api.anthropic.com').rstrip('/').removesuffix('/v1')}/v1/messages"
    headers = {"x-api-key": endpoint.key_for("llm", url, settings.api_key_env), "anthropic-version": "2023-06-01"}
    messages = [{"role": "user", "content": material}]
    body = {"model": settings.model, "max_tokens": room, "system": task, "messages": messages}
    reply = endpoint.post(url, headers, body, meter)
    return visible_text(reply.get("content")), reply.get("stop_reason")


def _openai(settings: Llm, task: str, material: str, room: int, meter: Meter) -> tuple[str, object]:
    """Ask an OpenAI-style server. OpenAI's reasoning models refuse `max_tokens`, and others know nothing else."""
    url = f"{(settings.url or 'https://api.openai.com/v1').rstrip('/')}/chat/completions"
    key = endpoint.key_for("llm", url, settings.api_key_env)
    messages = [{"role": "system", "content": task}, {"role": "user", "content": material}]
    body: Json = {"model": settings.model, "messages": messages}
    headers = {"authorization": f"Bearer {key}"} if key else {}
    try:
        reply = endpoint.post(url, headers, {**body, "max_tokens": room}, meter)
    except ProviderFault as fault:
        if "max_completion_tokens" not in str(fault):
            raise
        reply = endpoint.post(url, headers, {**body, "max_completion_tokens": room}, meter)
    choice = mapping(next(iter(sequence(reply.get("choices"))), None))
    return visible_text(mapping(choice.get("message")).get("content")), choice.get("finish_reason")


def _ollama(settings: Llm, task: str, material: str, room: int, meter: Meter) -> tuple[str, object]:
    """Ask Ollama by its own API. Its OpenAI-style one cannot set the context, and silently cuts what does not fit."""
    url = f"{(settings.url or 'http://localhost:11434').rstrip('/').removesuffix('/v1')}/api/chat"
    key = endpoint.key_for("llm", url, settings.api_key_env)
    body = {
        "model": settings.model,
        "messages": [{"role": "system", "content": task}, {"role": "user", "content": material}],
        "options": {"num_ctx": settings.context_tokens, "num_predict": room},
        **dict.fromkeys(("stream", "think", "truncate", "shift"), False),
    }
    try:
        reply = endpoint.post(url, {"authorization": f"Bearer {key}"} if key else {}, body, meter)
    except ProviderFault as fault:
        if "context length" not in str(fault):
            raise
        raise ProviderFault(
            f"the request does not fit the context of {settings.model}.\n"
            "Set [llm] context_tokens to what that model has, or less."
        ) from None
    return visible_text(mapping(reply.get("message")).get("content")), reply.get("done_reason")


def _harness(settings: Llm, task: str, material: str, meter: Meter, stop: threading.Event) -> str:
    """Ask a harness, in an empty folder and with aimem's hooks off. Its use of tokens is estimated."""
    profile = harness_profiles.get(settings.provider)
    with TemporaryDirectory(prefix="aimem-model-") as scratch, TemporaryFile() as given, TemporaryFile() as printed:
        plan = profile.as_model(task, settings.model, scratch)
        assert plan is not None
        if (program := which(profile.name)) is None:
            raise ProviderFault(f"`{profile.name}` is not on PATH.\nInstall it, or choose another [llm] provider.")
        command = [program, *plan.args]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("AIMEM_")}
        environment = {**inherited, **plan.env, "AIMEM_HOOKS": "off", "PWD": scratch}
        given.write(material.encode())
        given.seek(0)
        spend.add("llm", meter.most, meter.cap)
        process = subprocess.Popen(
            command, stdin=given, stdout=printed, stderr=subprocess.DEVNULL, cwd=scratch, start_new_session=True,
            env={name: value for name, value in environment.items() if value is not None},
        )  # fmt: skip
        try:
            deadline = time.monotonic() + _HARNESS_SECONDS
            while process.poll() is None and time.monotonic() < deadline and not stop.wait(0.05):
                pass
        finally:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        printed.seek(0)
        text = printed.read(1 << 20).decode("utf-8", "replace")
    if process.returncode:
        raise ProviderFault(f"{profile.title} failed: {clean(text)[:200].strip()}\nCheck that it answers by itself.")
    spend.add("llm", spend.estimate(task + material + text) - meter.most)
    return text
