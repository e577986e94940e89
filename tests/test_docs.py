import re
from pathlib import Path

from aimem import mcp_catalog
from aimem.harness_profiles import known_agents
from aimem.system import settings
from scripts.write_command_docs import PAGE, helps

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def test_every_command_and_flag_is_documented(world):
    sections = dict(re.findall(r"(?s)## (\S+)\n(.*?)```\n(?:\n|$)", PAGE.read_text()))
    for name, text in helps(world).items():
        assert set(re.findall(r"--[a-z-]+", text)) - {"--help"} <= set(re.findall(r"--[a-z-]+", sections[name])), name


def test_every_mcp_tool_and_argument_is_documented():
    rows = [line for page in PAGES for line in page.read_text().splitlines() if line.startswith("| `memory_")]
    for tool in mcp_catalog.TOOLS:
        (row,) = [row for row in rows if row.startswith(f"| `{tool.name}`")]
        assert all(f"`{name}`" in row for name in tool.arguments), tool.name


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
        assert all((page.parent / target).exists() for target in re.findall(r"\]\(([^)#:]+)\)", prose)), page
        assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text()


def test_every_setting_is_documented():
    sections = [value for value in vars(settings).values() if hasattr(value, "_field_defaults")]
    named = [f"`[{section.__name__.lower()}] {name}`" for section in sections for name in section._fields]
    assert len(named) > 10 and [name for name in named if name not in (ROOT / "docs/settings.md").read_text()] == []


def test_every_agent_is_in_the_support_table():
    assert [
        agent.name for agent in known_agents.every() if f"`{agent.name}`" not in (ROOT / "docs/setup.md").read_text()
    ] == []
