"""Handoffs on request, personal or shared, as the shell and MCP both make and take them."""

import os
from typing import Literal

from aimem.briefing import handoffs
from aimem.briefing.handoffs import Handoff
from aimem.capture import direct_sessions
from aimem.capture.catch_up import read_project
from aimem.events import SessionKey
from aimem.store import bindings, runs
from aimem.store.scope import Scope
from aimem.sync import remotes, shared_handoffs
from aimem.wiki import author
from aimem.wiki.author import Author


def _caller() -> tuple[SessionKey, str]:
    """The session and workstream that is asking. Empty where that is not known."""
    run = runs.published(os.environ.get("AIMEM_RUN_ID", ""))
    binding = run and bindings.load(run.workstream).current(run.harness)
    if run and binding:
        return binding.key, run.workstream
    return direct.key if (direct := direct_sessions.of_caller()) else SessionKey("", ""), ""


def begin(here: Scope, summary: str, lists: dict[str, list[str]], by: Author, *, shared: bool = False) -> Handoff:
    key, workstream = _caller()
    handoff = Handoff(handoffs.new_id(), author.user(), summary, lists, False, *key, workstream)
    handoffs.check(handoff)
    project = here.ensure_project()
    if shared:
        shared_handoffs.share(project, handoff, by)
    else:
        handoffs.store(project.id, handoff)
    return handoff


def listed(here: Scope, *, ended: bool = False) -> list[Handoff]:
    if here.project is None:
        return []
    found = [*read_project(here.project, handoffs.all_handoffs), *shared_handoffs.listed(here.project)]
    return [handoff for handoff in found if ended or handoff.state in ("open", "claimed")]


def end(here: Scope, id_: str, state: Literal["accepted", "cancelled"], by: Author) -> Handoff | None:
    """Accept or cancel a handoff; with no id, the user's own before shared ones. A script's agent ends none."""
    if (project := here.project) is None or ((direct := direct_sessions.of_caller()) and direct.script):
        return None
    session, known = _caller()[0].session, remotes.load()
    own = read_project(
        project, lambda index: handoffs.all_handoffs(index) if id_ else handoffs.available(index, session)
    )
    may_be_shared = any(shared_handoffs.listed(project)) or known.team_of(project.ids)
    if may_be_shared and not any(handoff.id.startswith(id_) for handoff in own):
        return (claimed := shared_handoffs.claim(project, id_, by)) and claimed._replace(state=state)
    return read_project(project, lambda index: handoffs.end(index, id_, state, by.name, session))
