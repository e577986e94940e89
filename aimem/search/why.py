"""`aimem why` and `memory_why`: the turns that wrote a line, a file or a commit, each with what was said of it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from aimem import clock, shell
from aimem.capture.catch_up import read_project
from aimem.events import SHORT_ID, Event, Json
from aimem.search import authorship, blame, listing
from aimem.search.authorship import Match
from aimem.search.blame import Line, Subject
from aimem.search.reasons import Quote, Story
from aimem.search.writings import Writings, Written
from aimem.session import OPENS_TURN, Session, fold
from aimem.store import edit_log, matching, queries, rows, sessions
from aimem.store.database import Index
from aimem.store.scope import Scope
from aimem.text import count, flat, strip_controls

_TALK_BEFORE, _TALK_AFTER, _CALLS = 150, 100, 30  # The events around an edit that are read.
_LEAST_SHARE = 0.03  # Of what the best turn wrote of a file or a commit.


class Answer(NamedTuple):
    edit: Event
    session_title: str
    branch: str
    basis: str
    requests: list[Quote]
    reasons: list[Quote]
    tried: list[Quote]
    short_session: str  # See `Hit.short_session`.

    def to_json(self) -> Json:
        edit = self.edit
        found = {"id": edit.id, "session": edit.session, "harness": edit.harness, "time": edit.time}
        return found | {
            "session_title": self.session_title or None,
            "branch": self.branch or None,
            "request": "\n".join(quote.text for quote in self.requests) or None,
            "reason": "\n".join(quote.text for quote in self.reasons) or None,
            "tried": [quote.text for quote in self.tried],
            "basis": self.basis,
            "evidence": list(dict.fromkeys(quote.id for quote in (*self.requests, *self.reasons, *self.tried))),
            "undone": edit.undone,
        }

    def to_text(self, *, colour: bool = False) -> str:
        """Recalled words stand behind `>`, as they do in a list of hits."""
        edit, id_ = self.edit, self.edit.id[:SHORT_ID]
        undone = "  (undone by the user)" * edit.undone
        heading = strip_controls(f"{clock.short(edit.time)}  {edit.harness} {self.short_session}{undone}")
        lines = [f"\x1b[36m{id_}\x1b[0m  {heading}" if colour else f"{id_}  {heading}"]
        lines.append(f"  > {flat(listing.session_line(self.session_title, self.branch))}")
        lines.append(f"    Match:   {flat(strip_controls(self.basis))}.")
        for name, quotes in (("Asked", self.requests), ("Reason", self.reasons), ("Dropped", self.tried)):
            for at, quote in enumerate(quotes):
                label = f"{'' if at else name + ':':<9}"
                lines.append("  > " + (f"\x1b[1m{label}\x1b[0m" if colour else label) + quote.text)
        return "\n".join(lines)


def answers(here: Scope, asked: str, folder: str, limit: int) -> list[Answer]:
    """Best first. `folder` is where a path starts from, and a limit of 0 is none."""
    subject = blame.subject_of(asked, here.checkout, folder)
    job = partial(_answers, subject=subject, root=here.checkout.root, limit=limit or 1 << 30)
    return read_project(here.project, job) if here.project else []


def _answers(index: Index, subject: Subject, root: str, limit: int) -> list[Answer]:
    writings = Writings(index, root)
    if subject.kind == "line":
        best = [_with_commit(own[0], subject) for own in _by_turn(index, authorship.of_line(writings, subject))]
        best = best or _by_its_commit(index, writings, subject.lines[0], root)
    else:
        best = _by_share(index, authorship.of_all(writings, subject), subject) or _committing(index, subject)
    return [_answer(index, match, root, subject.headline) for match in best[:limit]]


def _by_turn(index: Index, found: Sequence[Match]) -> list[list[Match]]:
    turns = defaultdict(list)
    for match in found:
        turns[queries.turn_start(index, match.written.row)].append(match)
    return list(turns.values())


def _by_its_commit(index: Index, writings: Writings, line: Line, root: str) -> list[Match]:
    """For a line that no edit holds, the turn behind the rest of its commit, if the line may be a reworking of that."""
    if not line.commit:
        return []
    found = authorship.of_all(writings, commit := blame.of_commit(root, line.commit))
    if not authorship.may_be_reworked(writings, line, commit, found):
        return []
    best = _by_share(index, found, commit)[0]
    basis = f"indirect, since no edit holds this line. In its commit, {line.commit[:8]}, {best.basis}"
    return [best._replace(basis=basis)]


def _with_commit(match: Match, subject: Subject) -> Match:
    commit = subject.lines[0].commit
    return match._replace(basis=match.basis + (f" (commit {commit[:8]})" if commit else " (not committed)"))


def _by_share(index: Index, matches: Sequence[Match], subject: Subject) -> list[Match]:
    """Each turn as its largest edit with all its lines: the session that wrote most first, and then its other turns."""
    added = sum(bool(authorship.weight(line)) and not line.is_removed for line in subject.lines)
    found, by_session = [], Counter[str]()
    for own in _by_turn(index, matches):
        lines, largest = [line for match in own for line in match.lines], max(own, key=lambda match: match.weight)
        wrote, took = sum(not line.is_removed for line in lines), sum(line.is_removed for line in lines)
        whole = "that the file has" if subject.kind == "file" else "that the commit adds"
        done = [f"{largest.written.verb} {wrote} of the {count(added, 'line')} with words {whole}"] if wrote else []
        done += [f"took out {count(took, 'line')} that the commit removes"] if took else []
        done = [f"wrote {count(took, 'line')} that the commit replaces"] if largest.is_replaced else done
        how = f"{len(own)} edits" if len(own) > 1 else largest.written.name
        weight = sum(match.weight for match in own)
        found.append(largest._replace(weight=weight, basis=f"its {how} {', and '.join(done)}"))
        by_session[largest.written.call.session] += round(weight)
    most = max((match.weight for match in found), default=0)
    if subject.kind == "file":
        by_session.clear()
    found.sort(key=lambda one: (one.written.call.undone, -by_session[one.written.call.session], -one.weight))
    return [match for match in found if match.weight >= _LEAST_SHARE * most]


def _committing(index: Index, subject: Subject) -> list[Match]:
    """For a commit that holds no known edit, the command that made it, as git's reply to that shows."""
    found = edit_log.outputs_naming(index, subject.name) if subject.kind == "commit" else []
    return [
        Match(Written(row, result, frozenset()), [], 0, "it made this commit, though no edit of its own is in it")
        for row, result in zip(found, queries.load(index, found), strict=True)
        if any(subject.name.startswith(id_) for id_, _ in shell.commits(result.text))
    ][:1]


def _answer(index: Index, match: Match, root: str, headline: str) -> Answer:
    row, call = match.written.row, match.written.call
    session = _around(index, row, call, root)
    edit = next(event for event in session.events if event.id == call.id)
    story = Story(session, edit, [headline, *(line.text for line in match.lines[:200])])
    stored, reasons = queries.session_by_number(index, row >> rows.SESSION_SHIFT), story.reasons()
    title, branch = sessions.title(index, stored), queries.branch_at(index, stored.number, edit.seq)
    return Answer(
        edit,
        title,
        branch,
        match.basis,
        story.requests(),
        reasons,
        story.tried(reasons),
        queries.short_id(index, edit.session),
    )


def _around(index: Index, row: int, call: Event, root: str) -> Session:
    """A fold of the talk up to the end of an edit's turn, and of the earlier edits of its file with their results."""
    number = row >> rows.SESSION_SHIFT
    talk = matching.talk_of(index, number)
    end = next((said.row for said in talk if said.row > row and said.landmarks & OPENS_TURN), rows.span_of(number)[1])
    before, after = [said.row for said in talk if said.row < row], [said.row for said in talk if row < said.row < end]
    marks = [one.row for one in queries.landmark_rows(index, {number: (-1, call.seq)}, "") if one.landmarks]
    calls = edit_log.attempts(index, call.files, rows.span_of(number)[0], row)[-_CALLS:]
    results = [other for one in calls for other in queries.results_after(index, one)]
    wanted = {*before[-_TALK_BEFORE:], *marks[-_TALK_BEFORE:], *calls, *results, row, *after[-_TALK_AFTER:]}
    return fold(queries.load(index, sorted(wanted)), root, undone=sessions.undone(index, [number]))
