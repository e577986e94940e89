"""What a name promises of its value. A telling word counts anywhere in it, unless its neighbours take that back."""

from functools import lru_cache
from typing import Literal, NamedTuple

from aimem.sanitizer import looks
from aimem.sanitizer.spans import compiled

# A person chooses a password, so any value may be one. A machine makes a credential. A hint needs a random value.
Level = Literal["", "hint", "credential", "password"]

_PASSWORD = r"(?:passwor[dt]|passwd|passphrase|passcode|secret(?!ar)|(?<!re)senha|segredo)(?!less)"
_KEY_KINDS = (
    "api access secret private priv signing sign encryption encrypt crypto account master license licence client auth "
    "app application admin service subscription consumer shared ssh deploy hmac aes jwt webhook write"
).split()
_CREDENTIAL = rf"token(?!i[sz])|credentials?\Z|credencia|(?:{'|'.join(_KEY_KINDS)})keys?(?!word|board|store|chain)"
_ACCOUNTS = (
    "db database user admin root smtp mail email ftp sftp ssh mysql pg postgres redis mongo ldap proxy key store auth "
    "login vpn wifi sudo my new old basic require"
).split()
_OTHER_PASSES = frozenset(
    "first second third last next final single multi one two per test tests should must all render compiler by".split()
)
# Before a telling word, these say that the value is public or is no credential at all.
_OPEN_KEYS = frozenset(
    "public pub publishable primary foreign sort partition range hash cache idempotency object bucket row map index "
    "lookup group unique dedupe dedup storage host issue project translation routing state query".split()
)
_OPEN_TOKENS = frozenset("public page next continuation cursor cancel cancellation design color eos bos pad".split())
_QUESTIONS = frozenset("is has max min num no show hide use allow require enable skip total count existing".split())
# After a telling word, these say that the value is about the secret. The first may well look random.
_ADDRESSES = frozenset(
    "id ids name names path paths file files filename dir directory folder url uri endpoint host arn ref version sha "
    "commit fingerprint digest checksum address chars charset alphabet handle image branch "
    "go py js ts tsx jsx mjs rs rb php java kt cs c h cpp sh md txt yaml yml toml html css log".split()
)
_ATTRIBUTES = frozenset(
    "type types kind length len size min max count limit ttl timeout expiry expires expiration lifetime age at time "
    "days hours minutes seconds ms header field label prefix suffix pattern regex re format policy rule rules mode "
    "method source scope scopes env var variable param enabled required placeholder hint "
    "prompt message msg error err text title description reset strength hash hashed algorithm alg encoder usage "
    "budget index input username port domain region scanner scanning detection status state strategy engine rate "
    "ratio score class icon button form link helper command cmd color style template location issuer audience".split()
)
# These may say either what the value is about or whose secret it is, so a plain word is not taken for a password.
_OWNERS = frozenset("user email server service backend cache store provider manager".split())
_FORMS = frozenset("string str value val v base b plain raw".split())  # These change nothing: `SecretString`.


class Promise(NamedTuple):
    level: Level
    is_last: bool = True  # The telling word ends the name.
    is_bare: bool = False  # It is the whole name, and so may be a word of the language.


@lru_cache(maxsize=4096)
def promise(name: str) -> Promise:
    parts = [part for part in looks.words(name) if not part.isdigit()]
    if name in ("PWD", "OLDPWD") or not parts:
        return Promise("")
    best = Promise("")
    for at in reversed(range(len(parts))):
        if not (level := _level(parts[at], parts[at - 1] if at else "", is_variable=name.isupper())):
            continue
        after = [part for part in parts[at + 1 :] if part not in _FORMS]
        if after[:1] in (["for"], ["of"]):  # What follows says whose it is.
            after = after[:1]
        is_address = 0 < len(after) < 3 and after[-1] in _ADDRESSES
        if is_address and (parts[at], *after) not in (("secret", "id"), ("access", "id")):
            break
        is_about = any(part in _ADDRESSES or part in _ATTRIBUTES for part in after)
        is_topic = after and parts[at] in ("auth", "cookie", "secrets")
        if is_about or is_topic or (at and parts[0] in _QUESTIONS):
            level = "hint"
        if level != "hint":
            return Promise(level if _OWNERS.isdisjoint(after) else "credential", not after, len(parts) == 1)
        if parts[at] != "access" or after in ([], ["id"], ["code"]):
            best = best if best.level else Promise(level, not after, len(parts) == 1)
    return best


def _level(word: str, before: str, *, is_variable: bool) -> Level:
    if word == "pepper" or compiled(_PASSWORD).search(word) or before + word in ("password", "passphrase"):
        return "password"
    if word.endswith(("pass", "pwd", "pw")):
        owner = word.removesuffix("pass").removesuffix("pwd").removesuffix("pw")
        if (owner or before) in _ACCOUNTS or word.endswith("pwd"):
            return "password"
        if owner or before in _OTHER_PASSES:
            return ""
        return "password" if is_variable and before else "credential"
    if word in ("key", "keys", "chave"):
        if before in _OPEN_KEYS:
            return ""
        return "credential" if before in _KEY_KINDS or (is_variable and before) or word == "chave" else "hint"
    if word == "tokens" and before not in _KEY_KINDS:
        return "hint"
    if word in ("creds", "cred", "auth", "authorization", "cookie") or compiled(_CREDENTIAL).search(word):
        return "" if before in _OPEN_TOKENS else "credential"
    return "hint" if word in ("salt", "login", "access", "accessid", "oauth") else ""
