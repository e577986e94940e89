"""The entries of a credentials file: the names stay, and so does a value that plainly is no secret."""

from collections.abc import Collection, Iterator

from aimem.sanitizer import looks, names
from aimem.sanitizer.spans import MARK, Span, compiled

# What tools put before a line: the name of an argument, a line number with or without a hash, a diff's mark.
LEAD = (
    r"(?:(?:[\w.]{0,30}(?:content|[sS]tring|[tT]ext|lines)|input|Output|Stdout): |<content>)?"
    r"(?:[ \t*>+-]{0,12}(?:L|Line )?\d{1,7}(?:, Char \d+|[#:]?[A-Za-z0-9]{2}(?=\|)|#\w\w)?(?:[\t→|:│-]| (?=[ A-Z])))?"
    r"(?:[+-]|[<>](?= ))?[ \t]*+"
)
_VARIABLE = r"(?:#+ ?)?(?:export |set |declare -x )?(?P<name>[A-Za-z_][\w.-]*+)(?:=|(?<=[A-Z0-9]) += *)"
_SETTING = (
    r"(?:[#;]+ ?|- )?(?:export )?(?:[\"'](?P<quoted>[^\"'\n]{1,200})[\"']|(?P<name>(?://\S{1,200}:|@\S{1,80}:)?[\w.-]++))"
    r"[ \t]*+(?:=>?|:(?= )|(?<=[\"']):)[ \t]*+"
)
_SENTENCE = r": +[^\s\"'\[{]\S*+ +[^\s#]"
_COMPLAINT = r"(?:cat|head|tail|grep|sed|rg|(?:ba|z)?sh|fatal|[eE]rror): \S+ "
_QUOTED = r"\"(?:[^\"\\]++|\\.)*+\"|'[^']*+'"
_SEVERAL_LINES = (
    r"(?:\"\"\"[^\"]{1,8000}+\"\"\"|'''[^']{1,8000}+'''|\"(?:[^\"\\]|\\[\s\S]){1,8000}+\"|'[^']{1,8000}+')"
    r"(?<!=.)(?=[ \t]*(?:\n|\Z))"
)
_BARE = r"(?:\S++|[ \t]++(?![#\s]|\Z))*+"

_PLAIN_VALUES = frozenset(
    "production prod development dev staging stage local localhost debug info warn warning error trace verbose auto "
    "always never json utf-8 utf8 utc http https main master".split()
)
_PLAIN_NAMES = frozenset(
    "env environment stage mode level host hostname domain port region zone tz timezone locale lang language name user "
    "username email from url uri endpoint origin origins path dir directory folder file root home bucket database db "
    "schema table queue driver dialect adapter connection provider backend engine model version type kind format "
    "output profile project namespace cluster context server registry repository servers branch image tag target "
    "platform title description timeout ttl interval prefix scope scopes issuer audience flags features options "
    "channel store command method algorithm encoding charset currency theme location size hosts".split()
)
_SHORT_SECRETS = frozenset("pin otp code salt seed".split())
# A switch, a reference, a mask or a blank to fill in. Here even `secret` may be the real password.
_UNSET = (
    r"(?i)(?:true|false|yes|no|on|off|null|none|[01]|\$\{\w+\}|\$\([\w ./-]+\)|(?-i:\$[A-Z_]+)|\{\{[\w .]+\}\}"
    r"|<[a-z _-]+>|[\w-]{0,8}(?:\.\.\.|[x*]{4,})|(?:[a-z]+[_-])?your[_-][a-z_-]+|\[?redacted\]?)\Z"
)
_QUANTITY = r"-?\d{1,5}(?:\.\d{1,4}){0,3}(?:ms|[smhdkKMG]i?[bB]?|%|:\d{1,5})?\Z"
_ADDRESS = r"[a-z][a-z+]{1,20}://[\w.:-]*/?\Z|(?:~|\.\.?)?/[\w./-]*\Z|localhost:\d+\Z"


def is_harmless(name: str, value: str) -> bool:
    if value.startswith(MARK) or compiled(r"[\[\]{}(),|>+-]*\Z").match(value):
        return True
    if len(value) > 300:
        return False
    value = compiled(r"(?<=.)\$\{\w+\}(?::\$\{\w+\})?@?").sub("", value)
    if compiled(_UNSET).match(value) and looks.is_phrase(value):
        return True
    parts, promise = looks.words(name), names.promise(name)
    if promise.level in ("password", "credential") or not _SHORT_SECRETS.isdisjoint(parts):
        return not promise.is_last and bool(compiled(_QUANTITY).match(value))
    if value.lower() in _PLAIN_VALUES or compiled(_QUANTITY).match(value):
        return True
    if not looks.is_phrase(value) or compiled(r":[^/\s]*@|[?!#^&]|://[^/]*@").search(value) or "hook" in name.lower():
        return False
    return bool(compiled(_ADDRESS).match(value)) or not _PLAIN_NAMES.isdisjoint(parts[-1:])


def values(text: str, formats: Collection[str], *, alone: bool) -> Iterator[Span]:
    """Find the values in a file's text. Unless it is `alone` there, only lines shaped like its entries count."""
    done = 0
    for line in compiled(rf"(?m)^{LEAD}(.*)").finditer(text):
        if line.start() >= done and line[1]:
            for span in in_line(text, line.start(), line.start(1), line.end(), formats, alone=alone):
                done = max(done, span[1])
                yield span


def in_line(text: str, first: int, start: int, end: int, formats: Collection[str], *, alone: bool) -> Iterator[Span]:
    """Find the values in one line, which begins at `first`. The file's part of it runs from `start` to `end`."""
    if "netrc" in formats:
        for match in compiled(r"\b(?:password|account)[ \t]+(\"[^\"\n]*\"|\S+)").finditer(text, start, end):
            yield *match.span(1), "password"
    if "pgpass" in formats and (
        row := compiled(r"[^#]{0,300}?:(?:\d+|\*)(?::[^:\s]+){2}:(.+)").match(text, first, end)
    ):
        yield *row.span(1), "password"
        return
    if compiled(r"(?:file_?[pP]ath|path|Chunk ID|Wall time|Original token count): ").match(text, start, end):
        return
    is_table = "table" in formats
    entry = compiled(_VARIABLE).match(text, start, end) if "env" in formats else None
    if not entry and (is_table or (alone and "env" in formats)):
        entry = compiled(_SETTING).match(text, start, end)
        is_sure = alone and is_table and not text.startswith("#", start)
        if entry and entry["name"] and not is_sure and compiled(_SENTENCE).match(text, entry.end("name"), end):
            entry = None
    if compiled(_COMPLAINT).match(text, start, end):
        return
    if entry and not compiled(r"[A-Za-z0-9]{20,}=+\Z").match(text, start, end):  # That would be a line of base64.
        yield from _value(
            text, entry["name"] or entry["quoted"], entry.end(), end, is_table=is_table, is_comment=text[start] == "#"
        )
    elif is_table and compiled(r"[{\[]|[\"'].*[\"'],?\Z").match(text, start, end):
        yield from _strings(text, "", start, end)
    elif alone:
        start += 2 * text.startswith("- ", start)
        is_indented = is_table and text.endswith(("  ", "- "), first, start)  # An item, or a line of a long value.
        yield from _strays(text, start, end, is_whole=is_indented or "opaque" in formats)


def _value(text: str, name: str, start: int, end: int, *, is_table: bool, is_comment: bool) -> Iterator[Span]:
    if is_table and text.startswith(("{", "["), start):
        yield from _strings(text, name, start, end)
        return
    quoted = compiled(_QUOTED).match(text, start, end)
    if not quoted or text.startswith(('"""', "'''"), start):
        quoted = compiled(_SEVERAL_LINES).match(text, start)
    if quoted and compiled(r"[,\s]|\Z").match(text, quoted.end()):
        first, last, rest = quoted.start() + 1, quoted.end() - 1, quoted.end()
    else:
        bare = compiled(r"[^\s']*" if is_comment else _BARE).match(text, start, end)
        first, last, rest = start, *(bare.end() if bare else end,) * 2
    if not is_harmless(name, text[first:last].removesuffix(",")):
        yield first, last, "credential"
    if is_table and text.startswith(",", rest):
        yield from _strings(text, name, rest, end)
    else:
        yield from _strays(text, rest, end, is_whole=False)


def _strings(text: str, name: str, start: int, end: int) -> Iterator[Span]:
    """The strings of a list or an object that is written on one line."""
    for match in compiled(rf"(?:([\w-]{{1,80}}) ?[=:] ?)?({_QUOTED}|[\"'].*)( ?:)?").finditer(text, start, end):
        name = match[2][1:-1] if match[3] else match[1] or name
        if not match[3] and not is_harmless(name, match[2][1:-1]):
            yield match.start(2) + 1, match.end(2) - 1, "credential"


def _strays(text: str, start: int, end: int, *, is_whole: bool) -> Iterator[Span]:
    """Find secrets in a comment, or cut from their name. With `is_whole`, any lone word is the secret."""
    for match in compiled(r"[^\s\"'`,;()<>\[\]]{6,}").finditer(text, start, end):
        word = match[0]
        is_alone = match.start() == start and match.end() == end and not word.endswith(":")
        if ("://" in word and "@" in word) or word.startswith("redacted:"):
            continue  # The password in an address is found by its place, and the host is worth keeping.
        if (is_alone and (is_whole or not looks.is_phrase(word))) or looks.is_random(word[:200], 12):
            yield *match.span(), "credential"
