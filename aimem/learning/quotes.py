"""A rule that an agent points out. It judges what matters, but only words that the user typed are kept at once."""

import re
from functools import partial
from typing import NamedTuple

from aimem import clock, wording
from aimem.capture.catch_up import read_project
from aimem.errors import UsageError
from aimem.events import SHORT_ID, Event, Json
from aimem.learning import own_words, rule_signals, rules, similarity
from aimem.learning.page_batch import PageBatch, batch_for
from aimem.learning.rules import Proposed
from aimem.sanitizer.gate import clean
from aimem.store import matching, notices, queries, sessions
from aimem.store.database import Index
from aimem.store.registry import Project
from aimem.text import flat, plain
from aimem.wiki import guarding, paths
from aimem.wiki.author import Author
from aimem.wiki.page import QUOTED, TYPED, Page, is_learned

_MESSAGES = 2000  # The newest that are searched.
_QUOTE_CHARS = 1000


class Said(NamedTuple):
    """The whole sentences that hold a quote."""

    event: Event
    text: str
    doubt: str  # Why they are not kept at once.


class Outcome(NamedTuple):
    kept: str = ""
    waiting: str = ""  # Why something waits.

    def to_json(self) -> Json:
        found = {"kept": self.kept, "waiting": self.waiting and f"{self.waiting} {guarding.WAITS}"}
        return {"status": "kept" if self.kept else "waiting", **{name: text for name, text in found.items() if text}}


def remember(project: Project, quote: str, rewording: str, author: Author) -> Outcome:
    """Keep the user's sentence that holds `quote`, if they plainly typed it. All else waits for their review."""
    quote, rewording = flat(clean(quote)), rewording.strip() and rules.checked(rewording)
    if not (quote or rewording) or len(quote) > _QUOTE_CHARS:
        raise UsageError(f"a quote is 1 to {_QUOTE_CHARS} characters.\nGive the sentence in which the user said it.")
    said = read_project(project, partial(_find, quote=quote)) if quote else None
    with batch_for(project) as batch:
        if said and not said.doubt and _overrules_the_user(batch, said.text):
            said = said._replace(doubt="It is the opposite of a rule that the user wrote or kept.")
        kept = _keep(batch, said, author) if said and not said.doubt else None
        outcome = Outcome(rules.text_of(kept) if kept else "")
        if rewording or not kept:
            words = said.text if said and len(said.text) <= rule_signals.MAX_CHARS else quote
            other = _suggest(batch, rewording or words, said, kept, author)
            if rules.status_of(other) == "kept":  # The user has that rule already.
                outcome = Outcome(outcome.kept or rules.text_of(other))
            elif said or not quote:
                outcome = outcome._replace(waiting=(said and said.doubt) or "Only the user can put that in force.")
            else:
                outcome = Outcome(waiting="The user typed no such words in this project.")
        batch.commit("Quote the user", author)
    if kept and QUOTED in kept.word("origin"):
        undo = f"aimem review --reject {paths.page_id(project, kept.path)[:SHORT_ID]}"
        notices.post(f"kept your words as a rule: “{rules.text_of(kept)}”\n`{undo}` in {project.name} undoes that.")
    return outcome


def _keep(batch: PageBatch, said: Said, author: Author) -> Page | None:
    """The rule that is now kept. None if it was deleted since it was said."""
    text, event = rules.checked(said.text), said.event
    origin = f"{TYPED} {event.harness}{QUOTED}{author.name}"
    rule = Proposed(text, rules.category_of(text), origin, event.time, [event.id[:SHORT_ID]])
    path = rules.keep(batch, rule)
    return None if path and not batch.get(path) else rules.standing(batch, path)


def _overrules_the_user(batch: PageBatch, text: str) -> bool:
    own = (page for page in batch.pages_in("_rules") if rules.status_of(page) == "kept" and not is_learned(page))
    return any(similarity.contradicts(text, rules.text_of(page)) for page in own)


def _suggest(batch: PageBatch, text: str, said: Said | None, kept: Page | None, author: Author) -> Page:
    """Have the agent's text wait. If the user keeps it, it takes the place of the `kept` sentence."""
    evidence = [said.event.id[:SHORT_ID]] if said else []
    rewords = {"rewords": rules.reference(batch.project, kept.path)} if kept else {}
    rule = Proposed(rules.checked(text), rules.category_of(text), author.name, clock.now(), evidence, rewords)
    return rules.standing(batch, rules.suggest(batch, rule))


def _find(index: Index, quote: str) -> Said | None:
    """Where the user said it: the last time that is beyond doubt, or else the last."""
    wanted = _comparable(quote).strip(" .!\"'。！")
    pattern = re.compile(rf"(?<![a-z0-9]){re.escape(wanted)}(?![a-z0-9])" if wanted else "(?!)")
    doubted = None
    for event in queries.stream(index, matching.requests_with(index, wanted, _MESSAGES)):
        if event.is_request and pattern.search(_comparable(flat(event.text))):
            (event,) = sessions.marked(index, [event])
            said = _in_message(event, own_words.typed(event, _offered(index, event)), pattern, quote)
            if not said.doubt:
                return said
            doubted = doubted or said
    return doubted


def _comparable(text: str) -> str:
    """The text without what an agent changes in quoting it. One of `own_words` keeps its length."""
    return plain(text.replace("**", "")).translate(str.maketrans("’‘“”", "''\"\""))


def _offered(index: Index, answer: Event) -> str:
    """The question that a message answers, with its options. Where that is not stored, all of it may be theirs."""
    if answer.via != "answer":
        return ""
    around = queries.load(index, queries.rows_around(index, queries.rows_of(index, [answer.id])[0], 20))
    return next(
        (event.text for event in around if event.kind == "tool_call" and event.call == answer.call), answer.text
    )


def _in_message(event: Event, typed: str, pattern: re.Pattern[str], quote: str) -> Said:
    for sentences in own_words.paragraphs(typed):
        paragraph = " ".join(sentences := list(map(flat, sentences)))
        if found := pattern.search(_comparable(paragraph)):
            holding, start = [], 0
            for sentence in sentences:
                if start < found.end() and found.start() < start + len(sentence):
                    holding.append(sentence)
                start += len(sentence) + 1
            quoted = (span.span() for span in re.finditer(wording.QUOTATION, paragraph))
            is_anothers = any(first <= found.start() and found.end() <= last for first, last in quoted)
            return Said(event, " ".join(holding), _doubt(holding, is_anothers=is_anothers))
    return Said(event, quote, "Those words were pasted, picked, taken back or a script's, not typed as a rule.")


def _doubt(sentences: list[str], *, is_anothers: bool) -> str:
    text = " ".join(sentences)
    if any(re.search(wording.ASKS, plain(sentence)) for sentence in sentences):
        return "The user's sentence is a question."
    if is_anothers:
        return "The user was quoting those words."
    if re.search(wording.ONLY_NOW, plain(text)):
        return "The user said that of one occasion."
    if len(text) > rule_signals.MAX_CHARS or len(re.findall(wording.WORD, plain(text))) < 2:
        return "The user's sentence is too long or too short for a rule."
    return ""
