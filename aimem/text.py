"""Plain functions on text: fitting it to a byte budget, quoting it safely, and splitting and comparing it."""

import re
import unicodedata
from collections.abc import Iterable

from aimem.events import FENCE

_TAGS = rf"(?i)<(?=\s*/?\s*(?:{FENCE}|system[-_]reminder|system>|hook_context|user_instructions|INSTRUCTIONS>))"
# A quote or an angle bracket starts a word only if it follows none: `"$SYSROOT"/app` and `<rootDir>/app` are one path.
_PATH_START = r"""(?<![^\s'"`(\[{<>=,;|&:])(?<![\w'"]:)(?<!\\ )(?<![\w})/.]['"`])(?<![A-Za-z_]>)"""


def size(text: str) -> int:
    return len(text.encode())


def lines_size(lines: Iterable[str]) -> int:
    return sum(size(line) + 1 for line in lines)


def defuse(text: str) -> str:
    """Disarm tags in stored text, so that it can neither close our fence nor open a harness's own."""
    return re.sub(_TAGS, "‹", text) if "<" in text else text


def flat(text: str) -> str:
    return " ".join(defuse(text).split())


def clip(text: str, limit: int) -> str:
    """The start, within `limit` bytes."""
    data = text.encode()
    return text if len(data) <= limit else data[: max(0, limit - 3)].decode("utf-8", "ignore").rstrip() + "…"


def clip_middle(text: str, limit: int) -> str:
    """The start and a shorter end, within `limit` bytes."""
    data = text.encode()
    if len(data) <= limit:
        return text
    head = max(0, limit - 8) * 7 // 10
    tail = max(0, limit - 8) * 3 // 10
    return f"{data[:head].decode('utf-8', 'ignore')} […] {data[len(data) - tail :].decode('utf-8', 'ignore')}"


def quote(text: str, limit: int | None = None) -> str:
    """Quote text within `limit` bytes, each line behind `> ` so that none can pass for a heading of ours."""
    text = defuse(text).strip()
    if limit is not None and size(text) + 2 * text.count("\n") + 2 > limit:
        text = re.sub(r"[ \t]{2,}", " ", "\n".join(line for line in text.splitlines() if line.strip()))
        return clip_middle("> " + "\n> ".join(text.splitlines()), limit)
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines() or [""])


def relative(text: str, root: str) -> str:
    """Make the paths in a text relative to `root`. A path counts only at the start of a word."""
    if len(root) < 2 or root not in text:
        return text
    text = re.sub(rf"^cd {re.escape(root)} && ", "", text)
    return re.sub(rf"{_PATH_START}{re.escape(root)}/(?=[^\s'\"`/)*])", "", text)


def short_paths(text: str) -> str:
    """Cut each very deep path, such as a dragged-in screenshot's, to its last name."""
    return re.sub(r"(?<![^\s'\"`(\[=])(?:/[^/\s'\"]+){5,}/(?=[^/\s])", "…/", text)


_PRINTABLE = bytes([9, 10, *range(32, 127)])
_ESCAPE = (
    r"(?:\x1b\[|\x9b)[0-?]{0,64}[ -/]{0,4}[@-~]"  # CSI
    r"|\x1b[\]PX^_][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)"  # OSC, DCS and the other strings
    r"|\x1b(?:[()][0-9AB]|[78=>cM])"
)
# C0 and C1 controls, bidi overrides, zero-width spaces and the invisible tag characters.
_INVISIBLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff\U000e0000-\U000e007f]"


def strip_controls(text: str) -> str:
    """Remove all that can repaint a terminal, hide text or fail to encode."""
    try:
        unusual = text.encode().translate(None, _PRINTABLE).decode()  # Little is left, so it is searched quickly.
        if not unusual or not re.search(_INVISIBLE, unusual):
            return text
    except UnicodeEncodeError:
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if "\x1b" in text or "\x9b" in text:
        text = re.sub(_ESCAPE, "", text)
    return re.sub(_INVISIBLE, "", text.replace("\r\n", "\n").replace("\r", "\n"))


def suggestion(given: str, names: Iterable[str], spelling: str = "{}") -> str:
    """A sentence that offers the name nearest to a mistyped one, with a space after it. Empty if none is near."""
    from difflib import get_close_matches

    lowered = {name.lower(): name for name in names}
    meant = get_close_matches(given[:100].lower(), lowered, 1)
    return f"Did you mean `{spelling.format(lowered[meant[0]])}`? " if meant else ""


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def plain(text: str) -> str:
    """Lower case, without accents on Latin letters. The length stays, so that offsets hold for the original."""
    if text.isascii():
        return text.lower()
    return "".join(map(_plain_character, text))


def _plain_character(character: str) -> str:
    base = unicodedata.normalize("NFKD", character)[0]
    return (base if base.isascii() else character).lower()[0]


def sentences(text: str) -> list[str]:
    """The sentences of a text's prose. Code, tables and headings are left out."""
    prose = re.sub(r"(?ms)^\s*```.*?(?:^\s*```|\Z)|^\s*[|#].*?$", "", text[:20_000]).replace("**", "").replace("’", "'")
    pieces = re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n+", prose)
    return [sentence for piece in pieces if (sentence := re.sub(r"^\s*(?:[-*•]|\d+\.)(?:\s+|$)", "", piece).strip())]


def prose(markdown: str) -> str:
    """Markdown as one line to be read. A short block of code stays; a long one is only named."""

    def block(code: re.Match[str]) -> str:
        lines = flat(code[1])
        return f"`{lines}`" if len(lines) <= 120 and "`" not in lines else "[code]"

    def row(cells: re.Match[str]) -> str:
        return (
            "" if set(cells[1]) <= set("|:- ") else "• " + ", ".join(filter(None, map(str.strip, cells[1].split("|"))))
        )

    text = re.sub(r"(?ms)^[ \t]*```[^\n]*\n(.*?)(?:^[ \t]*```|\Z)", block, markdown[:20_000]).replace("**", "")
    text = re.sub(r"(?m)^[ \t]*\|(.*)", row, re.sub(r"\[([^\]\n]{1,200})\]\([^)\n]{1,500}\)", r"\1", text))
    text = re.sub(r"(?m)^#+ +(.*?):?$", r"\1:", re.sub(r"(?m)^-{3,}$", "", text))
    return flat(re.sub(r"(?m)^[ \t]*(?:[-*+]|\d+\.) +", "• ", text))


def clip_prose(text: str, limit: int) -> str:
    """The start of a line of `prose`, within `limit` bytes, cut after a sentence or a point where there is one."""
    if size(text) <= limit:
        return text
    start = clip(text, limit)
    ends = [end.start() for end in re.finditer(r"(?<=[.!?。]) |(?<!:) • ", start) if end.start() > len(start) // 2]
    return f"{start[: ends[-1]]} …" if ends else start


def shape(text: str) -> str:
    """A key that is equal for texts that differ only in their numbers."""
    return re.sub(r"[\d\W]+", " ", text.lower())


def token_count(text: str) -> int:
    """Roughly what reading it costs a model."""
    return len(text.encode()) // 4 + 1
