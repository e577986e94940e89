"""Secrets that have no shape of their own, known by the name that they are given: `DB_PASSWORD=…`, `"apiKey": "…"`.

This module only finds the telling words. Most short texts have none, and so never load the modules that judge them.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from aimem.sanitizer.spans import NAME_CHARACTERS, NAME_CHARS, Span, escaped

if TYPE_CHECKING:
    from aimem.sanitizer.names import Level

# Every telling word holds one of these, so they are what a text is searched for.
_STEMS = (
    "pass", "pw", "secret", "token", "cred", "auth", "cookie", "key", "senha", "chave", "segredo", "pepper", "salt",
    "login", "access",
)  # fmt: skip
# Telling words with letters outside ASCII. Two lack their first letter, which may be a capital.
_FOREIGN: "dict[str, Level]" = {
    **dict.fromkeys(("密码", "密碼", "口令", "パスワード", "비밀번호", "ароль", "ontraseña"), "password"),
    **dict.fromkeys(("密钥", "秘钥", "私钥", "密鑰", "金鑰", "令牌", "凭证", "凭据"), "credential"),
}


def values(text: str) -> Iterator[Span]:
    lowered = text.encode("ascii", "replace").lower().decode()  # Unlike str.lower, this keeps every offset.
    judged = set()
    for stem in _STEMS:
        start = lowered.find(stem)
        while start >= 0:
            rest = lowered[start : start + NAME_CHARS]
            end = start + len(rest) - len(rest.lstrip(NAME_CHARACTERS))
            if end not in judged:
                from aimem.sanitizer import syntaxes

                judged.add(end)
                for span in syntaxes.after_name(text, start, end):
                    end = span[1]
                    yield span
            start = lowered.find(stem, end)
    if not text.isascii():
        yield from _foreign(text, str)
    if "\\" in text and "\\u" in text:
        yield from _foreign(text, escaped)


def _foreign(text: str, written: Callable[[str], str]) -> Iterator[Span]:
    for name, level in _FOREIGN.items():
        if written is str and max(name) not in text:  # One character is found many times faster than several.
            continue
        at = text.find(word := written(name))
        while at >= 0:
            from aimem.sanitizer import syntaxes

            at += len(word)
            for span in syntaxes.after_word(text, at, name, level):
                at = span[1]
                yield span
            at = text.find(word, at)
