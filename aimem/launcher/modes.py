"""Which terminal modes a harness has switched on, so that they can be switched off if it dies with them on."""

import re

# Cursor keys, mouse reports, focus reports, the alternate screen, bracketed paste, held drawing, theme reports.
_OFF_BY_DEFAULT = b"1 9 47 1000 1002 1003 1004 1005 1006 1015 1016 1047 1049 2004 2026 2031".split()
_ON_BY_DEFAULT = (b"7", b"25")  # Line wrap and the cursor.
_SEQUENCE = rb"\x1b\[(?:\?([\d;]{1,60})([hl])|([<>])(\d{0,3})u|>4;?(\d?)m)"


class Modes:
    def __init__(self) -> None:
        self._changed: dict[bytes, bytes] = {}  # Each sequence in force, with the one that undoes it.
        self._key_stack: list[bytes] = []
        self._tail = b""

    def watch(self, output: bytes) -> None:
        data, end = self._tail + output, 0
        if b"\x1b" not in data:
            return
        for match in re.finditer(_SEQUENCE, data):
            numbers, switch, direction, count, other_keys = match.groups()
            end = match.end()
            if numbers:
                for number in numbers.split(b";"):
                    self._switch(number, switch)
            elif direction == b">":
                self._key_stack = [*self._key_stack[-16:], match[0]]
            elif direction == b"<":
                del self._key_stack[max(0, len(self._key_stack) - int(count or 1)) :]
            elif other_keys in (b"", b"0"):
                self._changed.pop(b"\x1b[>4;2m", None)
            else:
                self._changed[b"\x1b[>4;2m"] = b"\x1b[>4m"
        start = data.rfind(b"\x1b", max(end, len(data) - 64))
        self._tail = data[start:] if start >= 0 else b""  # A sequence may be split between two reads.

    def _switch(self, number: bytes, switch: bytes) -> None:
        if number in _OFF_BY_DEFAULT or number in _ON_BY_DEFAULT:
            default, other = (b"h", b"l") if number in _ON_BY_DEFAULT else (b"l", b"h")
            if switch == default:
                self._changed.pop(b"\x1b[?" + number + other, None)
            else:
                self._changed[b"\x1b[?" + number + other] = b"\x1b[?" + number + default

    def undo(self) -> bytes:
        """The sequences that switch every mode back. Empty after a harness that cleaned up."""
        return b"\x1b[<u" * len(self._key_stack) + b"".join(reversed(self._changed.values()))

    def redo(self) -> bytes:
        return b"".join([*self._changed, *self._key_stack])
