"""What a second launch on a busy workstream is offered: a side line."""

from aimem.capture import lease
from aimem.launcher.selection import Place
from aimem.store import workstreams
from aimem.system import screen

_NAME = "side"


def offer(place: Place, problem: str) -> Place | None:
    """Ask whether to work beside the workstream: in its idle side line of that kind, or a new one. None for no."""
    project, parent = place.project, place.workstream
    own = (one for one in workstreams.relatives(project, parent) if one.parent == parent.id and not one.closed)
    idle = next((one for one in own if one.name.startswith(_NAME) and not lease.holder(one.id)), None)
    name = idle.name if idle else workstreams.free_name(project, _NAME)
    screen.remark(f"{problem}.\nA side line runs beside it: it is told the story so far, and each hears of the other.")
    question = f"{'Go on in' if idle else 'Start'} the side line {name!r}? [Y/n]"
    while (answer := screen.ask(question)) is not None and answer.lower() not in ("n", "no"):
        if answer.lower() in ("", "y", "yes"):
            line = idle or workstreams.create(project, place.worktree, name, parent.id)
            return place._replace(workstream=line, is_visit=False)
    return None
