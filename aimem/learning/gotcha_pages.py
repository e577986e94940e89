"""A page for each gotcha. One that is met again gains a sighting."""

import re
from itertools import takewhile

from aimem import shell
from aimem.events import digest
from aimem.learning.citing import cite, code
from aimem.learning.gotchas import Gotcha, advice
from aimem.learning.page_batch import PageBatch
from aimem.text import clip, quote, shape
from aimem.wiki.page import LEARNING, learning_of
from aimem.wiki.paths import slug

_MOST_SEEN = 10
_SEEN = "\n\n## Seen\n"


def write(batch: PageBatch, gotcha: Gotcha) -> str:
    """Write its page, and return the path. The newest sighting gives the page its text."""
    path, event, body = _path(batch, gotcha), gotcha.failure, _body(gotcha)
    fields = {"title": _title(gotcha), "abstract": advice(gotcha), "tier": "procedural"}
    when = f"{event.time[:10]} {event.time[11:19]} UTC"
    seen = "- " + cite(f"{when}, {event.harness}: {clip(gotcha.error, 120)}", event.id)
    old = batch.get(path)
    head, _, listed = old.body.rpartition(_SEEN) if old and learning_of(old) == LEARNING else ("", "", "")
    if old and head and max(listed.splitlines(), default="") > seen:
        fields, body = {name: old.word(name) for name in fields}, head
    batch.learn(path, fields, body + _SEEN + "\n".join(sorted({seen, *listed.splitlines()})[-_MOST_SEEN:]), event.time)
    return path


def _path(batch: PageBatch, gotcha: Gotcha) -> str:
    """That of the page on the same error of the same program, or on the same mending, or else a new one."""
    start = "gotchas/" + slug("".join(shell.words(gotcha.command)[:1]), 20)
    ending = "-" + digest(shape(re.sub(r"\S*/", "", gotcha.error)), 10) + ".md"
    known = [path for path in batch.paths_in("gotchas") if path.startswith(start) and path.endswith(ending)]
    if not known and not gotcha.is_instead:
        known = [page.path for page in batch.pages_in("gotchas") if page.abstract == advice(gotcha)]
    return next(iter(known), f"gotchas/{slug(gotcha.command, 40)}{ending}")


def _title(gotcha: Gotcha) -> str:
    name = " ".join(takewhile(lambda word: re.fullmatch(r"[a-z][\w:-]*", word), shell.words(gotcha.command)[:3]))
    return f"{code(name or clip(gotcha.command, 40))} fails: {clip(gotcha.error, 90)}"


def _body(gotcha: Gotcha) -> str:
    proof = f"This worked: {code(clip(gotcha.fix, 400))}" if gotcha.is_instead else "After that it passed."
    symptom = f"## Symptom\n{code(clip(gotcha.command, 400))} fails with:\n{quote(gotcha.error)}"
    return "\n\n".join(filter(None, (symptom, f"## Fix\n{advice(gotcha)} {proof}", gotcha.cause)))
