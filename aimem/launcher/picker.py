"""Choosing a session on the terminal: type to filter, with a preview. Only this module loads prompt_toolkit."""

import threading
from contextlib import suppress
from functools import partial

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.processors import BeforeInput

from aimem import clock
from aimem.capture import glances
from aimem.errors import AimemError
from aimem.events import LABELS, SessionKey
from aimem.search import session_list, session_table
from aimem.search.session_list import Entry
from aimem.session import Session, fold
from aimem.store import sessions
from aimem.store.indexer import with_index
from aimem.store.matching import Filters
from aimem.store.registry import Project
from aimem.store.scope import Scope
from aimem.system import screen
from aimem.text import flat, plain, strip_controls

_FIRST = 30  # So many are read before anything is shown. The rest come in the background.
_PREVIEW_LINES = 9
_MOVES = {"up": -1, "c-p": -1, "down": 1, "c-n": 1, "pageup": -10, "pagedown": 10}


def pick(here: Scope) -> SessionKey | None:
    """The session that the user chooses. None if they leave."""
    if not (entries := session_list.newest(here, Filters(), _FIRST, screen.remark)):
        raise AimemError("this project has no sessions yet.\n`aimem run HARNESS` starts one.")
    picker = _Picker(entries)
    if picker.is_loading:
        threading.Thread(target=picker.load_the_rest, args=[here], daemon=True).start()
    try:
        return picker.application.run()
    finally:
        picker.is_over = True


class _Picker:
    def __init__(self, entries: list[Entry]) -> None:
        self.is_loading, self.is_over = len(entries) == _FIRST, False
        self._entries, self._fitting, self._at = entries, entries, 0
        self._previews: dict[SessionKey, StyleAndTextTuples] = {}
        self._typed = Buffer(multiline=False, on_text_changed=lambda _: self._filter(0))
        parts = [
            Window(BufferControl(self._typed, [BeforeInput("Go on from: ", "bold")]), height=1),
            Window(FormattedTextControl(self._list)),
            Window(char="─", height=1, style="fg:ansibrightblack"),
            Window(FormattedTextControl(self._preview), height=_PREVIEW_LINES),
            Window(FormattedTextControl(self._footer), height=1),
        ]
        self.application: Application[SessionKey | None] = Application(
            Layout(HSplit(parts)), key_bindings=self._keys(), full_screen=True
        )
        self.application.ttimeoutlen = 0.05  # How long a lone Esc waits to be the start of an arrow key.

    def load_the_rest(self, here: Scope) -> None:
        """Read ever more sessions. Each round starts from what the last has cached."""
        with suppress(AimemError, OSError):
            while self.is_loading and not self.is_over:
                limit = 4 * len(self._entries)
                self._entries = session_list.newest(here, Filters(), limit, lambda _: None)
                self.is_loading = len(self._entries) == limit
                self._filter(self._at)
                self.application.invalidate()

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        for key, step in _MOVES.items():
            keys.add(key)(partial(self._move, step))
        keys.add("enter")(self._choose)
        for key in ("escape", "c-c", "c-d"):
            keys.add(key, eager=True)(lambda event: event.app.exit(result=None))
        return keys

    def _move(self, step: int, _: KeyPressEvent) -> None:
        self._at = max(0, min(self._at + step, len(self._fitting) - 1))

    def _choose(self, event: KeyPressEvent) -> None:
        for entry in self._fitting[self._at : self._at + 1]:
            event.app.exit(result=entry.key)

    def _filter(self, at: int) -> None:
        words = plain(self._typed.text).split()
        self._fitting, self._at = [entry for entry in self._entries if entry.has_words(words)], at

    def _list(self) -> StyleAndTextTuples:
        size = self.application.output.get_size()
        room = max(1, size.rows - _PREVIEW_LINES - 4)
        first = self._at - self._at % room
        if not (shown := self._fitting[first : first + room]):
            return [("italic", "  No session fits yet." if self.is_loading else "  No session fits.")]
        heading, *lines = session_table.lines(shown, size.columns - 2, ids=False)
        rows = (
            ("reverse", f"> {line}\n") if at == self._at else ("", f"  {line}\n")
            for at, line in enumerate(lines, first)
        )
        return [("fg:ansibrightblack", f"  {heading}\n"), *rows]

    def _footer(self) -> StyleAndTextTuples:
        counted = f"{len(self._fitting)} of {len(self._entries)}{', still reading' * self.is_loading}"
        return [("fg:ansibrightblack", f"{counted}. Type to filter, ↑ ↓ move, Enter goes on, Esc leaves.")]

    def _preview(self) -> StyleAndTextTuples:
        for entry in self._fitting[self._at : self._at + 1]:
            if entry.key not in self._previews:
                self._previews[entry.key] = _preview_of(entry, self.application.output.get_size().columns)
            return self._previews[entry.key]
        return []


def _preview_of(entry: Entry, width: int) -> StyleAndTextTuples:
    """What the session was about and where it ended, two lines for each."""
    session = _session_of(entry)
    last = session.requests[-1] if session.requests and session.requests[-1] != session.goal else None
    said = {"First asked": session.goal, "Last asked": last, "Last reply": session.last_reply}
    parts = {name: event.text for name, event in said.items() if event}
    parts |= {"Open": "; ".join(left)} if (left := [*(text for text, _ in session.loose_ends), *session.todos]) else {}
    gone = "" if entry.source else ", transcript gone: a new session is told its story"
    span = f"{entry.key.harness} {entry.short_id}, {clock.short(entry.started_at)} to {clock.short(entry.updated_at)}"
    lines: StyleAndTextTuples = [("fg:ansibrightblack", strip_controls(f"{span}{gone}") + "\n")]
    for name, text in parts.items():
        text = flat(strip_controls(text[:2000]))
        first = session_table.fitted(text, width - 13)
        first = first if first == text else first[:-1].rpartition(" ")[0] or first[:-1]
        rest = session_table.fitted(text[len(first) :].strip(), width - 13)
        lines += [("bold", f"{name:<13}"), ("", f"{first}\n" + f"{'':13}{rest}\n" * bool(rest))]
    return lines


def _session_of(entry: Entry) -> Session:
    project = entry.owner if isinstance(entry.owner, Project) else None
    if entry.source and not entry.is_imported:
        return fold(
            [event for event in glances.read(entry.source, project, lambda _: None) if event.note not in LABELS]
        )
    return with_index(project, partial(sessions.outline, key=entry.key, root="")) if project else fold([])
