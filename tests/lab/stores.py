"""Writing native stores as each harness does, for faults that the real ones cannot be made to produce."""

import json
import re
import sqlite3
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

START = datetime(2026, 1, 5, 10, tzinfo=UTC)


def stamp(moment):
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Transcript:
    def __init__(self, path, start):
        self.path, self.now = path, start
        path.parent.mkdir(parents=True, exist_ok=True)

    def tick(self):
        self.now += timedelta(seconds=1)
        return stamp(self.now)

    def raw(self, data):
        with self.path.open("ab") as file:
            file.write(data)
        return self

    def write(self, record):
        return self.raw(json.dumps(record, separators=(",", ":")).encode() + b"\n")


class Claude(Transcript):
    def __init__(self, home, cwd, session=None, start=START):
        self.id, self.cwd, self.leaf = session or str(uuid.uuid4()), str(cwd), None
        folder = Path(home) / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", self.cwd)[:200]
        super().__init__(folder / f"{self.id}.jsonl", start)

    def record(self, kind, content=None, **fields):
        record = {"parentUuid": self.leaf, "type": kind, "uuid": str(uuid.uuid4()), "timestamp": self.tick()}
        record |= {"cwd": self.cwd, "sessionId": self.id}
        record |= {} if content is None else {"message": {"role": kind, "content": content}}
        self.leaf = record["uuid"]
        return self.write(record | fields)

    def user(self, text, **fields):
        return self.record("user", text, **fields)

    def say(self, text, **fields):
        return self.record("assistant", [{"type": "text", "text": text}], **fields)

    def call(self, tool, **arguments):
        self.last_call = f"toolu_{uuid.uuid4().hex}"
        return self.record("assistant", [{"type": "tool_use", "id": self.last_call, "name": tool, "input": arguments}])

    def result(self, text, failed=False, **fields):
        block = {"type": "tool_result", "tool_use_id": self.last_call, "content": text, "is_error": failed}
        return self.user([block], **fields)

    def refuse(self, reason=""):
        typed = f" To tell you how to proceed, the user said:\n{reason}" if reason else ""
        return self.result(f"The user doesn't want to proceed with this tool use.{typed}", failed=True)

    def ask(self, question, options, answer):
        offered = [{"label": label, "description": about} for label, about in options.items()]
        self.call("AskUserQuestion", questions=[{"question": question, "options": offered}])
        return self.result("The user answered: …", toolUseResult={"answers": {question: answer}})

    def plan(self, text):
        return self.call("ExitPlanMode", plan=text).result("User has approved your plan.")

    def shell(self, command, output="", failed=False):
        return self.call("Bash", command=command).result(output, failed)


class Codex(Transcript):
    def __init__(self, home, cwd, session=None, start=START, legacy=False, segment="", **meta):
        self.id, self.legacy, self.ordinal = session or str(uuid.uuid4()), legacy, 0
        name = f"rollout-{start:%Y-%m-%dT%H-%M-%S}-{self.id}{segment}.jsonl"
        super().__init__(Path(home) / f".codex/sessions/{start:%Y/%m/%d}" / name, start)
        mode = {} if legacy else {"history_mode": "paginated"}
        self.record("session_meta", id=self.id, cwd=str(cwd), **{"source": "cli", **mode, **meta})

    def record(self, kind, **payload):
        self.ordinal += 1
        return self.write({"timestamp": self.tick(), "ordinal": self.ordinal - 1, "type": kind, "payload": payload})

    def item(self, kind, **fields):
        return self.record("event_msg", type="item_completed", item={"type": kind, "id": uuid.uuid4().hex, **fields})

    def shown(self, role, text):
        return self.record("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])

    def user(self, text):
        self.record("event_msg", type="task_started").shown("user", text)
        if self.legacy:
            return self.record("event_msg", type="user_message", message=text)
        return self.item("UserMessage", content=[{"type": "text", "text": text}])

    def say(self, text):
        if self.legacy:
            return self.record("event_msg", type="agent_message", message=text).shown("assistant", text)
        return self.item("AgentMessage", content=[{"type": "Text", "text": text}]).shown("assistant", text)

    def shell(self, command, output="", code=0):
        call = uuid.uuid4().hex
        self.record(
            "response_item",
            type="function_call",
            name="exec_command",
            call_id=call,
            arguments=json.dumps({"cmd": command}),
        )
        if not self.legacy:
            self.item(
                "CommandExecution", id=call, command=["bash", "-lc", command], aggregated_output=output, exit_code=code
            )
        text = f"Process exited with code {code}\nOutput:\n{output}"
        return self.record("response_item", type="function_call_output", call_id=call, output=text)


class Pi(Transcript):
    def __init__(self, home, cwd, start=START, program="pi", ids=True, folder="--project--", **header):
        self.id, self.leaf, self.ids = str(uuid.uuid4()), None, ids
        super().__init__(
            Path(home) / f".{program}/agent/sessions/{folder}/{start:%Y-%m-%dT%H-%M-%S}_{self.id}.jsonl", start
        )
        if program == "omp":
            self.raw(json.dumps({"type": "title", "title": ""}).ljust(255).encode() + b"\n")
        self.write({"type": "session", "id": self.id, "timestamp": self.tick(), "cwd": str(cwd), **header})

    def entry(self, kind, **fields):
        node = {"id": uuid.uuid4().hex[:8], "parentId": self.leaf} if self.ids else {}
        self.leaf = node.get("id")
        return self.write({"type": kind, **node, "timestamp": self.tick(), **fields})

    def user(self, text):
        return self.entry("message", message={"role": "user", "content": [{"type": "text", "text": text}]})

    def say(self, text):
        return self.entry("message", message={"role": "assistant", "content": [{"type": "text", "text": text}]})

    def shell(self, command, output=""):
        call = {"type": "toolCall", "id": uuid.uuid4().hex, "name": "bash", "arguments": {"command": command}}
        self.entry("message", message={"role": "assistant", "content": [call]})
        content = [{"type": "text", "text": output}]
        return self.entry("message", message={"role": "toolResult", "toolCallId": call["id"], "content": content})


class Qwen(Transcript):
    def __init__(self, home, cwd, start=START):
        self.cwd = str(cwd)
        super().__init__(Path(home) / ".qwen/projects/p/chats/s.jsonl", start)

    def record(self, kind, **fields):
        return self.write({"uuid": str(uuid.uuid4()), "type": kind, "cwd": self.cwd, "timestamp": self.tick()} | fields)

    def say(self, kind, *texts):
        return self.record(kind, message={"parts": [{"text": text} for text in texts]})

    def system(self, subtype, **payload):
        return self.record("system", subtype=subtype, systemPayload=payload)


class Database:
    def __init__(self, path, schema):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.db = path, sqlite3.connect(path, isolation_level=None)
        self.db.executescript(f"PRAGMA journal_mode = WAL; {schema}".replace("TABLE", "TABLE IF NOT EXISTS"))

    def insert(self, table, *values):
        values = [json.dumps(value) if isinstance(value, dict | list) else value for value in values]
        self.db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", values)
        return self

    def close(self):
        self.db.close()


class OpenCode(Database):
    def __init__(self, home, cwd, start=START, parent=None, name="opencode.db", title=""):
        super().__init__(
            Path(home) / ".local/share/opencode" / name,
            """CREATE TABLE session (id PRIMARY KEY, parent_id, directory, title, revert, time_created, time_updated);
            CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
            CREATE TABLE part (id PRIMARY KEY, message_id, session_id, data);
            CREATE TABLE session_message (id PRIMARY KEY, session_id, type, seq, time_created, data)""",
        )
        self.id, self.now = f"ses_{uuid.uuid4().hex}", int(start.timestamp() * 1000)
        self.insert("session", self.id, parent, str(cwd), title, None, self.now, self.now)

    def message(self, role, *parts, done=True, again=False, **fields):
        self.now += 0 if again else 1000
        self.last = f"msg_{self.now}{self.id[-6:]}"
        time = {"created": self.now} | ({"completed": self.now} if done and role == "assistant" else {})
        self.insert("message", self.last, self.id, self.now, self.now, {"role": role, "time": time, **fields})
        for at, part in enumerate(parts):
            self.insert("part", f"prt_{self.last}{at}", self.last, self.id, part)
        return self

    def user(self, text):
        return self.message("user", {"type": "text", "text": text})

    def say(self, text):
        return self.message("assistant", {"type": "text", "text": text})


class Crush(Database):
    def __init__(self, cwd, start=START, parent=None):
        super().__init__(
            Path(cwd) / ".crush/crush.db",
            """CREATE TABLE sessions (
                id PRIMARY KEY, parent_session_id, updated_at, prompt_tokens, completion_tokens, cost);
            CREATE TABLE messages (id PRIMARY KEY, session_id, role, parts, created_at, is_summary_message)""",
        )
        self.id, self.now = str(uuid.uuid4()), int(start.timestamp())
        self.insert("sessions", self.id, parent, self.now, 0, 0, 0)

    @staticmethod
    def parts(text, done=True):
        return [{"type": "text", "data": {"text": text}}, *([{"type": "finish", "data": {"reason": "stop"}}] * done)]

    def message(self, role, text, done=True):
        self.last = str(uuid.uuid4())
        return self.insert("messages", self.last, self.id, role, self.parts(text, done), self.now, 0)

    def user(self, text):
        return self.message("user", text)

    def say(self, text):
        return self.message("assistant", text)


def usagebar(world, name, reply):
    """A provider's reply, as ai-usagebar caches it."""
    (path := world.home / f".cache/ai-usagebar/{name}/usage.json").parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(reply))
