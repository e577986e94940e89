import json
import select
import sys
from argparse import Namespace

from aimem.capture.usage_monitor import Monitor
from aimem.commands import parsing
from aimem.errors import AimemError
from aimem.events import Json
from aimem.serve import bars, status
from aimem.serve.status import POLL_SECONDS
from aimem.store import scope
from aimem.store.registry import Project
from aimem.system import folders, screen
from aimem.wiki import paths


def main(argv: list[str]) -> int:
    parser = parsing.parser("status", "It reads local files only: no login, no network, no feed.")
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print one JSON value")
    forms.add_argument("--waybar", action="store_true", help="print one line of JSON for a Waybar custom module")
    forms.add_argument("--line", action="store_true", help="print the fullest quota on one line, as for tmux")
    parser.add_switch("--follow", "keep running, and print again at each change")
    args = parser.read(argv)
    monitor = Monitor()
    places = _places() if args.json else {}
    last = ""
    while True:
        if (text := _text(monitor, args, places)) != last:
            redraw = args.follow and sys.stdout.isatty() and not (args.json or args.waybar or args.line)
            print(f"\x1b[H\x1b[2J{text}" if redraw else text, flush=True)
            last = text
        if not args.follow or _reader_left():
            return 0


def _places() -> Json:
    """The data and wiki folders. A folder with no project is given the place that its wiki would take."""
    here = scope.current()
    project = here.project or Project(("",), here.checkout.name, here.checkout.workspace, frozenset())
    folder = paths.folder_of(project) if here.project else paths.free_folder(project)
    return {"data_dir": folders.data_dir(), "wiki_dir": None if folder.endswith("-") else folder}


def _text(monitor: Monitor, args: Namespace, places: Json) -> str:
    if args.waybar:
        try:
            return json.dumps(bars.waybar(status.snapshot(monitor)), ensure_ascii=False)
        except (AimemError, OSError) as error:  # A bar that gets no line shows nothing at all.
            return json.dumps(bars.waybar_fault(str(error)), ensure_ascii=False)
    if args.json:
        return json.dumps({**status.as_json(monitor), **places}, ensure_ascii=False)
    snapshot = status.snapshot(monitor)
    return bars.line(snapshot) if args.line else bars.render(snapshot, colour=screen.has_colour())


def _reader_left() -> bool:
    """Wait for one poll, and say whether stdout was closed, as when a bar is restarted."""
    poller = select.poll()
    if not sys.stdout.isatty():  # macOS cannot poll a terminal, and a hang-up ends us anyway.
        poller.register(sys.stdout.fileno(), 0)
    return bool(poller.poll(POLL_SECONDS * 1000))
