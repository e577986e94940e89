"""A checkout has a new remote. Was its repository renamed, or has it parted ways with those that shared the old?

One that parts gets a project of its own, which starts as a copy of the old.
"""

import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress

from aimem.errors import AimemError
from aimem.sanitizer.gate import clean
from aimem.store import bindings, ledger, merges, notices, places, registry, segments, tombstones, trust, workstreams
from aimem.store import checkout as checkouts
from aimem.store.checkout import Checkout
from aimem.store.registry import Project
from aimem.store.tombstones import Tombstone
from aimem.system import files, folders, locks
from aimem.system.git import first_commits


def after_new_remote(checkout: Checkout, anchor: str, here: Project, named: Project | None) -> str:
    """Decide a checkout's project id after its remote changed. `named` has the new remote already."""
    known = places.load()
    old = known[anchor].remote
    if named and (old or anchor != checkout.anchor) and not _is_related(checkout, here, named):
        return named.id
    is_fork = bool(old) and checkout.upstream_alias == old
    if not is_fork and (old in here.retired or any(_left_behind(checkout, anchor, here))):
        here = _split_off(checkout, here, is_news=not named)
    elif old and not is_fork:
        registry.retire_alias(here, old)
    elif not is_fork and anchor not in (checkout.anchor, checkout.repository):  # A bare repository in a folder.
        places.save({other: place for other, place in known.items() if other != anchor})
    if named:
        registry.merge(here, named, merges.SAME_REMOTE)
        notices.post(f"{checkout.root} now has the remote of project {named.name!r}, so the two are one.")
    elif checkout.alias:
        registry.add_alias(here, checkout.alias)
    return here.id


def _is_related(checkout: Checkout, here: Project, named: Project) -> bool:
    if not {*here.ids, *here.parted_from}.isdisjoint({*named.ids, *named.parted_from}):
        return True
    own = first_commits(checkout.root)
    return any(own & first_commits(root) for root in places.roots_of(named))


def _left_behind(checkout: Checkout, anchor: str, project: Project) -> Iterator[Checkout]:
    """The project's other checkouts that came from the same remote, and do not have this one's new remote."""
    known = places.load()
    old = known[anchor].remote
    for other, place in known.items():
        for repository in (other, *place.clones) if place.project in project.ids else ():
            root = repository.removesuffix("/.git")
            if repository == checkout.repository or not os.path.isdir(root) or os.path.isfile(f"{root}/HEAD"):
                continue
            with suppress(AimemError):
                found = trust.apply_to(checkouts.inspect(root))
                is_kin = other == anchor or (old and old in (place.remote, clean(found.upstream_alias)))
                is_as_noted = found.in_git and places.last_seen(found, known)[1].project == place.project
                if (
                    is_kin
                    and is_as_noted
                    and (clean(found.alias) or found.anchor) != (checkout.alias or checkout.anchor)
                ):
                    yield found


def _split_off(checkout: Checkout, old: Project, *, is_news: bool) -> Project:
    """Copy the project for this checkout. The folder is named last, so a killed copy is no project."""
    new_id = registry.new_id()
    draft = folders.data_path("ledger", ".parting")
    shutil.rmtree(draft, ignore_errors=True)
    folders.make(draft)
    for stream in ("events", "workstreams", "team"):
        for name in segments.segment_names(old.ids, stream):
            with open(segments.segment_path(name), "rb") as segment:
                files.replace(f"{draft}/{os.path.basename(name)}", segment.read())
    _copy_wiki(old, new_id, checkout)
    os.rename(draft, segments.project_folder(new_id))
    registry.create(checkout.name, old.workspace, "", id_=new_id, parted_from=sorted({*old.ids, *old.parted_from}))
    if forgotten := sorted(tombstones.load(old.ids).ids):
        ledger.note(new_id, "forgotten", Tombstone("the project that it parted from", ids=tuple(forgotten)))
    _divide_workstreams(checkout, old, new_id)
    if is_news:
        notices.post(
            f"{checkout.root} has a remote of its own now, so it has parted from project {old.name!r}.\n"
            "Each keeps what it knew, and neither hears what the other learns from here on. A team stays with "
            "that project.\n"
            f"To undo that, run `aimem project merge {new_id} {old.id}`."
        )
    project = registry.by_id(new_id)
    assert project is not None
    return project


def _copy_wiki(old: Project, new_id: str, checkout: Checkout) -> None:
    draft = folders.data_path("wiki", ".parting")
    with locks.held(f"{old.id}.wiki"):
        for number, path in enumerate(sorted(glob.glob(f"{glob.escape(folders.data_path('wiki'))}/*/*/.aimem.json"))):
            if (manifest := files.read_json(path)).get("project") in old.ids:
                shutil.rmtree(draft, ignore_errors=True)
                folder = os.path.dirname(path)
                shutil.copytree(folder, f"{draft}/wiki/copy", symlinks=True)
                files.write_json(f"{draft}/wiki/copy/.aimem.json", {**manifest, "project": new_id})
                name = "".join(c for c in checkout.name if c.isalnum() or c in "-_")[:60]
                os.rename(f"{draft}/wiki/copy", f"{os.path.dirname(folder)}/{name}-{new_id[:6]}{number}")
                shutil.rmtree(draft)


def _divide_workstreams(checkout: Checkout, old: Project, new_id: str) -> None:
    """Give each workstream to one of the two projects, or the other would keep importing its sessions."""
    owners = {
        w.id: new_id if _is_in(checkout, bindings.load(w.id).worktree) else old.id
        for w in workstreams.all_workstreams(old)
    }
    for project_id in (new_id, old.id) if owners else ():
        ledger.note(
            project_id, "workstreams", *({"type": "owner", "id": id_, "project": to} for id_, to in owners.items())
        )


def _is_in(checkout: Checkout, worktree: str) -> bool:
    with suppress(AimemError):
        return os.path.isdir(worktree) and checkouts.inspect(worktree).anchor == checkout.anchor
    return False
