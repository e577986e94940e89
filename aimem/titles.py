"""Naming a session that has no name: by what was done in it, where its first request does not say. Part of its fold."""

import re

from aimem import wording
from aimem.text import clip, flat, sentences, short_paths, size

BYTES = 100
TRUNKS = ("", "main", "master", "HEAD")  # Branches whose names say nothing of the work.


def headline(request: str) -> str:
    """Its first sentence, or as many as it takes to say something, without "can you" and the start of an address."""
    short = re.sub(r"https?://\S*/([^\s/]+/[^\s/]+)/?(?=\s|$)", r"\1", short_paths(request[:2000]))
    line = ""
    for sentence in map(flat, sentences(short) or [short]):
        if size(line) >= 20 and not line.endswith(":") and (size(line) >= 40 or size(line + sentence) >= BYTES):
            break
        line = f"{line} {sentence}".strip()
    if polite := re.match(wording.ASKS_NICELY, line):
        line = line[polite.end() : polite.end() + 1].upper() + line[polite.end() + 1 :].rstrip("?")
    return line


def is_telling(request: str) -> bool:
    """Does its headline say what the work is about, and fit?"""
    line = headline(request)
    return size(line) <= BYTES and not re.search(wording.SAYS_LITTLE, f"{request[:100]} {line}")


def deed(reply: str) -> str:
    """The sentence that opens a reply by saying what was changed, or ""."""
    for sentence in sentences(reply)[:2]:
        said = re.match(wording.REPORTS_A_CHANGE, flat(sentence))
        if said and len(said[1]) >= 30 and sentence.endswith((".", ":")) and not re.search(r"\bline|:\d", sentence):
            return said[1][0].upper() + said[1][1:-1]
    return ""


def of_pull_request(command: str) -> str:
    found = re.search(r"""(?:gh pr|glab mr) create\b.*?(?:--title|-t)[ =](["'])([^$\n]+?)\1""", command[:4000])
    return found[2] if found else ""


def with_topic(line: str, branch: str, file: str) -> str:
    """A line that says too little, with the branch that the work was on, or else the file that it changed most."""
    topic = f"in {file.rpartition('/')[2]}" * bool(file) if branch in TRUNKS else f"on {branch}"
    return f"{clip(line, 90)} ({clip(flat(topic), 60)})" if topic else clip(line, BYTES)
