"""A page as HTML. Raw HTML and images stay text, and a link leads only to the web or to another page."""

import posixpath
import re
from collections.abc import Callable
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

_WIKILINK = re.compile(r"\[\[([^\]\[|#\n]{1,300})(?:#[^\]\[|\n]{0,300})?(?:\|([^\]\[\n]{1,300}))?\]\]")
_WEB = r"(?i)https?://|mailto:"


def render(body: str, path: str, address_of: Callable[[str], str]) -> str:
    """Render a page as HTML. `address_of` gives the address of a page, from its path or its name."""

    def wikilink(state: StateInline, silent: bool) -> bool:
        if not (found := _WIKILINK.match(state.src, state.pos, state.posMax)):
            return False
        if not silent:
            state.push("link_open", "a", 1).meta["page"] = found[1].strip()
            state.push("text", "", 0).content = found[2] or found[1]
            state.push("link_close", "a", -1)
        state.pos = found.end()
        return True

    parser = MarkdownIt("js-default").disable("image")
    parser.validateLink = lambda url: bool(re.match(_WEB, url) or re.fullmatch(r"[^:?]+\.md(?:#.*)?", url))  # type: ignore[method-assign]
    parser.inline.ruler.before("link", "wikilink", wikilink)
    tokens = parser.parse(body)
    for link in (child for token in tokens for child in token.children or () if child.type == "link_open"):
        target = str(link.attrs.get("href", ""))
        if re.match(_WEB, target):
            link.attrs |= {"rel": "noreferrer noopener", "target": "_blank"}
        else:
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(target.partition("#")[0])))
            link.attrs["href"] = address_of(link.meta.get("page") or beside)
    return str(parser.renderer.render(tokens, parser.options, {}))
