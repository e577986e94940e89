"""Which words of a message the user wrote themselves, as whole sentences. Half of one may say the opposite."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from aimem import wording
from aimem.events import Event
from aimem.text import plain

_LONG_CHARS = 2000  # A longer message is mostly pasted. Only its first paragraph is the user's own.
_SET_APART = r"(?s)```[^`\n]*\n.*?(?:```|\Z)|<(pasted\w*)\b.*?(?:</\1>|\Z)|\"\"\".*?\"\"\""
_GAP = "\x00"  # Stands for such a block. The sentence that it was a part of is no longer whole.
_ITEM = r"(\s*)(?:[-*•]|\d+[.)])\s+"
_FULL_STOP = r"`[^`]{1,300}`|((?<=\S[.!?])(?<!\.\.)(?<!e\.g\.)(?<!i\.e\.)(?<!\betc\.)(?<!\bvs\.)\s+|(?<=[。！？]))"
_ENDS = (".", "!", "?", "。", "！", "？")


def typed(request: Event, offered: str = "") -> str:
    """A message without what the user only picked from the options `offered`. A script's has nothing of theirs."""
    if request.via == "script" or not request.is_request or request.undone:
        return ""
    if request.via != "answer":
        return request.text
    lines = request.text.splitlines()
    return "\n".join(line for line in lines if not (line.startswith("> ") or _is_among(line, offered)))


def _is_among(answer: str, offered: str) -> bool:
    return bool(answer) and all(part in offered for part in answer.split(", "))


def paragraphs(message: str, *, past_pastes: bool = False) -> Iterator[list[str]]:
    """The sentences of each paragraph, without code, quotations, pasted blocks and what the user takes back.

    Nothing marks the end of pasted output, so what follows it is read only `past_pastes`.
    """
    text = re.sub(_SET_APART, _GAP, message[:20_000]).replace("’", "'").strip()
    text = re.sub(rf"(?:^|(?<=[:：.!?。]))\s*{_GAP}", "\n\n", text).strip()
    text = re.sub(r"^[/$][\w:-]+ ", "", text)  # A command's arguments are the user's.
    text = re.sub(r"(?m)^#+ +(.*[^:\s])[: ]*$", r"\1:", text).replace("**", "")
    is_long = len(text) > _LONG_CHARS
    text = re.sub(rf"(?<=[:：])[ \t]*\n\s*\n|\n\s*\n(?={_ITEM})", "\n", text.partition("\n\n")[0] if is_long else text)
    for paragraph in re.split(r"\n\s*\n", text)[: 1 if is_long else None]:
        unquoted = [line for line in paragraph.splitlines() if not line.lstrip().startswith(">")]
        lines = list(takewhile(lambda line: re.match(_ITEM, line) or not re.match(wording.NOT_PROSE, line), unquoted))
        introduced = re.search(wording.INTRODUCES_PASTE, plain(own := "\n".join(lines)), re.MULTILINE)
        found = [
            one for line in _unwrapped(own[: introduced.start() if introduced else None]) for one in _sentences(line)
        ]
        is_cut = bool(introduced) or len(lines) < len(unquoted)
        if is_cut and found and not found[-1].endswith(_ENDS):
            found.pop()
        if not re.search(wording.DISOWNED, plain(own)):
            yield [sentence for sentence in found if _GAP not in sentence]
        if introduced or (is_cut and not past_pastes):
            return


def _sentences(line: str) -> list[str]:
    stops = [stop for stop in re.finditer(_FULL_STOP, line) if stop[1] is not None]
    ends = [stop.end() for stop in stops if not re.match(wording.QUALIFIES, plain(line[stop.end() : stop.end() + 20]))]
    return [one for start, end in pairwise([0, *ends, len(line)]) if (one := line[start:end].strip())]


def _unwrapped(paragraph: str) -> list[str]:
    """Its lines, joined where a sentence runs on. Each item of a list gets the words that lead into the list."""
    lines: list[str] = []
    leads: dict[int, str] = {}  # By the depth of the items that they lead into.
    for line in filter(str.strip, paragraph.splitlines()):
        if item := re.match(_ITEM, line):
            depth = len(item[1])
            if lines and depth > max(leads, default=-1):
                *before, lead = _sentences(lines.pop())
                lines += before
                leads[depth] = lead.rstrip(":：.。") + ":"
            leads = {at: lead for at, lead in (leads or {depth: ""}).items() if at <= depth}
            lines.append(f"{leads.get(max(leads, default=0), '')} {line[item.end() :]}".strip())
        elif lines:
            lines[-1] += f" {line.strip()}"
        else:
            lines.append(line.strip())
    return lines


def is_question(sentence: str) -> bool:
    """Does it ask something? "Could you always …?" is a request."""
    words = plain(sentence)
    return bool(re.search(wording.QUESTION, words)) and not re.search(wording.POLITE, words)


def is_personal(text: str) -> bool:
    return bool(re.search(wording.PERSONAL, re.sub(r"\d{4}-\d\d-\d\d", "", plain(text))))
