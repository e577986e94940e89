"""A whole sync. It keeps no state that matters, so one that is killed anywhere is finished by the next."""

import os
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from aimem.capture.catch_up import read_project
from aimem.errors import AimemError
from aimem.sanitizer.gate import clean
from aimem.store import notices, registry, segments, tombstones
from aimem.store.registry import GLOBAL, Project
from aimem.sync import audience, forgetting, ledger_sync, same_project, wiki_sync
from aimem.sync.audience import Audience
from aimem.sync.ledger_sync import Ledger
from aimem.sync.remotes import Remotes, shown
from aimem.sync.transport import Overtaken, Remote
from aimem.system import locks
from aimem.wiki import damage, origins, paths, repository

_LEDGERS = "refs/heads/ledger/"
_PATIENCE_SECONDS = 180
_FIRST = ("forgotten", "project")  # These say what else may be taken in, and to which project it belongs.


@contextmanager
def turn() -> Iterator[int]:
    if (lock := locks.acquire("sync", _PATIENCE_SECONDS)) is None:
        raise AimemError("another `aimem sync` is still at work.\nWait for it, or end it: that loses nothing.")
    try:
        yield lock
    finally:
        os.close(lock)


def personal(url: str, only: Project | None = None) -> Counter[str]:
    left_out: dict[str, str] = {}
    for project in [only] if only else registry.all_projects():
        read_project(project, lambda _: None)
        same_project.announce(project)
        audience.remember(project)
    with turn() as lock:
        rounds = partial(_until_done, partial(_personal, Remote(url), only, lock, left_out))
        try:
            tally = rounds()
        except AimemError:
            if not ledger_sync.drop_damaged(lock):
                raise
            tally = rounds()
    for path, reason in sorted(left_out.items()):
        notices.mention(f"{clean(path)} is not in the backup: {reason}.")
    return tally


def team(url: str, project: Project, *, takes_all: bool = False) -> Counter[str]:
    readers = audience.of_team(url, project)._replace(takes_all=takes_all)
    with turn():
        tally = _until_done(partial(_team, Remote(url), project, readers))
    origins.note_team(project, shown(url), readers.ids)
    return tally


def everything(remotes: Remotes, only: Project | None = None) -> Iterator[tuple[str, Counter[str] | AimemError]]:
    """Sync with every remote: the personal first, so that the user's own pages never arrive as a teammate's."""

    def attempt(job: Callable[[], Counter[str]]) -> Counter[str] | AimemError:
        try:
            return job()
        except AimemError as error:
            return error

    first = attempt(partial(personal, remotes.personal, only)) if remotes.personal else None
    for project in [registry.by_id(only.id) or only] if only else registry.all_projects():
        for url in remotes.teams_of(project.ids):
            yield url, (outcome := attempt(partial(team, url, project)))
            if isinstance(first, Counter) and isinstance(outcome, Counter) and (outcome["pages"] or outcome["removed"]):
                again = attempt(partial(personal, remotes.personal, project))
                first = first + again if isinstance(again, Counter) else again
    if first is not None:
        yield remotes.personal, first


def _until_done(one_round: Callable[[Counter[str]], None]) -> Counter[str]:
    tally = Counter[str]()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    tries = 0
    while (began := time.monotonic()) < deadline:
        try:
            one_round(tally)
        except Overtaken:  # The wait grows with a round's own length, which grows with the crowd.
            tries += 1
            time.sleep(random.uniform(0, min((time.monotonic() - began) * 2**tries, 20)))
        else:
            return tally
    raise AimemError(
        "the remote kept changing, or one of its refs is locked.\nNothing is lost. Run `aimem sync` again."
    )


def _team(remote: Remote, project: Project, readers: Audience, tally: Counter[str]) -> None:
    listed = remote.refs()
    if any(ref.startswith(_LEDGERS) for ref in listed):
        raise AimemError(
            f"{remote.url} is a personal remote, with ledgers in it.\nGive the team a repository of its own."
        )
    if wiki_sync.TEAM_REF not in listed and any(ref.startswith("refs/heads/") for ref in listed):
        raise AimemError(f"{remote.url} has branches, and no main.\nGive the team an empty repository.")
    with _mending(project):
        wiki_sync.sync_team(project, remote, listed, tally, readers)


def _personal(remote: Remote, only: Project | None, lock: int, left_out: dict[str, str], tally: Counter[str]) -> None:
    listed = remote.refs()
    theirs = {ref.removeprefix(_LEDGERS): id_ for ref, id_ in listed.items() if ref.startswith(_LEDGERS)}
    if not any(ref.startswith((_LEDGERS, wiki_sync.WIKIS)) for ref in listed) and any(
        ref.startswith("refs/heads/") for ref in listed
    ):
        raise AimemError(
            f"{remote.url} has other branches, so it may be shared, and no ledger was sent there.\n"
            "Give an empty, private repository; for a team's, add --team."
        )
    known = set(segments.project_ids())
    ids = {*only.ids, GLOBAL.id, *(theirs.keys() - known)} & {*known, *theirs} if only else {*known, *theirs}
    ledgers = [Ledger(id_, remote, theirs.get(id_, ""), lock) for id_ in sorted(ids) if id_.isalnum() and id_.isascii()]
    owners = _owners()
    for ledger in ledgers:
        if not ledger.is_level(tombstones.mark(owners.get(ledger.id, GLOBAL).ids)):
            tally["segments"] += ledger.take((ledger.id,), _FIRST.__contains__)
    owners = _owners()
    projects = list(dict.fromkeys([*(owners[ledger.id] for ledger in ledgers if ledger.id in owners), GLOBAL]))
    for project in projects:
        forgetting.catch_up(project)
        mark = tombstones.mark(project.ids)
        own = [ledger for ledger in ledgers if ledger.id in project.ids]
        for ledger in [ledger for ledger in own if not ledger.is_level(mark)]:
            tally["segments"] += ledger.take(project.ids, lambda stream: stream not in _FIRST)
        same_project.join_workstreams(project)
        for ledger in [ledger for ledger in own if not ledger.is_level(mark)]:
            tally["sent"] += ledger.send(mark)
        if paths.exists(project) or any(wiki_sync.WIKIS + id_ in listed for id_ in project.ids):
            taken = tally["pages"]
            with _mending(project):
                wiki_sync.sync_personal(project, remote, listed, tally, left_out)
            if tally["pages"] > taken and forgetting.finish_partial_wipe(project):
                raise Overtaken


@contextmanager
def _mending(project: Project) -> Iterator[None]:
    """Repair the wiki and start over if the block fails. A sync reads old objects that nothing else does."""
    try:
        yield
    except AimemError:
        with repository.opened(project) as wiki:
            if not damage.repair(wiki):
                raise
        raise Overtaken from None


def _owners() -> dict[str, Project]:
    return {id_: project for project in (*registry.all_projects(), GLOBAL) for id_ in project.ids}
