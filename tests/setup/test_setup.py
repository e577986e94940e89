"""The installers, on settings files as people really have them."""

import json
import shlex
import tomllib

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from aimem.harness_profiles import known_agents
from aimem.system import jsonc
from tests.lab.terminal import Terminal
from tests.lab.world import snapshot

FOREIGN = {"hooks": [{"type": "command", "command": "notify-send done"}]}
THEIRS = {
    ".claude/settings.json": '{\r\n\t"model": "opus",\r\n\t"permissions": {"allow": ["mcp__aimem__memory_get"]},\r\n\t"hooks": {"Stop": [%s], "PreCompact": [ ]}\r\n}'
    % json.dumps(FOREIGN),
    ".claude.json": '\ufeff{"numStartups":3,"mcpServers":{}}',
    ".claude/skills/agent-memory/SKILL.md": "My own skill.\n",
    ".codex/config.toml": '# mine\nnotify = ["say"]  # loud\n\n[mcp_servers.other]\ncommand = "x"',
    ".codex/hooks.json": json.dumps({"hooks": {"SessionStart": [FOREIGN]}}, indent=4) + "\n",
    ".config/opencode/opencode.jsonc": '{\n  // the model\n  "model": "a/b", /* why */\n  "mcp": {\n    // none yet\n  },\n}\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "./mine.sh"}]}}',
    ".cursor/mcp.json": "",
    ".kimi-code/config.toml": '[[hooks]]\r\nevent = "Stop"\r\ncommand = "mine"\r\n\r\n',
    ".config/zed/settings.json": '// Zed settings\n{\n  "theme": "One Dark" // dark\n}\n',
}
EVERY = [word for agent in known_agents.every() for word in ("--agent", agent.name)]


def tree(world):
    return snapshot(world.home, world.project), sorted(world.home.rglob("*"))


@pytest.fixture
def theirs(world):
    for name, text in THEIRS.items():
        (world.home / name).parent.mkdir(parents=True, exist_ok=True)
        (world.home / name).write_bytes(text.encode())
    (real := world.root / "dotfiles.json").write_bytes((link := world.home / ".claude/settings.json").read_bytes())
    real.chmod(0o640)
    link.unlink()
    link.symlink_to(real)
    return real


def test_a_second_setup_changes_no_byte_and_uninstall_restores_every_byte(world, aimem, theirs):
    before = tree(world)
    assert "config.toml trusts aimem's hooks" in aimem("setup", "--plan", *EVERY) and tree(world) == before
    aimem("setup", "--yes", *EVERY)
    wired = tree(world)
    assert (world.home / ".claude/settings.json").is_symlink() and theirs.stat().st_mode & 0o777 == 0o640
    assert json.loads(theirs.read_text())["hooks"]["Stop"][0] == FOREIGN
    assert b"\n" not in theirs.read_bytes().replace(b"\r\n", b"")
    assert (world.home / ".claude/skills/agent-memory/SKILL.md").read_text() == "My own skill.\n"
    assert (
        aimem("setup", "--yes", *EVERY).count("is wired already") == len(known_agents.every()) and tree(world) == wired
    )
    assert "would edit ~/.claude.json" in aimem("uninstall") and tree(world) == wired
    aimem("uninstall", "--apply")
    assert tree(world) == before


def test_an_empty_home_is_empty_again(world, aimem):
    aimem("setup", "--yes", *EVERY)
    aimem("install-instructions")
    assert "memory_query" in (world.project / "AGENTS.md").read_text()
    aimem("uninstall", "--apply")
    assert not snapshot(world.home) and not (world.project / "AGENTS.md").exists()


def test_what_the_user_added_since_survives_and_codex_still_trusts_it(world, aimem):
    aimem("setup", "--yes", "--agent", "codex")
    hooks, config = world.home / ".codex/hooks.json", world.home / ".codex/config.toml"
    document = json.loads(hooks.read_text())
    document["hooks"]["Stop"].append(FOREIGN)
    hooks.write_text(json.dumps(document, indent=2))
    config.write_text(
        config.read_text()
        + f'\n[hooks.state."{hooks}:stop:1:0"]\ntrusted_hash = "mine"\n[mcp_servers.aimem.env]\nA = "1"\n'
    )
    aimem("uninstall", "--apply")
    assert json.loads(hooks.read_text()) == {"hooks": {"Stop": [FOREIGN]}}
    assert tomllib.loads(config.read_text()) == {"hooks": {"state": {f"{hooks}:stop:0:0": {"trusted_hash": "mine"}}}}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".claude/settings.json", '{"hooks": '),
        (".claude/settings.json", '{"hooks": 3}'),
        (".codex/config.toml", "model = "),
        (".codex/config.toml", "mcp_servers = {}"),
    ],
)
def test_a_file_that_cannot_take_our_entries_is_left_alone_and_others_are_wired(world, aimem, name, text):
    (path := world.home / name).parent.mkdir()
    path.write_text(text)
    aimem("setup", "--yes", "--agent", "claude", "--agent", "codex", "--agent", "pi", status=1)
    assert f"~/{name} was left as it is" in aimem.remarks
    assert snapshot(path.parent) == {path: text.encode()} and (world.home / ".pi/agent/extensions/aimem.js").exists()


def test_a_moved_aimem_is_reported_and_mended_in_place(world, aimem):
    world.fake("claude", "")
    aimem("setup", "--yes")
    good = (settings := world.home / ".claude/settings.json").read_text()
    command = json.loads(good)["hooks"]["Stop"][0]["hooks"][0]["command"]
    settings.write_text(good.replace(shlex.split(command)[0], "/gone/python"))
    assert "aimem setup --agent claude" in aimem("doctor", status=1)
    aimem("install-hooks", "--agent", "claude-code", "--apply")
    assert settings.read_text() == good
    (world.project / "json.py").write_text("raise SystemExit(2)")
    (world.project / "aimem.py").write_text("raise SystemExit(2)")
    assert not world.run("sh", "-c", command, stdin='{"session_id": "s"}').stderr
    assert aimem("doctor", "--json")["agents"][0].items() >= {"hooks": "wired", "mcp": "wired", "others": []}.items()


def test_the_parts_only_show_their_change_without_apply_and_hide_keys(world, aimem):
    (world.home / ".claude.json").write_text(
        json.dumps({"mcpServers": {"x": {"env": {"API_KEY": (key := "sk-" + "a1" * 15)}}}})
    )
    before = tree(world)
    shown = aimem("install-mcp", "--client", "claude") + aimem("install-hooks", "--agent", "codex")
    assert '"--agent"' in shown and "trusted_hash" in shown and key not in shown and tree(world) == before
    aimem("install-hooks", "--agent", "zed", status=2)
    aimem("setup", "--agent", "claude", status=1)
    assert "--yes" in aimem.remarks and tree(world) == before


@pytest.mark.parametrize("present", [["CLAUDE.md"], ["AGENTS.md"], ["AGENTS.md", "CLAUDE.md"]])
def test_instructions_go_in_the_files_that_exist_so_that_none_is_hidden(world, aimem, present):
    for name in present:
        (world.project / name).write_bytes(b"# Ours\r\n\r\nBe brief.")
    before = tree(world)
    for _ in range(2):
        aimem("install-instructions", "--no-skills")
    assert {path.name: path.read_text().count("aimem:start") for path in world.project.glob("*.md")} == dict.fromkeys(
        present, 1
    )
    world.run("aimem", "uninstall", "--apply", cwd=world.root)
    assert tree(world)[0] == before[0]


@pytest.mark.needs("tmux")
def test_picking_by_number_and_the_offer_to_import(world):
    for name in ("claude", "codex"):
        world.fake(name, "")
    with Terminal(world) as terminal:
        terminal.keys("aimem setup\r")
        terminal.wait("Wire these?")
        terminal.keys("7\r2\r")
        terminal.wait("Import your earlier sessions")
        terminal.keys("\r")
        terminal.wait("Found no sessions.")
    assert (world.home / ".codex/hooks.json").exists() and not (world.home / ".claude").exists()


def test_doctor_names_other_memory_tools(world, aimem):
    world.fake("claude", "")
    (world.home / ".claude").mkdir()
    (world.home / ".claude/settings.json").write_text('{"enabledPlugins": {"claude-mem@x": true, "mem0@y": false}}')
    assert aimem("doctor", "--json")["agents"][0]["others"] == ["claude-mem"]


def test_bash_completes_commands_flags_and_agents(world):
    def completed(line):
        script = f'eval "$(aimem completions bash)"; COMP_WORDS=({line}); COMP_CWORD={line.count(" ")}; _aimem; echo ${{COMPREPLY[@]}}'
        return world.run("bash", "-c", script).stdout.split()

    assert completed("aimem sea") == ["search"] and completed("aimem run --yo") == ["--yolo"]
    assert completed("aimem setup --agent cur") == ["cursor"] and completed("aimem handoff be") == ["begin"]


values = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
)


@given(
    st.dictionaries(st.text(max_size=3), values, min_size=1, max_size=4),
    values,
    st.sampled_from([None, 2, "\t"]),
    st.sampled_from(["", ",", " // c\n", ", /* } */"]),
)
def test_putting_then_removing_a_member_restores_the_text(document, value, indent, tail):
    text = json.dumps(document, indent=indent)
    text = "// top\n" + text[: len(text[:-1].rstrip())] + tail + text[len(text[:-1].rstrip()) :]
    changed = jsonc.put(text, ["aimem"], value)
    assert jsonc.parse(changed).value == {**document, "aimem": value}
    assert jsonc.remove(changed, ["aimem"]) == text


def inline(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {inline(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(inline, value))}]" if isinstance(value, list) else json.dumps(value)


@pytest.mark.parametrize("agent", ["codex", "kimi"])
@pytest.mark.parametrize("style", ["tables", "inline"])
def test_uninstall_finds_its_entries_after_another_program_rewrote_the_file(world, aimem, agent, style):
    for command in ("install-hooks", "install-mcp"):
        aimem(command, "--agent", agent, "--apply")
    (config,) = world.home.glob(".*/config.toml")
    values = {"model": "mine", **tomllib.loads(config.read_text())}
    lines = "".join(f"{key} = {inline(value)}\n" for key, value in values.items())
    config.write_text(tomlkit.dumps(values) if style == "tables" else lines)
    aimem("uninstall", "--apply")
    assert "mine" in (left := config.read_text()) and "aimem" not in left and "trusted_hash" not in left
