"""Which tool calls show a `.env` or another credentials file, and taking its values out of them and their results.

`exposure` describes a call in a few words, which the importer keeps until the result comes:

- `alone` or `among`, and the formats of the files: the result is such a file, or has other output beside it.
- `labelled`: the result says which file each line is from, as a search or a diff does.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

from aimem.events import Draft
from aimem.sanitizer import entries, looks, markup
from aimem.sanitizer.spans import Span, blank, compiled

_DATA = r"(?:json|ya?ml|toml|ini|properties|conf|cfg|xml)"
_FORMATS = (
    ("", r"\b(?:process|meta|os|deno|bun|this|self)\.env(?:\.\w+)?"),
    ("env", r"\.env(?:rc)?(?:[._*{-][\w.*{},-]*)?|(?:\A|/)\.(?:flaskenv|dev\.vars|secrets|renviron)"),
    ("env", r"(?:\A|/)env\.(?:local|prod|production|staging|dev|development)"),
    ("netrc", r"(?:\A|/)(?:[._]netrc|\.authinfo)"),
    ("pgpass", r"(?:\A|/)(?:\.pgpass|pgpass\.conf)"),
    (
        "opaque",
        r"(?:\A|/)(?:\.git-credentials|\.vault[_-](?:token|pass\w*)|\.?htpasswd|master\.key|run/secrets/[\w.-]+)",
    ),
    (
        "table",
        r"(?:\A|/)(?:\.(?:npmrc|pypirc|yarnrc\.yml|s3cfg|boto|my\.cnf|dockercfg|databrickscfg|terraformrc)"
        r"|\.?credentials|\.docker/config\.json|\.kube/config|gh/hosts\.yml|rclone\.conf|auth\.json|tokens?\.json"
        r"|oauth_creds\.json|local\.settings\.json)|kubeconfig(?:\.ya?ml)?|\.tfvars(?:\.json)?"
        rf"|(?:credentials?|secrets?|service[_-]?account|adminsdk)(?:[._-]?key|[._-][\w.-]{{1,100}})?\.{_DATA}",
    ),
)
# Each of those names holds one of these, and a path with none is spared the patterns.
_STEMS = "env cred secret rc pass conf cfg cnf vars auth token key boto .json .yml account".split()
_SOURCES = tuple(".c .css .go .h .html .java .js .jsx .md .mjs .php .py .rb .rs .ts .tsx".split())
_SEARCHERS = frozenset("grep egrep fgrep rg ag ack sed awk gawk jq yq select-string".split())  # A pattern comes first.
_PRINTERS = _SEARCHERS | frozenset(
    "cat head tail less more bat batcat nl tac cut sort uniq tr paste column strings diff show blame tee type "
    "get-content gc for print printenv base64".split()
)
_SILENT = r"\s*(?:$|(?:cd|test|\[|true|then|fi|set)\b)"
_LABELLERS = frozenset("grep egrep fgrep ripgrep rg ag ack search many diff show log head tail".split())
_STEP = r"(?:'[^']{0,2000}'|\"(?:[^\"\\]|\\.){0,2000}+\"|\\[\s\S]|\|(?!\|)|>&|[^;&|\n])++"
_WORD = r"'([^']{0,2000})'|\"((?:[^\"\\]|\\.){0,2000}+)\"|(>>?|<+|\||(?:\\[\"']|[^\s<>|()`\"'])++)"
_OPENED = (
    r"(?:(?:open|[rR]ead\w{0,10}|Path|contents)\(\\?[\"']|\$\(< ?)([\w./~-]{1,300})"  # By a script, or by `$(<file)`.
)
_HEREDOC = r"<<-? ?['\"]?(\w{1,40})"

_PATH = r"[^\s:]{1,300}"
_INTRODUCTION = (
    r"(?:input: )?\*\*\* \w+ File: |File: |==> |\+\+\+ |--- |diff --git \S+ |(?:add|update|delete) (?=\S*[./])"
)
_LABEL = rf"\n(?:{_INTRODUCTION}|#+ |\[)?+([\w~@-]{{0,100}}+[./][^\s:#]{{1,300}}|credentials|kubeconfig)"
_HEADING = (
    rf"(?:{_INTRODUCTION})(?P<told>{_PATH})"
    rf"(?: <==| ---|\t.*)?\Z|\[(?P<tagged>{_PATH})#\w+\]\Z|(?:#+ )?(?P<bare>[\w./~-]{{0,300}}[./][\w-]{{1,40}}):?\Z"
)
_MATCH = rf"({_PATH}?)(?::\d+[:-]|-\d+-|:)"


@lru_cache(maxsize=4096)
def format_of(path: str) -> str:
    """The format of a credentials file, by its name. Empty for any other file."""
    path = path[-300:].replace("\\", "/").lower()
    if path.endswith(_SOURCES) or not any(map(path.__contains__, _STEMS)):
        return ""
    return next((name for name, pattern in _FORMATS if compiled(rf"(?:{pattern})\Z").search(path)), "")


def exposure(call: Draft) -> list[str]:
    if call.action == "shell":
        asked = _names_in(call.text[:8000])
        words = _of_command(call.text[:8000]) if any(map(format_of, asked)) else []
    else:
        asked, paths = set(looks.words(call.tool)), list(call.files)
        paths += compiled(r"(?m)^(?:glob|include|target_file|absolute_path|file): (.{1,300})").findall(call.text[:2000])
        formats = set(map(format_of, paths))
        if call.action == "edit" and len(formats) > 1:
            return ["labelled"]
        words = ["among" if "" in formats else "alone", *sorted(formats - {""})] if any(formats) else []
    return words if _LABELLERS.isdisjoint(asked) else [*words, "labelled"]


def _names_in(command: str) -> set[str]:
    return set(compiled(r"[\w.*/-]{2,}").findall(command))


def _of_command(command: str) -> list[str]:
    formats: set[str] = set()
    is_alone = True
    for step in compiled(_STEP).findall(command):
        shown = _shown_by(_words(step))
        if opened := set(map(format_of, compiled(_OPENED).findall(step))) - {""}:
            shown |= opened | {""}
        formats |= shown
        is_alone = is_alone and ("" not in shown if shown else bool(compiled(_SILENT).match(step)))
        if compiled(r"\s*(?:for|source|\.) ").match(step):
            is_alone = False
    return ["alone" if is_alone else "among", *sorted(formats - {""})] if any(formats) else []


def _words(step: str) -> list[str]:
    return ["".join(groups) for groups in compiled(_WORD).findall(step)]


def _shown_by(words: list[str], depth: int = 0) -> set[str]:
    """The formats of the files that a pipeline prints. An empty one stands for any other file."""
    formats: set[str] = set()
    is_printing = "xargs" in words or "-exec" in words or words[:1] in (["source"], ["."])
    awaits_pattern = False
    for before, word in pairwise(["", *words]):
        program = word.rpartition("/")[2].lower()
        if program in _PRINTERS:
            is_printing, awaits_pattern = True, program in _SEARCHERS
        elif word == "|" or before in (">", ">>", "--exclude") or word.isdigit():
            continue
        elif word.startswith("-"):
            formats |= {format_of(word.partition("--include=")[2])} - {""}
        elif before in ("-g", "--glob", "--include"):
            formats.add("" if word.startswith("!") else format_of(word))
        elif awaits_pattern:
            awaits_pattern = False
        elif " " in word and not is_printing and depth < 2:  # As after `ssh host` or `sh -c`.
            if any(inner := _shown_by(_words(word), depth + 1)):
                formats |= inner | {""}
        elif (is_printing or before == "<") and (format_of(word.rpartition(":")[2]) or "." in word or "/" in word):
            formats.add(format_of(word.rpartition(":")[2]))
    return formats


def redact_result(text: str, words: Collection[str], tally: Counter[str]) -> str:
    """The text of a result, without a credentials file's values. `words` is the call's `exposure`."""
    is_shown = "alone" in words or "among" in words
    if not is_shown and "labelled" not in words:
        return text
    text = markup.strip(text, tally)
    is_labelled = "labelled" in words and any(map(format_of, set(compiled(_LABEL).findall(f"\n{text}"))))
    spans = list(_labelled(text)) if is_labelled else []
    if is_shown:
        spans += entries.values(text, words, alone="alone" in words)
    return blank(text, spans, tally)


def redact_call(call: Draft, words: Collection[str], tally: Counter[str]) -> str:
    """The text of a call, without the values that it writes to a credentials file."""
    if call.action != "shell":
        return redact_result(call.text, words, tally) if call.action == "edit" else call.text
    if not any(map(call.text.__contains__, (">", "tee ", "sed "))) or not any(map(format_of, _names_in(call.text))):
        return call.text
    text = markup.strip(call.text, tally)
    return blank(text, list(_written(text)), tally)


def _written(command: str) -> Iterator[Span]:
    """The values that a command writes by a here-document, by `echo … >> .env` or by `sed -i`."""
    at = 0
    while step := compiled(_STEP).search(command, at):
        at, words = step.end(), _words(step[0])
        targets = [word for before, word in pairwise(words) if before in (">", ">>")]
        formats = set(map(format_of, words if "tee" in words or "sed" in words else targets)) - {""}
        if not formats:
            continue
        if heredoc := compiled(_HEREDOC).search(step[0]):
            start = command.find("\n", at) + 1 or len(command)
            closing = command.find(f"\n{heredoc[1]}", start - 1)
            at = max(start, closing) if closing >= 0 else len(command)
            yield from _moved(entries.values(command[start:at], formats, alone=True), start)
        elif "sed" in words or (formats == {"env"} and "\n" not in step[0]):
            yield from _moved(_assignments(step[0], is_script="sed" in words), step.start())
        else:
            for word in compiled(_WORD).finditer(step[0]):
                if (group := word.lastindex or 3) < 3 or "=" in word[0]:
                    lines = word[group].replace("\\n", " \n").replace('\\"', ' "')
                    yield from _moved(entries.values(lines, formats, alone=False), step.start() + word.start(group))


def _assignments(step: str, *, is_script: bool) -> Iterator[Span]:
    value = r"[^\s\"'\\]+?(?=[/|#]g?[\"']|[\s\"'\\])" if is_script else r"[^\s\"'\\]++"
    for match in compiled(rf"(?<![\w-])([A-Za-z_]\w*+)=(?:\\?[\"'])?(?![.(\[^])({value})").finditer(step):
        if not entries.is_harmless(match[1], match[2]):
            yield *match.span(2), "credential"


def _moved(spans: Iterable[Span], offset: int) -> Iterator[Span]:
    return ((start + offset, end + offset, kind) for start, end, kind in spans)


def _labelled(text: str) -> Iterator[Span]:
    """Lines that begin with such a file's name, or stand under a heading that names it."""
    current, is_listing, end, done = "", False, -1, 0
    for line in text.split("\n"):
        first, end = end + 1, end + 1 + len(line)
        if first < done:
            continue
        if heading := compiled(_HEADING).match(line):
            current, is_listing = format_of(heading[heading.lastgroup or 0]), heading.lastgroup == "bare"
            continue
        if current and is_listing and not compiled(r"\s*[*>]?(?:L|Line )?\d|--\Z").match(line):
            current = ""
        start, kind = first, current
        if not current and (match := compiled(_MATCH).match(line)):
            start, kind = first + match.end(), format_of(match[1])
        if kind and (lead := compiled(entries.LEAD).match(text, start, end)):
            for span in entries.in_line(text, start, lead.end(), end, (kind,), alone=not current or is_listing):
                done = span[1]
                yield span
