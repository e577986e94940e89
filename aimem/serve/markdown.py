"""Markdown as HTML. Raw HTML and images stay text, and a link leads only to the web or to another page."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from aimem.events import SHORT_ID

_WIKILINK = re.compile(r"\[\[([^\]\[|#\n]{1,300})(?:#[^\]\[|\n]{0,300})?(?:\|([^\]\[\n]{1,300}))?\]\]")
_WEB = r"(?i)https?://|mailto:"
_NOT_TYPED = (
    "emphasis",
    "strikethrough",
    "escape",
    "newline",
    "heading",
    "lheading",
    "hr",
    "blockquote",
    "list",
    "table",
    "code",
)
_OUTSIDE = {"rel": "noreferrer noopener", "target": "_blank"}


def talk(text: str) -> str:
    """Render what an agent wrote."""
    return _message(_talk_parser(), text)


def typed(text: str) -> str:
    """Render what a person typed. It often has pasted code and output, so only its code and links are marked up."""
    return _message(_talk_parser(*_NOT_TYPED), text)


def _message(parser: MarkdownIt, text: str) -> str:
    tokens = parser.parse(text)
    for link in _inline(tokens, "link_open"):
        link.attrs |= _OUTSIDE
    for token in tokens:
        if token.type == "list_item_open" and token.info:
            token.attrs["value"] = token.info  # "1. yes, 4. no" answers points 1 and 4.
        elif token.type == "fence" and " " in token.info.strip():  # That is more than a language's name.
            token.content, token.info = f"{token.info.strip()}\n{token.content}", ""
    return str(parser.renderer.render(tokens, parser.options, {}))


@cache
def _talk_parser(*disabled: str) -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True}).disable(["image", "reference", "entity", *disabled])
    parser.validateLink = lambda url: bool(re.match(_WEB, url))  # type: ignore[method-assign]
    return parser


def page(body: str, path: str, page_address: Callable[[str], str], event_address: Callable[[str], str]) -> str:
    """Render a page. `page_address` takes a path or a name. `event_address` gives "" for an id that is no event's."""
    parser = MarkdownIt("js-default").disable("image")
    parser.validateLink = lambda url: bool(re.match(_WEB, url) or re.fullmatch(r"[^:?]+\.md(?:#.*)?", url))  # type: ignore[method-assign]
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    tokens = parser.parse(body)
    for link in _inline(tokens, "link_open"):
        if re.match(_WEB, target := str(link.attrs.get("href", ""))):
            link.attrs |= _OUTSIDE
        else:
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(target.partition("#")[0])))
            link.attrs["href"] = page_address(link.meta.get("page") or beside)
    for code in _inline(tokens, "code_inline"):
        if re.fullmatch(f"[0-9a-f]{{{SHORT_ID}}}", code.content) and (address := event_address(code.content)):
            code.attrs["data-source"] = address
    return str(parser.renderer.render(tokens, parser.options, {}))


def _wikilink(state: StateInline, silent: bool) -> bool:
    if not (found := _WIKILINK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("link_open", "a", 1).meta["page"] = found[1].strip()
        state.push("text", "", 0).content = found[2] or found[1]
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


def _inline(tokens: Sequence[Token], kind: str) -> Iterator[Token]:
    return (child for token in tokens for child in token.children or () if child.type == kind)
