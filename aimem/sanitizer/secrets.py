"""Redacting credentials, by their own shape or by the name they are given.

A pattern runs only on text that holds its literal trigger, and is compiled only then. Every repetition is bounded
or consumes what it scans, so the time is linear in the text.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from aimem.sanitizer import looks, named, tokens
from aimem.sanitizer.spans import MARK, Span, blank, compiled

# Kind, trigger, and a pattern whose first group is the secret. One that starts with a literal is searched faster.
_IN_CONTEXT = (
    (
        "password",
        "://",
        r"://[^\s/:@\"']{0,200}:(?![$<{%*\[]|\d{1,5}/)([^\s/\"']{1,300}|[A-Za-z0-9+/]{20,100}=*)@(?=[\w\[])",
    ),
    ("token", "://", r"://([\w.~%-]{20,300})(?::[\w-]{0,20})?@(?=[\w\[])"),
    ("token", "earer", r"earer(?<=\b[Bb]earer)[\"']? ?[:=]? {1,9}[\"']?(?=[\w.~+/-]{0,60}\d)([\w.~+/-]{16,}=*)"),
    (
        "password",
        "curl",
        r"-(?<=\s-)(?:u ?|-user[ =] ?)[\"']?[\w.@{}$-]{0,100}[\"']?:[\"']?(?![$<\[]|\d+\s)([^\s\"']{3,})",
    ),
    ("token", "curl", r"-(?<=\s-)(?:u ?|-user[ =] ?)[\"']?(?=[^\s:]{0,40}\d)([^\s\"':]{10,200}):[\"']?(?:\s|\Z)"),
    ("password", "BUNDLE_", r"BUNDLE_\w{1,60}__[A-Z]{2,10}[\"']? ?[=:] ?[\"']?([\w.%-]{1,100}:[^\s\"';]{4,})"),
    ("password", "IDENTIFIED ", r"IDENTIFIED (?:WITH \w{1,40} )?BY ['\"\\]{1,5}([^\s'\"]{3,})"),
    ("password", "mysql", r"mysql\w{0,8} [^\n]{0,200}?(?<= )-p[\"']?(?![$<\[])([^\s\"']{3,})"),
    ("password", " login ", r" login [^\n]{0,100}?(?<= )-p +[\"']?(?![$<\[-])([^\s\"']{3,})"),
    ("password", "redis-cli", r"redis-cli [^\n]{0,200}?(?<= )-a +[\"']?(?![$<\[-])([^\s\"']{3,})"),
    ("password", "sshpass", r"sshpass +-p *[\"']?(?![$<\[])([^\s\"']{3,})"),
    ("password", "machine ", r"machine \S{1,200}\s{1,20}login \S{1,200}\s{1,20}password (\S{3,})"),
    ("token", ":A", r":(?<=\d{8}:)(A[\w-]{31,})"),
)
# The triggers, under a sign that their patterns need too. A text without the sign is spared the slower searches.
_TRIGGERS = {
    " -": ("curl", "mysql", " login ", "redis-cli", "sshpass"),
    "@": ("://",),
    "_": ("BUNDLE_",),
    "Y": ("IDENTIFIED ",),
    ":": (":A",),
    "": ("earer", "machine "),
}
_ROUNDS = 4


def redact(text: str, tally: Counter[str]) -> str:
    """Replace every secret with a mark. A mark changes what stands beside it, so such a text is read again."""
    for _ in range(_ROUNDS):
        spans = [*_private_keys(text), *tokens.found(text), *_in_context(text), *named.values(text), *_manifests(text)]
        if not spans:
            break
        text = blank(text, spans, tally)
    return text


def _manifests(text: str) -> Iterator[Span]:
    if "kind" in text and ("data:" in text or "Data:" in text or 'ata":' in text):
        from aimem.sanitizer import manifests

        yield from manifests.secret_data(text)


def _private_keys(text: str) -> Iterator[Span]:
    """Find private keys' bodies by shape, behind line numbers or diff marks, and take no prose after them."""
    if "PRIVATE KEY" not in text:
        return
    gap = r"(?:\s|\\{1,4}[nr]|[\"'+,]){0,40}+"
    body = rf"{gap}(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}|[A-Za-z0-9+/=]{{16,}}+)"
    prefixed = r"[^\n]{0,4}\n(?:[^\n]{0,20}\n)?[^\n]{0,120}?(?:[A-Za-z0-9+/=]{40,}+|(?:Proc-Type|DEK-Info): .{0,80})"
    end = r"(?:[^\n]{0,200}\n){0,3}?[^\n]{0,200}?-----END [A-Z0-9 ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----"
    begin = r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----"
    for match in compiled(rf"{begin}(?:{prefixed}|{body})++(?:{end})?").finditer(text):
        yield *match.span(), "private-key"
    done = 0
    for match in compiled(r"-----END [A-Z0-9 ]{0,40}PRIVATE KEY").finditer(text):  # As after `tail key.pem`.
        lines = text[max(done, match.start() - 8000) : match.start()].split("\n")
        is_body = compiled(r"[^\n]{0,20}[A-Za-z0-9+/=]{40,}\Z").match
        if whole := sum(1 for _ in takewhile(is_body, reversed(lines[:-2]))):
            yield match.start() - len("\n".join(lines[-whole - 2 :])), match.start(), "private-key"
        done = match.end()


def _in_context(text: str) -> Iterator[Span]:
    present = [trigger for sign, group in _TRIGGERS.items() if sign in text for trigger in group if trigger in text]
    for kind, trigger, pattern in _IN_CONTEXT if present else ():
        if trigger in present:
            for match in compiled(pattern).finditer(text):
                if MARK not in match[0] and not looks.is_placeholder(match[1][:200]):
                    yield *match.span(1), kind
