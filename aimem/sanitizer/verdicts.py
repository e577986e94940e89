"""Whether a value that stands beside a telling name is a secret, or code, prose or a placeholder."""

from functools import lru_cache
from typing import NamedTuple

from aimem.sanitizer import looks
from aimem.sanitizer.names import Promise
from aimem.sanitizer.spans import compiled

_CODE = (
    r"[&*!@:$]?[A-Za-z_][\w.:?>-]*[(\[<{]|[(\[{+<>=|]|/[\\^(\[]"  # A call, an index, an operator or a pattern
    r"|[&*!@:$]?[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+!?\Z"  # An attribute
)
_SOMETHING_ELSE = (
    r"(?:~|\.\.?)?/[\w.@/-]*\Z|[a-z]{2,10}://|[A-Z]:\\|[\w/.-]+\.(?:pem|key|json|txt|ya?ml)\Z"  # A path or an address
    r"|#[0-9a-fA-F]{3,8}\Z|[\^~>=v]*\d+\.\d+\.\d+"  # A colour or a version
    r"|[a-z]+/[a-zA-Z_-]+\Z|[a-z]+\|[a-z]+(?:[:|]|\Z)"  # The name of an action, or rules of validation
    r"|\$\d+(?:[./,]|\Z)|[^\[]*\[[^\]]*(?:a-z|A-Z|0-9)"  # A price or a pattern
)
_TELLING = frozenset("password passwd pass pwd pw secret secrets token key apikey auth credentials senha".split())
_VARIABLES = frozenset(
    "value data input await new self this args config raw result response user name hash hashed plain lambda function "
    "async yield not typeof include omit same origin inherit".split()
)
PROSE_WORDS = frozenset(
    "flag flags option options argument arguments parameter requires takes with when from must should will that "
    "the and for not used".split()
)
_SURE = (
    r"(?i)(?:api|access|auth|bot|private|secret|encryption|signing|master).?(?:key|token)|\Apass\Z|(?-i:[A-Z]_TOKEN)"
)


class Given(NamedTuple):
    """A value, and how it was given."""

    name: str
    promise: Promise
    sign: str  # pair, typed, equals, colon, element, argument, prose or space
    value: str
    is_quoted: bool
    is_variable: bool  # As in `NAME=value`, where nothing is code.
    is_setting: bool  # It stands as it would in a file of settings.


@lru_cache(maxsize=2048)
def is_secret(given: Given) -> bool:
    value, level = given.value, given.promise.level
    is_mention = given.sign in ("argument", "prose", "space")
    is_word = is_mention and value.isalpha() and (value.isupper() or (value.islower() and len(value) < 20))
    is_random = not is_word and looks.is_random(value, 14 if level == "hint" else 12)
    if len(value) < 4 or (level == "hint" and not is_random):
        return False
    if compiled(_SOMETHING_ELSE).match(value) and not _only_resembles_something_else(given, is_random=is_random):
        return False
    if not given.is_quoted and compiled(_CODE).match(value) and not _only_resembles_code(given, is_random=is_random):
        return False
    if looks.is_placeholder(value) or (not given.is_quoted and not given.is_variable and _is_identifier(value)):
        return False
    if level == "hint":
        return _is_hinted(given)
    if is_mention:
        return _is_mentioned(given, is_random=is_random)
    return is_random or (_is_password(given) if level == "password" else _is_credential(given))


def _only_resembles_something_else(given: Given, *, is_random: bool) -> bool:
    """Is it a secret that only starts like a path or a comment? Base64 and passwords may."""
    if is_random and compiled(r"/[A-Za-z0-9+/]+=*\Z").match(given.value):
        return True
    return (
        "password" in given.name.lower()
        and given.promise.is_last
        and bool(compiled(r"[/#](?=\w*\d)\w+\Z").match(given.value))
    )


def _only_resembles_code(given: Given, *, is_random: bool) -> bool:
    """Is it a secret that only looks like code? A token may have dots in it, and a password brackets."""
    if is_random:
        return any(looks.is_random(part) for part in given.value.split("."))
    if not given.is_variable:
        return False
    if compiled(r"[(\[<{]").search(given.value):
        return looks.is_mixed(given.value) and not looks.is_phrase(given.value)
    return given.promise.level == "password" and _TELLING.isdisjoint(looks.words(given.value))


def _is_identifier(value: str) -> bool:
    """A constant or a class that is named after a secret: `AUTH0_SECRET`, `keys.MLDSA44PublicKey`."""
    return bool(compiled(r"(?:[\w.]+[a-z](?:Key|Token)|[A-Z\d_]+_(?:KEY|TOKEN|SECRET|PASSWORD))\Z").match(value))


def _is_hinted(given: Given) -> bool:
    """Whether a random value is a secret, under a name that is also given to hashes and ids."""
    if given.value.isdigit() or (given.sign == "space" and not given.name.startswith("--")):
        return False
    is_uuid = compiled(looks.UUID).match(given.value)
    if not is_uuid and _is_address(given.value):
        return False
    if given.sign == "argument" or given.promise.is_bare or not given.promise.is_last:
        is_id = is_uuid and "secret" not in given.name.lower()
        return not is_id and (len(given.value) >= 20 or (given.value.isalnum() and not given.value.islower()))
    return True


def _is_address(value: str) -> bool:
    """A path, or a label with a hash in it."""
    is_base64 = compiled(r"[A-Za-z0-9+/]{24,}=*\Z").match(value)
    return not is_base64 and bool(compiled(r"[/:]|\A(?:[a-z]+\d{0,2}[_-]){2}").search(value))


def _is_mentioned(given: Given, *, is_random: bool) -> bool:
    """Is a value in prose or a command a secret? As in `--password x` and "the password is x"."""
    name, value, is_password = given.name, given.value, given.promise.level == "password"
    if " " in value:
        return is_password and given.is_quoted and given.sign == "prose" and "phrase" in name.lower()
    is_named = given.sign != "space" or given.is_quoted or "_" in name or name.startswith("-") or not name.isascii()
    if is_random:
        return is_named or (
            given.promise.is_last
            and name.lower() not in ("auth", "pass")
            and len(value) >= 16
            and not _is_address(value)
        )
    if not (given.promise.is_last or name.startswith("--")) or _names_a_secret(value):
        return False
    if not is_named or (given.sign == "argument" and given.promise.is_bare):  # Only a value that is no word will do.
        is_odd = compiled(r"(?=.*[A-Z])(?=.*[a-z]).*\d\d|.*[A-Za-z].*\d[!@#$%&*]").match(value)
        return is_password and "secret" not in name.lower() and bool(is_odd) and not compiled(r"[=/:_-]").search(value)
    if not is_password:
        return looks.is_mixed(value) and len(value) >= 12 and "\\" not in value and not looks.is_phrase(value)
    if name.startswith("--"):
        is_plain = not value.isupper() and "secret" not in name and value not in PROSE_WORDS
        return is_plain and (given.promise.is_last or looks.is_mixed(value))
    if given.is_quoted and "secret" not in name.lower():
        is_statement = given.sign == "prose" or (given.sign == "space" and name.isupper())
        if is_statement and not value.isupper():
            return True
    is_chosen = looks.is_mixed(value) and not compiled(r"(?i)(?:sha|base|utf|argon|pbkdf|aes)-?\d|\d+-").match(value)
    return len(value) >= 6 and (is_chosen or (value.isdigit() and given.sign == "prose"))


def _names_a_secret(value: str) -> bool:
    """Is it the name of a secret, as `DB_PASSWORD` and `userToken2` are?"""
    if compiled(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\Z").match(value):
        return looks.is_phrase(value)
    return bool(compiled(r"[A-Za-z_]+\d?\Z").match(value)) and not _TELLING.isdisjoint(looks.words(value))


def _is_password(given: Given) -> bool:
    """Tell `password = hunter2` from `password: Password` and `password = typed`."""
    value, parts = given.value, looks.words(given.value)
    is_sure = given.is_variable or (given.name.isupper() and given.is_quoted and " " not in value)
    if "".join(parts) in ("".join(looks.words(given.name)), *_TELLING) or (value.isupper() and _names_a_secret(value)):
        return False
    if value.isdigit():
        return given.promise.is_last or len(value) >= 6
    if is_sure:
        return True
    is_vague = "secret" in given.name.lower() and (given.promise.is_bare or not given.promise.is_last)
    is_vague = given.name.lower().endswith("secrets") or is_vague
    if given.is_quoted:
        if " " in value:  # A label or a message, unless it is a passphrase.
            is_sentence = value[0].isupper() or value[0] == " " or not _TELLING.isdisjoint(parts) or "+" in value
            return given.promise.is_last and not is_sentence and not is_vague
        if not value.isascii() and not compiled(r"\d").search(value):
            return False
        if looks.is_mixed(value):
            return True
        if given.promise.is_last:
            return not is_vague or len(value) >= 8
        return not is_vague and _TELLING.isdisjoint(parts) and not compiled(r"[_./]|[a-z][A-Z]|\A[A-Z#]").search(value)
    if _names_a_secret(value) or value in _VARIABLES or compiled(r"(?:[A-Z]+[a-z]{2,}\d?){2,}\Z").match(value):
        return False
    if is_vague and not given.is_setting and looks.is_phrase(value):
        return False
    if looks.is_mixed(value) or compiled(r"\w[!@#$%^&*]").search(value):
        return not compiled(r"[ui]\d+\Z|[\d.]+[a-z]{1,2}\Z").match(value)
    is_identifier = bool(compiled(r"[a-z][A-Z]|_|^[&*]").search(value))
    return given.is_setting and not is_identifier and not is_vague and (given.promise.is_last or "_" in given.name)


def _is_credential(given: Given) -> bool:
    """Of values that do not look random, tell `api_key = "k3y-12345"` from `token = "identifier"`."""
    value, promise = given.value, given.promise
    if compiled(r" |\A[\w.-]+=[^=]").search(value) or len(value) < 6 or _names_a_secret(value):
        return False
    if value.isdigit():
        return promise.is_last and len(value) >= 8 and not given.name.lower().endswith("tokens")
    is_literal = given.is_quoted or given.is_variable
    is_mixed = looks.is_mixed(value)
    if is_mixed and not looks.is_phrase(value):
        return is_literal or given.is_setting or (len(value) >= 8 and not looks.is_wordy(value))
    if not is_literal and not (given.is_setting and not compiled(r"_|[a-z][A-Z]").search(value)):
        return False
    is_sure = promise.is_last and bool(compiled(_SURE).search(given.name))
    if is_mixed:
        is_sure = is_sure or "password" in given.name.lower()
        return (is_sure or bool(compiled(r"\d{3}").search(value))) and (len(value) >= 8 or value.isalnum())
    return is_sure and len(value) >= 12 and _TELLING.isdisjoint(looks.words(value))
