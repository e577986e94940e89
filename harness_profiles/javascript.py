"""For harnesses that take a JavaScript plugin where others take a hook command."""

import json
from collections.abc import Sequence

from aimem.system import files

_PRELUDE = """\
import { execFile } from "node:child_process";
const [program, ...args] = HOOK;
const ask = (payload, event = "SessionStart") =>
  new Promise((resolve) => {
    const child = execFile(program, [...args, "--event", event], { timeout: 10000 }, (_, printed) => {
      try { resolve(JSON.parse(printed).hookSpecificOutput.additionalContext); } catch { resolve(""); }
    });
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
  });
const report = async (payload, event) => { if (DIRECT) await ask(payload, event); };
"""


def plugin(hook: Sequence[str], source: str, *, direct: bool) -> str:
    """A plugin's source. It may await `ask(payload)` for any text to inject, and `report(payload, event)`.

    The second does nothing under `aimem run`, whose supervisor follows the session by itself.
    """
    return _PRELUDE.replace("DIRECT", json.dumps(direct)).replace("HOOK", json.dumps(hook)) + source


def write_plugin(path: str, hook: Sequence[str], source: str) -> None:
    files.replace(path, plugin(hook, source, direct=False).encode(), durable=False)
