"""Finding out what aimem accepts and gives: its command lines, JSON fields and MCP tools."""

import argparse
import json
import os
import re
import shlex
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from unittest import mock

from aimem import cli
from aimem.commands import mcp, parsing
from aimem.harness_profiles import HARNESSES, known_agents
from aimem.launcher import hook, hook_payload, options
from tests.lab import fake_claude, stores


def json_lines(values):
    return "".join(f"{json.dumps(value, ensure_ascii=False)}\n" for value in values)


def fields(value, above=""):
    """The name of every field at any depth, such as `[].sessions[].harness`."""
    if isinstance(value, list):
        return {name for item in value for name in fields(item, f"{above}[]")}
    if isinstance(value, dict):
        named = {f"{above}.{key}".lstrip("."): item for key, item in value.items()}
        return {*named, *(name for key, item in named.items() for name in fields(item, key))}
    return set()


def ask_mcp(world, checkout, requests, *flags):
    """The result of each method and its parameters, all from one `aimem mcp`."""
    lines = [
        {"jsonrpc": "2.0", "id": at, "method": method, "params": params} for at, (method, params) in enumerate(requests)
    ]
    done = world.run("aimem", "mcp", *flags, stdin=json_lines(lines), cwd=world.root / checkout)
    return [reply.get("result", reply) for reply in map(json.loads, done.stdout.splitlines())]


def mcp_tools(world):
    (listed,) = ask_mcp(world, "shop", [("tools/list", {})])
    return {
        tool["name"]: {
            "arguments": {
                name: " of ".join(part["type"] for part in (shape, shape.get("items")) if part)
                for name, shape in tool["inputSchema"]["properties"].items()
            },
            "required": tool["inputSchema"].get("required", []),
        }
        for tool in listed["tools"]
    }


def mcp_replies(world, checkout, calls):
    """Of each call's reply: whether it failed, the project that it is about, and its fields."""
    results = ask_mcp(world, checkout, [("tools/call", {"name": name, "arguments": given}) for name, given in calls])
    replies = [json.loads(result["content"][0]["text"]) if "content" in result else result for result in results]
    return [
        {"failed": result.get("isError"), "project": reply.get("project"), "fields": sorted(fields(reply))}
        for result, reply in zip(results, replies, strict=True)
    ]


def configure(world, more=""):
    """Let MCP reach other projects."""
    (path := world.home / ".config/aimem/config.toml").parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"[recall]\ndefault_global = true\n{more}")


@contextmanager
def running(world, checkout):
    """A live run of a stand-in for Claude Code, whose session has not started. Gives the run's folder and the session."""
    script = """
import shlex
hooks = json.loads(Path(option("--plugin-dir"), "hooks/hooks.json").read_text())["hooks"]
words = shlex.split(hooks["SessionStart"][0]["hooks"][0]["command"])
print(json.dumps([next(filter(os.path.isdir, reversed(words))), option("--session-id")]), flush=True)
input()"""
    fake_claude.install(world, script)
    process = world.start(
        "env", "-C", str(world.root / checkout), "aimem", "run", "--new", "live", "claude", stdin=subprocess.PIPE
    )
    printed = process.stdout.readline()
    assert printed, process.stderr.read()
    yield json.loads(printed)
    process.communicate("\n", timeout=60)


@contextmanager
def busy(world):
    """Give the `--json` commands what no sample keeps: a run, a quota, an open session, a fault and cold notes."""
    configure(world, '[llm]\nprovider = "claude"\nafter_sessions = false\n')
    scratch = world.root / "scratch"
    window = {"used_percent": 40, "window_minutes": 300, "resets_at": int(time.time() + 3600)}
    codex = stores.Codex(world.home, scratch, start=datetime.now(UTC) - timedelta(seconds=9)).user("List the ideas")
    codex.record("event_msg", type="token_count", info=None, rate_limits={"limit_id": "codex", "primary": window})
    direct = stores.Claude(world.home, scratch).user("Sort the ideas").say("Sorted.")
    given = {"session_id": direct.id, "transcript_path": str(direct.path), "cwd": str(scratch)}
    world.run("aimem", "hook", "--agent", "claude", "--event", "UserPromptSubmit", stdin=json.dumps(given), cwd=scratch)
    world.run("aimem", "hook", "--agent", "claude", "--event", "Stop", stdin="no JSON", cwd=scratch)
    for name in ("one", "two"):
        body = f"Kiln {name}: the glaze cracks when the kiln cools quickly."
        page = world.run("aimem", "write-page", f"notes/kiln-{name}", "--body", body, cwd=scratch).stdout.strip()
        os.utime(page, (time.time() - 900 * 86400,) * 2)
    (notes := world.root / "scratch/.memory").mkdir()
    (notes / "long-term.md").write_text("## Rules\n\n- Keep each idea on one line\n")
    with running(world, "garden"):
        yield


class _Parsed(Exception):
    pass


def read_by_parser(argv):
    """The parser of a command, and the arguments that it accepted. The command itself is not carried out."""

    def read(parser, given, **options):
        real(parser, given, **options)
        raise _Parsed(parser, list(given))

    real = parsing.Parser.read
    with mock.patch.object(parsing.Parser, "read", read), mock.patch.dict(os.environ):
        try:
            cli.dispatch(list(argv))
        except _Parsed as parsed:
            return parsed.args
    raise AssertionError(f"`aimem {' '.join(argv)}` did not use argparse")


def _parser_of(command):
    def read(parser, _argv, **_options):
        raise _Parsed(parser)

    with mock.patch.object(parsing.Parser, "read", read):
        try:
            cli.dispatch([command])
        except _Parsed as parsed:
            return parsed.args[0]


def _values(action):
    """Each way to give an argument its values, the shortest first."""
    counts = {None: [1], "?": [0, 1], "*": [0, 1, 2], "+": [1, 2]}.get(action.nargs, [action.nargs])
    return [[str(value)] * count for count in counts for value in action.choices or ["1"]]


def _command_lines(parser):
    actions = [action for action in parser._actions if not isinstance(action, argparse._HelpAction)]
    nested = [action for action in actions if isinstance(action, argparse._SubParsersAction)]
    places = [action for action in actions if not action.option_strings and action not in nested]
    groups = [group._group_actions for group in parser._mutually_exclusive_groups if group.required]
    groups += [[action] for action in actions if action.option_strings and action.required]

    def needed(beside=None):
        return [
            word
            for group in groups
            if beside not in group
            for word in (group[0].option_strings[0], *_values(group[0])[0])
        ]

    def least(some):
        return [word for action in some for word in _values(action)[0]]

    yield [*least(places), *needed()]
    for at, action in enumerate(places):
        before = [_values(earlier)[-1][0] for earlier in places[:at]]
        yield from ([*before, *values, *least(places[at + 1 :]), *needed()] for values in _values(action))
    for action in actions:
        for flag in action.option_strings:
            yield from ([*least(places), *needed(action), flag, *values] for values in _values(action))
    for name, inner in [pair for action in nested for pair in action.choices.items()]:
        yield from ([name, *line] for line in _command_lines(inner))


def command_lines():
    """`run`, `mcp` and `hook` read their own command lines, so their flags come from their usage."""
    usages = {"run": options.USAGE, "mcp": mcp.USAGE, "hook": hook.USAGE}
    return {
        "before the command": [
            "--data-dir 1 log",
            "--data-dir=1 log",
            "--version",
            "-V",
            "--help",
            "-h",
            "help",
            "help log",
        ],
        "argparse": {
            command: list(dict.fromkeys(shlex.join(line) for line in _command_lines(_parser_of(command))))
            for command in cli.COMMANDS
            if command not in usages
        },
        **{
            command: list(
                dict.fromkeys(
                    re.findall(r"(?:^  |\[|\| |(?<=hook )|(?<=AGENT ))(--[a-z-]+(?: [A-Z]+)?)", usage, re.MULTILINE)
                )
            )
            for command, usage in usages.items()
        },
        "harnesses": list(HARNESSES),
        "agents": [agent.name for agent in known_agents.every()],
        "hook events": " ".join(hook_payload._EVENTS.values()).split(),
    }
