"""One target of `tests/lab/parsers.py` under atheris; see `scripts/fuzz`."""

import ast
import json
import random
import sys
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["aimem"]):
    from tests.lab import parsers, stores

ROOT = Path(__file__).parents[1]
SOURCES = {
    "claude": "claude_transcript", "codex": "codex_rollout", "opencode": "opencode_store", "payload": "payload",
    "pi": "pi_session", "gemini": "gemini_chat", "crush": "crush_store",
    "copilot": "copilot_events", "kimi": "kimi_wire", "qwen": "qwen_chat",
    "segment": "tombstones", "front-matter": "page", "query": "dates", "sanitizer": "[sn][ea][cm]*",
}  # fmt: skip


def seeds(name, folder):
    if kind := {"claude": stores.Claude, "codex": stores.Codex, "pi": stores.Pi}.get(name):
        return [
            kind(folder, "/p", start=datetime.now(UTC)).user("ask").shell("make", "out").say("reply").path.read_bytes()
        ]
    call = {"id": "c", "name": "bash", "args": {"command": "ls"}, "status": "success", "result": []}
    records = {
        "gemini": [
            {"id": "1", "type": "user", "content": [{"text": "a"}]},
            {"id": "2", "type": "gemini", "model": "m", "toolCalls": [call]},
            {"$patch": {}},
            {"$set": {"messages": []}},
        ],
        "copilot": [
            {"id": "1", "type": "user.message", "data": {"content": "a", "transformedContent": "a"}},
            {
                "id": "2",
                "type": "assistant.message",
                "data": {"toolRequests": [{"toolCallId": "c", "name": "bash", "arguments": {}}]},
            },
            {"id": "3", "type": "tool.execution_complete", "data": {"toolCallId": "c", "result": {"content": "a"}}},
        ],
        "kimi": [
            {
                "type": "context.append_message",
                "message": {"role": "user", "content": [{"type": "text", "text": "a"}], "origin": {"kind": "user"}},
            },
            {
                "type": "context.append_loop_event",
                "event": {"type": "tool.call", "uuid": "c", "name": "Bash", "args": {}},
            },
            {
                "type": "context.append_loop_event",
                "event": {"type": "tool.result", "parentUuid": "c", "result": {"output": "a"}},
            },
            {"type": "context.undo", "count": 1},
        ],
        "qwen": [
            {"uuid": "1", "type": "user", "message": {"parts": [{"text": "a"}]}, "systemPayload": {}},
            {"uuid": "2", "type": "assistant", "message": {"parts": [{"functionCall": call}]}},
            {
                "uuid": "3",
                "type": "tool_result",
                "message": {"parts": [{"functionResponse": {"id": "c", "response": {}}}]},
                "toolCallResult": {},
            },
        ],
        "opencode": [
            {"role": "assistant", "error": {}},
            {"type": "tool", "state": {"status": "completed", "input": {}}},
            {"type": "text", "text": "a"},
        ],
        "crush": [[{"type": "tool_call", "data": call}, {"type": "text", "data": {"text": "a"}}]],
        "payload": [
            {"prompt": "a", "tool_name": "bash", "tool_input": {"command": "ls"}, "tool_response": {"stdout": "a"}}
        ],
        "segment": [
            {"type": "event", "id": "a", "time": "1"},
            {"type": "tombstone", "ids": ["a"], "end": "2"},
            {"type": "commit", "lines": 2},
        ],
    }
    texts = {
        "front-matter": "---\ntitle: A\ntags: [a, b]\nstatus: x\nlist:\n  - a\n---\n# H\n[[a]] [b](c.md)\n",
        "jsonc": '// c\n{"a": [1, {}], /* d */ "b": {"c": null},\n}',
    }
    if name in records:
        return ["".join(json.dumps(record) + "\n" for record in records[name]).encode()]
    return [texts.get(name, 'why "a b" fooBar 数据 in March 2026, password=x [a](b.md) [[c|d]] <b>').encode()]


def words_of(name):
    """The strings in the parser's own source, which are the keys and values that it looks for."""
    paths = [
        *ROOT.glob(f"harness_profiles/{SOURCES.get(name, name)}.py"),
        *ROOT.glob(f"aimem/*/{SOURCES.get(name, name)}.py"),
    ]
    nodes = (node for path in paths for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Constant))
    return sorted(
        {word for node in nodes if isinstance(node.value, str) for word in node.value.split()[:9] if len(word) < 40}
    )


def reshaped(value, chance, words):
    """Changing bytes mostly breaks the JSON. This changes one value and keeps it whole."""
    if isinstance(value, dict) and chance.random() < 0.85:
        key = chance.choice(list(value)) if value and chance.random() < 0.75 else chance.choice(words)
        return {**value, key: reshaped(value.get(key), chance, words)}
    if isinstance(value, list) and value and chance.random() < 0.8:
        return [reshaped(value[0], chance, words), *value[1:]]
    word = chance.choice(words)
    return chance.choice(
        [
            word,
            word,
            word,
            word,
            None,
            True,
            -1,
            1e400,
            10**30,
            "\ud800",
            "\0",
            [],
            {},
            [value],
            {word: value},
            {"type": word},
        ]
    )


def main(name, options):
    words = words_of(name) or ["a"]

    def mutate(data, size, seed):
        chance, lines = random.Random(seed), data.split(b"\n")
        try:
            at = chance.randrange(len(lines))
            lines[at] = json.dumps(reshaped(json.loads(lines[at]), chance, words)).encode()
        except (ValueError, RecursionError):
            cut = chance.randint(0, len(data))
            lines = [data[:cut] + chance.choice(words).encode() + data[cut:]]
        return b"\n".join(lines)[:size] if chance.random() < 0.6 else atheris.Mutate(data, size)

    with TemporaryDirectory() as folder:
        (corpus := Path(folder, "corpus")).mkdir()
        for at, seed in enumerate(seeds(name, folder)):
            (corpus / str(at)).write_bytes(seed)
        findings = f"-artifact_prefix={ROOT}/tests/samples/fuzzed/{name}."
        atheris.Setup(
            [sys.argv[0], str(corpus), findings, "-timeout=5", *options], parsers.TARGETS[name], custom_mutator=mutate
        )
        atheris.Fuzz()


main(sys.argv[1], sys.argv[2:])
