"""For harnesses that take a JavaScript plugin where others take a hook command."""

import json
import os
from collections.abc import Sequence

from aimem.harness_profiles.base import Launch
from aimem.system import files

_PRELUDE = """\
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
const [hook, promptHook, newsFile] = WIRING;
const call = ([program, ...args], payload) =>
  new Promise((resolve) => {
    const child = execFile(program, args, { timeout: 10000 }, (_, printed) => {
      try { resolve(JSON.parse(printed).hookSpecificOutput.additionalContext); } catch { resolve(""); }
    });
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
  });
const ask = (payload, event = "SessionStart") => call([...hook, "--event", event], payload);
const report = async (payload, event) => { if (!newsFile) await ask(payload, event); };
const news = async (payload) => (newsFile && existsSync(newsFile) ? call(promptHook, payload) : "");
"""


def plugin(hook: Sequence[str], source: str, prompt_hook: Sequence[str] = (), news_file: str = "") -> str:
    """A plugin's source. It may await `ask(payload)` at a start and `news(payload)` at a prompt, for text to inject.

    Only a run has a `news_file`. Without one, `report(payload, event)` says what no supervisor is there to see.
    """
    return _PRELUDE.replace("WIRING", json.dumps([hook, prompt_hook, news_file])) + source


def write_plugin(path: str, launch: Launch, source: str) -> None:
    files.replace(path, plugin(launch.hook, source, launch.prompt_hook, launch.news_file).encode(), durable=False)


def preloading(folder: str, script: str) -> str:
    """Write a script for Node to run before a harness, and return the NODE_OPTIONS that do so.

    The script calls `restoreOptions()` to give the user's own back to all that the harness starts.
    """
    options, path = os.environ.get("NODE_OPTIONS", ""), f"{folder}/preload.cjs"
    restore = f"process.env.NODE_OPTIONS = {json.dumps(options)}" if options else "delete process.env.NODE_OPTIONS"
    files.replace(path, f"const restoreOptions = () => {restore};\n{script}".encode(), durable=False)
    return f"{options} --require {json.dumps(path, ensure_ascii=False)}".lstrip()
