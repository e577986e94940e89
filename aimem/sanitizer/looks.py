"""What a value looks like: drawn at random, made of words, or standing in for something else."""

from functools import lru_cache

from aimem.sanitizer.spans import MARK, compiled

_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_UNSPEAKABLE = (
    r"[^aeiouy]{5}|[aeiou]{4}|^[^aeiouy]+$|q[^ul]|[jv][^aeiouy]|z[^aeiouyz]|[^aeiouyn][xz]|x[^aeiouycpt]|[^aeioubdn]j"
    r"|^(?!s|[bcfgp][lr]|[cpstw]h|[dtw]r|tw|kn|ps|gh)[^aeiouy]{2}"
)
_REFERENCE = (
    r"\$[{(]|\$[$!]?[a-zA-Z][a-zA-Z_]*\d?(?![\w$!#@%^&*])|\$[A-Z_][A-Z\d]*_[A-Z\d_]*\b|\$\d\Z|\$env:"
    r"|[#%]\{|\{\{|\{(?![\w.]*\d[a-zA-Z]+\d)[\w.]*[}\[(]"
    r"|%[\d.+#]*[a-z](?![\w!@#$%^&*])|%\w+%\Z|%\(|@[A-Za-z_.]+@?\Z"
    r"|\\\(|<[\w %?=/|.:'-]*(?:>|\Z)|\[[A-Za-z _:-]*(?:\]|\Z)"
    r"|![a-zA-Z]+(?: |\Z)|(?:op|vault|env|file|arn|ssm|secretsmanager):\S"
)
_MASK = r"\S{0,24}?(?:\.\.\.|…)|[\w.-]{0,16}?(?:[xX]{4}|\*{3}|•{3})[xX*•_.-]*\w{0,4}\Z|[\W_xX]*\Z"
_NOTHING = frozenset(
    "null none nil true false undefined empty unset yes off on no required optional missing invalid unknown default "
    "enabled disabled hidden masked present absent str string int bool boolean any bytes number text object".split()
)
_STAND_INS = frozenset("your here example sample dummy fake mock placeholder redacted todo xxx sua seu aqui".split())
UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z"


def words(text: str) -> list[str]:
    """Split a name into words: `dbPassword_2` is db, password and 2."""
    return [piece.lower() for piece in compiled(_PIECE).findall(text)]


def _is_word(piece: str) -> bool:
    if len(piece) < 3 or (len(piece) > 12 and sum(map(piece.count, "aeiou")) < 0.3 * len(piece)):
        return False
    return not compiled(_UNSPEAKABLE).search(piece)


def is_wordy(value: str, share: float = 0.7) -> bool:
    """Whether that share of its letters and digits can be read aloud, as in `OAuth2Client`."""
    pieces = compiled(_PIECE).findall(value)
    size = sum(map(len, pieces))
    read = sum(len(piece) for piece in pieces if _is_word(piece.lower()))
    plain = sum(len(piece) for piece in pieces if len(piece) > 3 and piece[1].islower() and _is_word(piece.lower()))
    if plain >= 0.4 * size:  # Beside words, short pieces are acronyms and particles.
        short = compiled(r"[A-Z]{2,6}\Z|[A-Z]?[a-z]{2,4}\Z|[A-Z][a-z]\Z").match
        read += sum(len(piece) for piece in pieces if short(piece) and not _is_word(piece.lower()))
        if compiled(r"(?:[A-Z][a-z]{2,}){2}").search(value):  # And numbers are part of a name: `Ed25519PrivateKey`.
            read += sum(len(piece) for piece in pieces if piece.isdigit())
    return read >= share * size and size >= 3 * len(pieces)


def is_mixed(value: str) -> bool:
    """Does it have both a letter and a digit?"""
    return bool(compiled(r"\d").search(value) and compiled("[A-Za-z]").search(value))


def is_phrase(value: str) -> bool:
    """Is it made of words, numbers and short labels, as `eu-west-1` and `/srv/myApp/v2` are?"""
    return len(set(value).intersection("!@#$%^&*(+=")) < 4 and all(
        len(part) <= 4
        or compiled(r"\d{1,8}\Z|[a-z]{1,7}\d{0,2}\Z|[A-Z]{1,7}\Z").match(part)
        or (is_wordy(part) and not compiled(r"\d\D+\d|\d{3}").search(part))
        for part in compiled("[A-Za-z0-9]+").findall(value)
    )


@lru_cache(maxsize=2048)
def is_random(value: str, length: int = 16) -> bool:
    """Whether a machine seems to have drawn it, and it has at least that length."""
    if len(value) < length or not compiled(r"[\w.~+/=|:,%$!@#^&*-]+\Z").match(value):
        return False
    if compiled(UUID).match(value) or compiled(r"(?=[a-fA-F]*\d)[0-9a-fA-F]+\Z").match(value):
        return True
    if compiled(r"[\d.,:-]+[a-zA-Z%]{0,2}\Z|[a-z]{0,14}(?:[._][a-z]{1,14})+\Z").match(value):
        return False
    parts = compiled("[A-Za-z0-9]{7,}").findall(value)
    drawn = sum(len(part) for part in parts if not is_phrase(part) and not is_wordy(part, 0.85))
    return drawn >= min(0.4 * len(value), 20)


def is_placeholder(value: str) -> bool:
    """Is it a reference, a mask, or words that tell the reader to put the real thing there?"""
    if MARK in value or value.lower() in _NOTHING or compiled(_MASK).match(value):
        return True
    if compiled(_REFERENCE).match(value) and not (value[0] == "$" and is_random(value[1:], 12)):
        return True
    if compiled(r"(?i)(?:[_-]?(?:pass(?:word|wd)?|pwd|secret|token|api|key|test|your))++\Z").match(value):
        return True
    return not _STAND_INS.isdisjoint(words(value)) and is_phrase(value) and not compiled(r"[!@#$%^&*]").search(value)
