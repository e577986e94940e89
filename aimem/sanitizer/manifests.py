"""The data of a Kubernetes secret, whatever its entries are called."""

from collections.abc import Iterator

from aimem.sanitizer import entries, looks
from aimem.sanitizer.spans import Span, compiled

_KIND = r"kind[\"']?: *[\"']?[Ss]ecret\b(?![\w.(])"
_NUMBER = r"(?: *\d+[\t→|:]|[+-](?!-))?"
_DATA = rf"(?m)^{_NUMBER}([ \t]*+)\"?(?:data|stringData)\"?: *\{{?$"
_ENTRY = rf"\n{_NUMBER}([ \t]*+)(?:(\"?[\w.-]++\"?): +|#.*)?(.*)"


def secret_data(text: str) -> Iterator[Span]:
    offset = 0
    for document in text.split("---\n"):
        if compiled(_KIND).search(document):
            yield from ((offset + start, offset + end, kind) for start, end, kind in _data(document))
        offset += len(document) + 4


def _data(document: str) -> Iterator[Span]:
    at = 0
    while header := compiled(_DATA).search(document, at):
        at = header.end()
        while (entry := compiled(_ENTRY).match(document, at)) and len(entry[1].expandtabs()) > len(header[1]):
            at, value = entry.end(), entry[3].strip("\"', ")
            if not looks.is_placeholder(value[:200]) and not entries.is_harmless(entry[2] or "", value):
                start = entry.start(3) + entry[3].index(value)
                yield start, start + len(value), "credential"
