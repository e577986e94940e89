"""The syntaxes that give a value to a name: settings, code, markup, command lines and prose."""

from collections.abc import Iterable, Iterator

from aimem.sanitizer import names
from aimem.sanitizer.names import Level, Promise
from aimem.sanitizer.spans import MARK, NAME_CHARACTERS, NAME_CHARS, Span, compiled, escaped
from aimem.sanitizer.verdicts import PROSE_WORDS, Given, is_secret


def _any_of(words: str) -> str:
    """A pattern for these words, plain or escaped."""
    forms = (form for word in words.split() for form in (word, escaped(word).replace("\\", r"\\{1,4}")))
    return f"(?:{'|'.join(forms)})"


_QUOTE = r"""(?:'"'"'|'\\''|\\{0,7}["'`]|[“‘「])"""  # The first two are how a shell nests one.
_BREAK = (
    r"(?:\n|\\{1,4}n)(?:[ \t]{0,8}\d{1,6}(?:[\t→|:]|\\+t))?[+-]?[ \t]{0,40}+"  # With a line number or a diff's mark.
)

# Two quick tests that spare most names the rest: a sign may follow, and a sentence does not just run on.
_MAY_FOLLOW = r"[\\\"'`*:=>\t ?(<,)\]\n\[+|：＝是为為就设改]"
_RUNS_ON = r",? (?!(?:is|are|was|to|for|of|on|in|or|as|d[aeo]s?|eh|era|para|string|text) )[a-z]{1,12}[ .,\n]"

# What stands between a name and its value. The group that matches says how much it proves.
_SIGN = (
    rf"(?i)(?:{_QUOTE}?\]?|\*\*)(?:"
    # name: X, value: Y
    rf"(?P<pair>(?:</\w{{1,20}}>|,(?: ?{_QUOTE}type{_QUOTE}: ?{_QUOTE}\w{{1,20}}{_QUOTE},)?| \{{)?"
    rf"(?:{_BREAK}(?:(?:type|description|sensitive)\b[^\n\\]{{0,100}}+"
    rf"{_BREAK}){{0,3}})?"
    rf" ?(?:{_QUOTE}?(?:parameter)?(?:value|default){_QUOTE}? {{0,20}}[:=]|<(?:value|string)>|--(?:body|value)[ =]))"
    # name: string = "Y"
    r"|(?P<typed>(?:\??: ?(?:&'static )?[&\w][\w\[\].<>?]{1,30}(?: ?\| ?\w{1,20}){0,2} ?"
    r"| {1,20}(?:\*?string|\[\]byte|text|n?varchar2?\(\d{1,5}\)|as string) :?|\[\d{0,4}\] ?)="
    r"(?= ?(?:\w|[\w.]{1,30}\((?:default=)?)?\\*[\"'`]))"
    r"|[ \t]{0,40}+(?:(?P<equals>=>|:{0,3}=(?![=~])|(?:[?.+]|\|\||\?\?)=|:-|<- |＝)"
    rf"|(?P<colon>(?::(?!:)|{_any_of('：')})(?:\*\*)?))"
    rf"|(?P<element>(?: \w{{1,20}}={_QUOTE}[\w:]{{1,30}}{_QUOTE})?>(?:{_BREAK})?(?:<!\[CDATA\[)?)"
    # define("name", "Y"), setName("Y"), name || "Y"
    rf"|(?P<argument>(?:,|\(| (?:\|\||\?\??:?|or|[!=]==?))(?= ?(?!`){_QUOTE}))"
    r"|(?P<prose>(?: (?:for|of|on|to|in|d[aeo]s?|para)(?: [\w.@-]{1,30}){1,3}?| \([\w ]{1,20}\))?"
    rf"(?: (?:is(?: now| set to)?|are|was|to|{_any_of('é será')}|eh|era|para):? |: |'s )"
    rf"| ?{_any_of('就是 是 为 為 设置为 设为 改为 改成')}(?::|{_any_of('：')})?)"
    r"|(?P<space>[ \t]{1,20}+(?:[|–—-] )?(?=[^\s-]\S{3}))"
    r")[ \t]{0,40}+"
)
# A list, a constructor, a string's prefix or a new line may come before the value's quote.
_OPENING = (
    rf"(?:(?P<block>[|>][+-]?)?(?P<below>{_BREAK}(?:{_BREAK})?(?:```\w{{0,10}}{_BREAK}|- )?))?"
    rf"(?:(?:(?P<list>\[(?:{_BREAK}| )?)|(?P<call>(?:new )?[\w.:\[\]]{{1,30}}\((?:default=)?)|[bBrRuL@]|\*\*)?"
    rf"(?P<quote>\"\"\"|'''|{_QUOTE}))?"
)
_CLOSING = {"“": "”", "‘": "’", "「": "」"}
_CLOSING_TAG = rf"(?:{_BREAK}| )?(?:</|\]\]>)"
# Printable ASCII but quotes and backslashes, Latin letters, and separators that start no other setting.
_BARE = r"(?:[!#-%(-+\--:<-\[\]-_a-~]++|[À-ɏ]|[&;,](?![\w-]{1,40}=)(?=[^\s\"'`&\\]))++"
_SCHEME = r"(?i)(?:basic|bearer|token|digest|negotiate|bot|ssws|oauth|(?:api-?)?(?:key|token)) +(?=\S)"
_ENDS_LINE = r"[ \t]{0,40}(?:\Z|\n|\\+[nr]|#|[\"'`](?![\w$]))"
# The quote closed a string, as in: "password=" + typed
_AFTER_STRING = r"\s|[,;.)\]}](?:[\s,;)]|\Z)|\+(?: |[\w.]{1,40}(?:[\s,;)(]|\+\\*[\"']))|\.\w{1,20}\("
_COOKIES = (
    r"(?:[\w.-]{1,80}=[^\s;\"'\\\[]{0,80}; ?){0,10}[\w.-]{1,80}=(?=[\w%:.+/-]{0,40}\d|[a-zA-Z]{16})[\w%:.+/=-]{8}"
)
_PASSPHRASE = r"(?m)[a-z]{3,12}(?: [a-z]{3,12}){2,11}$"
_VALUE_FIRST = r'"[Vv]alue": ?"([^"\n]{4,300})",\s{0,40}"[Nn]ame": ?"\Z'
_JUDGED_CHARS = 120


def after_name(text: str, start: int, end: int) -> Iterable[Span]:
    """The secrets that are given to a name. It has a telling word at `start` and runs to `end`."""
    if not compiled(_MAY_FOLLOW).match(text, end):
        return ()
    before = text[max(0, start - NAME_CHARS) : start]
    lead = before.rstrip(NAME_CHARACTERS)
    name = before[len(lead) :] + text[start:end]
    promise = _promise(lead, name)
    if not promise.level or name.endswith(".") or lead.endswith(MARK):
        return ()
    if not name.startswith("--") and compiled(_RUNS_ON).match(text, end):
        return ()
    if lead.endswith(('ame": "', 'ame":"')) and text.startswith('"', end):
        earlier = compiled(_VALUE_FIRST).search(text, max(0, start - 400), end - len(name))
        if earlier and is_secret(Given(name, promise, "pair", earlier[1], True, False, True)):
            return [(*earlier.span(1), "credential")]
    return _after(text, end, lead, name, promise)


def after_word(text: str, end: int, word: str, level: Level) -> Iterator[Span]:
    """The secrets that are given to a word which is a name by itself, and ends at `end`."""
    return _after(text, end, "", word, Promise(level))


def _promise(lead: str, name: str) -> Promise:
    """What a name promises of its value. In prose its words stand apart: "API key"."""
    if name.lower() in ("key", "keys") and lead.endswith(" "):
        joined = names.promise(f"{lead[:-1].rpartition(' ')[2]} key".lower())
        return joined if joined.level != "hint" else names.promise(name)
    if name == "key" and lead.endswith(("?", "&")):  # In an address it is no word of the language.
        return Promise("hint")
    return names.promise(name[1:] if lead.endswith("\\") else name)  # After \n, the n is no part of the name.


def _after(text: str, at: int, lead: str, name: str, promise: Promise) -> Iterator[Span]:
    """The secrets that are given to the name which ends here."""
    between = compiled(_SIGN).match(text, at)
    opening = between and compiled(_OPENING).match(text, between.end())
    if not between or not opening:
        return
    sign, start, quote = between.lastgroup or "", opening.end(), opening["quote"] or ""
    if opening["below"] and sign not in ("colon", "prose", "pair") and not quote:
        return
    if (name == "PASS" and sign != "equals" and not quote) or (quote and compiled(_AFTER_STRING).match(text, start)):
        return
    is_tight = between[0] == ":" and not quote  # As in an address or an image's tag.
    if (
        opening["call"]
        or (opening["below"] and not opening["block"])
        or (sign in ("colon", "space") and lead.endswith("/") and not lead.endswith("//"))
        or (opening["list"] and promise.level == "password")
        or (is_tight and (lead.endswith(":") or not promise.is_last))
    ):
        promise = promise._replace(level="hint")
    if whole := _of_own_form(text, start, name.lower(), sign):
        yield whole
        return
    if promise.level != "password" and (scheme := compiled(_SCHEME).match(text, start)):
        start, quote, promise = scheme.end(), "", promise._replace(is_bare=False)
    shape = _shape(quote, is_element=sign == "element" or (between[0].endswith(">") and sign == "pair"))
    kind = "password" if promise.level == "password" else "credential"
    is_variable = between[0] in ("=", ":-") and name.isupper()
    is_statement = sign == "equals" and (lead.endswith(("  ", "\t\t", ", ")) or name.startswith(("self.", "this.")))
    while found := compiled(shape).match(text, start, start + _JUDGED_CHARS):  # A short start keeps the time linear.
        if len(found[0]) < (14 if promise.level == "hint" else 4):
            return
        value = found[0] if quote else _trimmed(found[0], is_variable=is_variable)
        end = start + len(value)
        if sign == "element" and len(found[0]) < _JUDGED_CHARS and not compiled(_CLOSING_TAG).match(text, end):
            return
        is_setting = between[0] in ("=", ":-") and not compiled(r"[,)]").match(text, end) and not lead.endswith("(")
        is_setting = is_setting or (bool(compiled(_ENDS_LINE).match(text, end)) and not is_tight and not is_statement)
        is_quoted = bool(quote) or sign == "element" or bool(opening["block"])
        if not is_secret(Given(name, promise, sign, value, is_quoted, is_variable, is_setting)):
            return
        if len(found[0]) == _JUDGED_CHARS:
            end = (compiled(shape).match(text, start) or found).end()
        yield start, end, kind
        following = opening["list"] and compiled(rf"{_QUOTE},(?:{_BREAK}| )?{_QUOTE}").match(text, end)
        if not following:
            return
        start = following.end()


def _of_own_form(text: str, start: int, name: str, sign: str) -> Span | None:
    """A header's cookies, a basic login or a passphrase, none of which need look like a secret."""
    if name.endswith("cookie") and compiled(_COOKIES).match(text, start):
        cookies = compiled(r"[^\n\"'`\\]+").match(text, start)
        return cookies and (*cookies.span(), "credential")
    if name.endswith("authorization"):
        login = compiled(r"(?i)basic +([a-z0-9+/]{6,}+=+)").match(text, start)
        return login and (*login.span(1), "credential")
    if name.endswith("passphrase") and sign in ("equals", "colon"):
        phrase = compiled(_PASSPHRASE).match(text, start)
        return (*phrase.span(), "password") if phrase and PROSE_WORDS.isdisjoint(phrase[0].split()) else None
    return None


def _shape(quote: str, *, is_element: bool) -> str:
    if quote:
        closing = _CLOSING.get(quote, quote).replace("\\", r"\\")
        return rf"(?:(?!{closing})(?:\\.|[^\n])){{1,4000}}"
    return r"(?:[^\s<\\\]]|\](?!\]>)| (?=[^\s<]))++" if is_element else _BARE


def _trimmed(value: str, *, is_variable: bool) -> str:
    """The value without the punctuation of the sentence or the code around it."""
    if is_variable:
        return value.rstrip(")}]")
    if following := compiled(r"[,;][\w.$]{1,40}[:(]|(?<=null)[,;]|(?<=true)[,;]|(?<=false)[,;]").search(value):
        value = value[: following.start()]
    return value.removesuffix("**").rstrip(")}].:")
