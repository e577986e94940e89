"""The sanitizer: secrets that it misses, what it takes out of a real session, and its time on hostile text."""

import json
import re
import shlex
import string
import time
from collections import Counter
from difflib import SequenceMatcher

from aimem import harness_profiles
from aimem.events import Draft
from aimem.harness_profiles.base import Source
from aimem.sanitizer import credential_files
from aimem.sanitizer.gate import clean
from aimem.text import strip_controls
from tests.lab.secrets import NAMED, TOKENS, noise

QUOTINGS = {
    "bare": str,
    "JSON": json.dumps,
    "JSON twice": lambda text: json.dumps(json.dumps(text)),
    "shell": lambda text: f"sh -c {shlex.quote(text)}",
    "Markdown": lambda text: f"see `{text}` there",
    "diff": lambda text: "\n".join(f"+  {line}" for line in text.splitlines()),
    "Chinese prose": lambda text: f"配置是{text} 。",
}
HOSTILE = [
    "-----BEGIN RSA PRIVATE" + " KEY-----", "-----END PRIVATE" + " KEY", "password=", "password is ", 'token": "', "sk-", "eyJ", "://a:", "mysql -p",
    "curl -u a", " login -p", "<private>", "<private ", "\x1b[", "\x1b]", "4111 ", "1", "key", "a", " ", "\\", "machine a ", '<aimem-context id=',
    "api_key_", "密码是", "<token>", 'keys=["a",', "sk_live_x_", "kind: Secret\ndata:\n a: b\n", "password for a ", "Cookie: a=b; ",
    'A="', "A=b\n", ".env:1:", "{'a':",
]  # fmt: skip


def misses():
    secret = noise(24, string.ascii_letters + string.digits)
    shapes = [*((token, token) for token in TOKENS), *((frame % secret, secret) for frame in NAMED)]
    missed = [
        (name, text.replace(own, own[:4] + "…"))
        for text, own in shapes
        for name, quote in QUOTINGS.items()
        if own[-10:] in clean(quote(text))
    ]
    print(
        f"{len(shapes)} shapes in {len(QUOTINGS)} quotings: {len(missed)} of {len(shapes) * len(QUOTINGS)} missed",
        *missed,
        sep="\n  ",
    )


def redactions(path):
    """Each is printed, for a person to judge."""
    source, position, texts, more = Source("pi", "session", (str(path),)), {}, [], True
    while more:
        items, position, more, *_ = harness_profiles.get("pi").read(source, position, final=True)
        texts += [strip_controls(item.text) for item in items if isinstance(item, Draft)]
    tally, taken = Counter(), Counter()
    for text in texts:
        if (cleaned := clean(text, tally)) != text:
            before, after = text.splitlines(), cleaned.splitlines()
            changes = (op for op in SequenceMatcher(None, before, after).get_opcodes() if op[0] != "equal")
            taken.update(
                re.sub(r"\s+", " ", line)[:150] for _, _, _, start, end in changes for line in after[start:end]
            )
    print(
        f"{tally.total()} redactions in {len(texts):,} events, {sum(map(len, texts)) / 1e3:,.0f} kB", *taken, sep="\n  "
    )


def growth():
    def seconds(piece, size):
        text, samples = piece * (size // len(piece)), []
        for _ in range(3):
            began = time.process_time()
            clean(text)
            credential_files.redact_result(text, ["alone", "env", "table", "labelled"], Counter())
            samples.append(time.process_time() - began)
        return min(samples)

    times = {piece: (seconds(piece, 100_000), seconds(piece, 1_000_000)) for piece in HOSTILE}
    ratio, slowest = (
        max(large / small for small, large in times.values()),
        max(times, key=lambda piece: times[piece][1]),
    )
    if ratio > 15:
        print({piece: round(large / small) for piece, (small, large) in times.items()})
    print(f"Ten times the text takes at most {ratio:.1f} times as long, on {len(HOSTILE)} hostile patterns.")
    print(f"The slowest, {slowest!r}, takes {times[slowest][1]:.2f} s a megabyte.")


def main(data):
    misses()
    redactions(data)
    growth()
