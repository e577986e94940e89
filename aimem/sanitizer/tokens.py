"""Tokens that are known by their own shape: a vendor's prefix, or a prefix that says what follows."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from aimem.sanitizer import looks
from aimem.sanitizer.spans import Span, compiled

_PLAIN = r"[A-Za-z0-9]"
_HEX = r"[0-9a-fA-F]"
_BASE64 = r"[\w+/=-]"

# Kind, the literals that its tokens start with, and what follows.
_PREFIXED = (
    ("api-key", "sk-", r"(?=[\w-]{0,60}[0-9A-Z]|(?:ant|proj|or)-)[\w-]{20,}"),
    ("stripe-key", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_", r"[\w+/=]{10,}"),
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"\w{20,}"),
    (
        "gitlab-token",
        "glpat- glrt- gldt- glptt- glcbt- glffct- glft- glimt- glagent- gloas- glsoat- GR1348941",
        r"[\w.-]{18,}",
    ),
    ("aws-key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}\b"),
    ("aws-key", "ABSK bedrock-api-key-", rf"{_BASE64}{{28,}}"),
    ("google-key", "AIza GOCSPX- ya29.", r"[\w.-]{24,}"),
    ("slack-token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xoxd- xoxo- xapp-", r"[\w%-]{10,}"),
    ("webhook", "hooks.slack.com/ discord.com/api/webhooks/ discordapp.com/api/webhooks/", r"[\w/+-]{20,}"),
    ("jwt", "eyJ", r"[\w-]{8,1000}+={0,2}\.[\w/\\-]{8,}+={0,2}\.[\w./-]*"),
    ("jwt", "ey", r"[\w-]{16,1000}+\.ey[\w/\\-]{16,}+\.[\w/\\=-]*"),  # Its JSON may start with a space.
    ("jwt", "ZXlK", rf"{_BASE64}{{40,}}"),  # One that was encoded again, as in a Kubernetes secret.
    ("private-key", "LS0tLS1CRUdJTiBQUklWQVRF LS0tLS1CRUdJTiBSU0EgUFJJ LS0tLS1CRUdJTiBPUEVOU1NI", rf"{_BASE64}{{40,}}"),
    ("package-token", "npm_ rubygems_ CLOJARS_ AKCp cmVmd", rf"{_PLAIN}{{30,}}"),
    ("package-token", "pypi-Ag dckr_pat_ dckr_oat_", r"[\w-]{20,}"),
    (
        "api-key",
        "hf_ api_org_ gsk_ r8_ xai- pplx- sbp_ lin_api_ ntn_ nfp_ pnu_ rdme_ ico- p8e- EZAK EZTK sntryu_ phx_ napi_",
        rf"{_PLAIN}{{30,}}",
    ),
    ("api-key", "sm_pat_ sm_aat_ sm_sat_ LTAI NRAK- NRII- NRJS- rnd_", rf"{_PLAIN}{{16,}}"),
    (
        "api-key",
        "dop_v1_ doo_v1_ dor_v1_ shpat_ shpss_ shpca_ shppa_ dapi pul- shippo_live_ shippo_test_ s-s4t2ud- s-s4t2af-",
        rf"{_HEX}{{32,}}",
    ),
    (
        "api-key",
        "hvs. hvb. hvr. glsa_ tskey- PMAK- ATATT3 figd_ dp.pt. dp.st. dp.sa. dp.ct. dt0c01. duffel_live_ "
        "duffel_test_ fio-u- fo1_ HRKU- sha256~ tk-us- xkeysib- xsmtpsib- sgp_ tfp_ dnkey- nvapi- tvly- "
        "sb_secret_ pcsk_",
        r"[\w=-]{20,}(?:\.[\w=-]{16,})*",
    ),
    ("api-key", "pscale_", r"[\w=.-]{30,}"),
    ("api-key", "sq0atp- sq0csp- FLWSECK- FLWSECK_TEST- FLWPUBK- FLWPUBK_TEST-", r"[\w-]{12,}"),
    ("api-key", "sntrys_ glc_ ops_eyJ eyJrIjoi fm1a_ fm1r_ fm2_", rf"{_BASE64}{{30,}}"),
    ("api-key", "A3-", r"[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}"),
    ("api-key", "v1.0-", rf"{_HEX}{{24}}-{_HEX}{{100,}}"),
    ("api-key", "pat. sat.", rf"[\w-]{{22}}\.{_PLAIN}{{24}}\.{_PLAIN}{{20,}}"),
    ("api-key", "pat", rf"{_PLAIN}{{14}}\.{_HEX}{{64}}"),
    ("api-key", "sc_ ext_ scauth_ authress_", r"\w{5,30}\.\w{4,6}\.acc[\w-]{10,40}\.[\w+/=-]{30,}"),
    ("sendgrid-key", "SG.", r"(?:[\w-]{16,32}\.[\w-]{16,}|[\w.=-]{66,})"),
    ("age-key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{40,}"),
)
# These prefixes also start ordinary words and lines of base64, so a token has a fixed layout and must look random.
_COMMON = (
    ("aws-key", "A3T", r"[A-Z0-9]{17}\b"),
    ("api-key", "SK key-", rf"{_HEX}{{32}}\b"),
    ("api-key", "API-", r"[A-Z0-9]{26,32}\b"),
    ("api-key", "4b1d", rf"(?!{_HEX}+\b){_PLAIN}{{38}}\b"),
    ("api-key", "s.", rf"{_PLAIN}{{24}}\b(?!\()"),
    ("api-key", "EAAA", r"[\w-]{22,60}+(?![\w+/=])"),
    ("api-key", "EAA", rf"[B-Z]{_PLAIN}{{90,}}+(?![+/=])"),
    ("api-key", "AQVN", r"[\w-]{35,38}+(?![\w+/=])"),
)
# A literal that a token holds further in or stands behind, and the whole token.
_MARKED = (
    ("Q~", r"[\w~.-]{3}\dQ~[\w~.-]{31,40}"),
    (".atlasv1.", r"\w{14}\.atlasv1\.[\w=-]{50,}"),
    ("_mmk", r"\w{36}_mmk\b"),
    ("-us", rf"{_HEX}{{32}}-us\d\d?\b"),
    ("webhook.office.com/", r"(?<=webhook\.office\.com/)[\w@/-]{40,}"),
    ("session=", r"(?<=_session=)(?=[a-zA-Z]{0,40}\d)[A-Za-z0-9%]{24,}"),
    ("sig=", r"(?<=\bsig=)(?=[a-zA-Z]{0,40}[\d%])[\w%+/=-]{20,}"),
    ("Signature=", r"(?<=Signature=)(?=[a-zA-Z]{0,40}[\d%])[\w%+/=-]{20,}"),
    ("|", r"\d{15,16}\|[\w-]{27,}"),
    ("%", r"\d{15,16}%[\w-]{27,}"),
)
# Vendors that are not listed follow a custom: `acme_live_…`, `acme_pat_…`.
_CUSTOMARY = r"(?:live|prod|test|sk|pat|key|apikey|api|tok|token|secret)[_-]"
_CUSTOMARY_REST = rf"{_PLAIN}{{24,}}+(?![.-]\w)"

# A token starts a word, or follows an escape such as \n or %20 in text that was quoted twice.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))(?=([A-Za-z0-9].))"
_WORDS = r"(?:[/._\\=@|-]++|[A-Z][a-z]{2,12}+(?![a-z])|[a-z]{1,12}+(?![a-z])|\d{1,4}+(?![A-Za-z0-9]))++\Z"
_WORD_SHAPES = bytes(120 if chr(byte).isalnum() or chr(byte) in "_-./+=~|@%\\" else 32 for byte in range(256))
_SHORTEST = 15
_REMEMBERED_CHARS = 200


def found(text: str) -> Iterator[Span]:
    """Find the tokens in a text. Searching a translation for long words is far faster than splitting it."""
    shapes = text.encode("ascii", "replace").translate(_WORD_SHAPES) + b" "
    end = 0
    while (start := shapes.find(b"x" * _SHORTEST, end)) >= 0:
        end = shapes.find(b" ", start)
        word = text[start:end]
        for first, last, kind in _in_short_word(word) if end - start < _REMEMBERED_CHARS else _in_word(word):
            yield start + first, start + last, kind


@cache
def _by_head() -> dict[str, list[tuple[str, str, str, bool]]]:
    """Index each prefix by its first two characters, with its kind, what follows and whether it is common."""
    table: dict[str, list[tuple[str, str, str, bool]]] = {}
    for rows in (_PREFIXED, _COMMON):
        for kind, prefixes, rest in rows:
            for prefix in prefixes.split():
                table.setdefault(prefix[:2], []).append((prefix, kind, rest, rows is _COMMON))
    return table


@lru_cache(maxsize=8192)
def _in_short_word(word: str) -> tuple[Span, ...]:
    """Find tokens in one word. It is cached, since most long words are paths and names that come back."""
    return () if compiled(_WORDS).match(word) else tuple(_in_word(word))


def _in_word(word: str) -> Iterator[Span]:
    table, done = _by_head(), 0
    for head in compiled(_START).finditer(word, 0, len(word) - 10):
        if head[1] not in table or (start := head.start()) < done:
            continue
        for prefix, kind, pattern, is_common in table[head[1]]:
            if word.startswith(prefix, start) and (rest := compiled(pattern).match(word, start + len(prefix))):
                if is_common and (word[start - 1 : start] in ("+", "/", "-") or not looks.is_random(rest[0])):
                    continue
                done = rest.end()
                if kind == "webhook" or not _is_made_up(rest[0]):
                    yield start, done, kind
                break
    for mark, pattern in _MARKED:
        if mark in word:
            yield from ((*match.span(), "api-key") for match in compiled(pattern).finditer(word))
    if len(word) > 26 and not word.islower():
        yield from _customary(word)


def _customary(word: str) -> Iterator[Span]:
    for match in compiled(rf"(?<![A-Za-z0-9]){_CUSTOMARY}({_CUSTOMARY_REST})").finditer(word):
        rest = match[1]
        is_public = word.endswith(("pk_", "pub_"), 0, match.start())
        if not (is_public or rest.islower() or rest.isupper()) and not looks.is_wordy(rest) and looks.is_random(rest):
            yield *match.span(), "api-key"


def _is_made_up(rest: str) -> bool:
    """Is it an example, as `ghp_xxxx…` and `sk-your-api-key-goes-here` are?"""
    parts = re.split("[-_.]", rest)
    return (
        not rest.strip("xX_-.")
        or "x" * 12 in rest.lower()
        or (len(parts) > 2 and looks.is_wordy(rest) and looks.is_phrase(rest))
    )
