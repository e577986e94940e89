"""The state of git at the end of a run."""

from collections import Counter

from aimem import clock
from aimem.events import Event, SessionKey, digest
from aimem.sanitizer.gate import seal_event
from aimem.store import ledger, queries
from aimem.store.database import Index
from aimem.store.indexer import follow
from aimem.system.git import git

_LISTED_FILES = 40


def describe(worktree: str) -> str:
    """The branch, last commit and uncommitted files. Empty outside git, or if git does not answer."""
    status = git(worktree, "status", "--porcelain=v1", "--branch", "--ignore-submodules=dirty")
    if not status.startswith("## "):
        return ""
    branch, *changes = status.splitlines()
    head = git(worktree, "log", "-1", "--no-show-signature", "--format=%h %s").strip()
    lines = [f"Branch {branch[3:]}" + (f", at {head[:200]}" if head else "")]
    lines.append(f"{len(changes)} uncommitted:" if changes else "Nothing uncommitted.")
    lines += changes[:_LISTED_FILES]
    return "\n".join(lines + (["…"] if len(changes) > _LISTED_FILES else []))


def store(index: Index, key: SessionKey, text: str) -> None:
    """Append a checkpoint to a session, unless it has one at this point already. So an idle run adds nothing."""
    follow(index)
    cursor = index.ask(queries.cursor(key))
    session = queries.session(index, key)
    id_ = digest(f"checkpoint:{key}:{cursor.seq}")
    if text and session and session.events and cursor.written and not queries.owners(index, [id_]):
        event = Event(id_, "checkpoint", "system", *key, max(clock.now(), session.last), cursor.seq, text)
        event = event._replace(after=session.place if session.place > event.time else "")
        ledger.append(index.project.id, "events", [record for record in [seal_event(event, Counter())] if record])
        follow(index)
