"""Which words of a message the user wrote themselves, as whole sentences. Half of one may say the opposite."""

import re
from collections.abc import Iterator
from itertools import takewhile

from aimem import wording
from aimem.events import Event
from aimem.text import plain

_LONG_CHARS = 2000  # A longer message is mostly pasted. Only its first paragraph is the user's own.
_SET_APART = r"(?s)```.*?(?:```|\Z)|<(pasted\w*)\b.*?(?:</\1>|\Z)|\"\"\".*?\"\"\""
_ITEM = r"\s*(?:[-*•]|\d+[.)])\s+"
_FULL_STOP = r"(?<=[.!?])(?<!\.\.)(?<!e\.g\.)(?<!i\.e\.)(?<!\betc\.)(?<!\bvs\.)\s+|(?<=[。！？])"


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


def paragraphs(message: str) -> Iterator[list[str]]:
    """The sentences of each paragraph, without code, quotations, pasted blocks and what the user takes back."""
    text = re.sub(_SET_APART, "\n\n", message[:20_000]).replace("’", "'").strip()
    text = re.sub(r"^[/$][\w:-]+ ", "", text)  # A command's arguments are the user's.
    text = re.sub(rf"(?<=[:：])\s*\n(?={_ITEM})", "\n", text)
    for paragraph in re.split(r"\n\s*\n", text)[: 1 if len(text) > _LONG_CHARS else None]:
        unquoted = (line for line in paragraph.splitlines() if not re.match(r"\s*(?:>|#+ )", line))
        lines = takewhile(lambda line: not re.match(wording.NOT_PROSE, line), unquoted)
        pasted = re.search(wording.INTRODUCES_PASTE, plain(own := "\n".join(lines)), re.MULTILINE)
        if pasted:
            own = re.sub(r"[^.!?。\n]*\Z", "", own[: pasted.start()])
        if not re.search(wording.DISOWNED, plain(own)):
            yield [one for line in _unwrapped(own) for part in re.split(_FULL_STOP, line) if (one := part.strip())]
        if pasted:
            return


def _unwrapped(paragraph: str) -> list[str]:
    """Its lines, joined where a sentence runs on. Each item of a list gets the words that lead into the list."""
    lines: list[str] = []
    lead = ""
    for line in filter(str.strip, paragraph.splitlines()):
        if item := re.match(_ITEM, line):
            if lines and not lead and lines[-1].endswith((":", "：")):
                *before, lead = re.split(_FULL_STOP, lines.pop())
                lines += before
            lines.append(f"{lead} {line[item.end() :].strip()}".strip())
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
