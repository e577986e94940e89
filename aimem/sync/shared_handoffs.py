"""Shared handoffs. One is a page, and claiming it creates a ref on the remote, which git does only once."""

import os
from collections.abc import Iterator
from contextlib import suppress

from aimem import clock
from aimem.briefing.handoffs import LISTS, Handoff
from aimem.errors import AimemError
from aimem.store.registry import Project
from aimem.sync import objects, remotes, rounds
from aimem.sync.transport import Overtaken, Remote
from aimem.sync.wiki_sync import CLAIMS
from aimem.wiki import editing, paths, reading, repository, teammates
from aimem.wiki.author import Author


def listed(project: Project) -> Iterator[Handoff]:
    """The shared handoffs, as of the last sync."""
    folder = paths.folder_of(project)
    labels = teammates.of_project(project.ids)
    for path, _ in sorted(paths.walk(folder, paths.HANDOFFS)):
        if (id_ := os.path.basename(path)[:-3]).isalnum() and (page := reading.load(folder, path, labels)):
            lists = {name: page.words(name) for name in LISTS}
            time = clock.normalise(page.word("said")) or clock.EPOCH
            yield Handoff(id_, page.teammate or page.word("origin"), page.body.strip(), lists, time=time, shared=True)


def share(project: Project, handoff: Handoff, author: Author) -> None:
    url = _url(project)
    fields = {
        "remote": "personal" if url == remotes.load().personal else "team",
        "title": f"Shared handoff {handoff.id}, to take with `aimem handoff accept {handoff.id}`",
    }
    lists = {name: items for name, items in handoff.lists.items() if items}
    fields |= {"origin": handoff.owner, "said": clock.now()}
    editing.write(project, f"{paths.HANDOFFS}{handoff.id}", handoff.summary, fields | lists, author)
    try:
        _sync(project, url)
    except AimemError as error:
        raise AimemError(f"handoff {handoff.id} is stored here, and goes out with the next sync.\n{error}") from None


def claim(project: Project, id_: str, author: Author) -> Handoff | None:
    """Claim a shared handoff. Returns None if there is no such handoff, or another machine has it."""
    _sync(project, _url(project))
    if (handoff := next((one for one in listed(project) if one.id.startswith(id_)), None)) is None:
        return None
    url = _url(project, reading.read(project, paths.HANDOFFS + handoff.id).word("remote"))
    remote, ref = Remote(url), CLAIMS + handoff.id
    with rounds.turn():
        with repository.opened(project) as wiki:
            if not os.path.exists(f"{wiki.folder}/{paths.HANDOFFS}{handoff.id}.md"):
                return None
            (ours,) = objects.write(wiki, [objects.fresh(f"Claimed by {author.name}", [], {})])
        try:
            remote.push(f"{wiki.folder}/.git/objects", ref, ours, "")
        except Overtaken:
            return None
        editing.delete(project, f"{paths.HANDOFFS}{handoff.id}", author)
    with suppress(AimemError):  # The claim stands, and the next sync takes the page away.
        _sync(project, url)
    return handoff


def _url(project: Project, kind: str = "") -> str:
    """The remote for a handoff. A claim goes to the kind that it was shared on, or two machines could each win."""
    known = remotes.load()
    urls = {"team": known.team_of(project.ids), "personal": known.personal}
    if url := urls.get(kind, urls["team"] or urls["personal"]):
        return url
    command = "aimem sync REMOTE" if kind == "personal" else "aimem sync --team REMOTE"
    raise AimemError(f"this needs the project's {kind or 'team'} remote.\nSet it with `{command}`.")


def _sync(project: Project, url: str) -> None:
    for synced, outcome in rounds.everything(remotes.load(), project):
        if synced == url and isinstance(outcome, AimemError):
            raise outcome
