"""Real Claude Code and Codex sessions, from archives of their transcripts. It reads them without aimem's decoders."""

import json
import re
import tarfile
from typing import NamedTuple

CHECKOUT = "/home/dev/project"  # What the archives have in place of each person's own.
_SENT = ("<local-command", "<task-notif", "<agent-notif", "<system-reminder", "<bash-", "<teammate-", "Caveat:")
_SENT += ("[Request interrupted", '{"task_id"')


class RealSession(NamedTuple):
    name: str  # Of its file.
    lines: list[str]

    @property
    def id(self):
        return self.name[-42:-6]

    @property
    def harness(self):
        return "codex" if self.name.startswith("rollout-") else "claude"

    def place(self, world, records=None):
        """Write its first records where the harness keeps them, as a session of the world's checkout."""
        folder = world.home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(world.project))
        if self.harness == "codex":
            folder = world.home / ".codex/sessions" / self.name[8:18].replace("-", "/")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / self.name).write_text("".join(self.lines[:records]).replace(CHECKOUT, str(world.project)))

    def blocks(self, records=None):
        """Its first records as a plain reader takes them: each with its number, `talk` or `tool`, and its text."""
        read = _codex if self.harness == "codex" else _claude
        for number, line in enumerate(self.lines[:records], 1):
            yield from ((number, kind, text) for kind, text in read(json.loads(line)) if text.strip())


def load(archive):
    with tarfile.open(archive) as files:
        return [RealSession(one.name, files.extractfile(one).read().decode().splitlines(True)) for one in files]


def place_project(world, data, project):
    """Write every session of one project, and give them."""
    sessions = [one for archive in sorted(data.glob(f"sessions/{project}*.tar.xz")) for one in load(archive)]
    for session in sessions:
        session.place(world)
    return sessions


def labels(data, name):
    return [json.loads(line) for line in (data / f"labels/{name}.jsonl").read_text().splitlines()]


def text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in content or [] if isinstance(block, dict))


def _claude(record):
    if record.get("operation") == "enqueue":
        text = text_of(record.get("content"))
        yield "talk", "" if text.lstrip().startswith((*_SENT, "/")) else text
    if record.get("type") in ("user", "assistant") and not (record.get("isMeta") or record.get("isSidechain")):
        content = record["message"]["content"]
        yield "talk", "" if text_of(content).lstrip().startswith(_SENT) else text_of(content)
        for block in content if isinstance(content, list) else []:
            if block.get("type") in ("tool_use", "tool_result"):
                yield "tool", json.dumps(block["input"]) if "input" in block else text_of(block.get("content"))


def _codex(record):
    payload = record.get("payload") or {}
    if payload.get("type") in ("user_message", "agent_message") or record.get("type") == "compacted":
        yield "talk", payload.get("message") or ""
    elif re.fullmatch("(?:function|custom_tool)_call(?:_output)?", payload.get("type", "")):
        yield "tool", text_of(payload.get("arguments") or payload.get("input") or payload.get("output"))
