"""Bytes become text in one way, and TOML is edited without disturbing the user's."""

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aimem.system import files, toml_edit
from tests.lab.ledger import everything
from tests.lab.wiki import folder, write

LATIN = "Ask José Núñez first.\n".encode("cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_says_the_encoding(encoding):
    data = "\ufeffé 数\r\nb\r".encode(encoding)
    assert files.decode(data) == "é 数\nb\n"
    assert files.encode_like(data, files.decode(data, keep_line_ends=True)) == data


def test_settings_in_another_encoding_are_refused_by_name_and_line(world, aimem):
    (world.project / ".aimem.toml").write_bytes(b'project = "shop"\n# ' + LATIN)
    aimem("log", status=1)
    assert ".aimem.toml: line 2 is not UTF-8 text; save it as UTF-8" in aimem.remarks


def test_a_page_in_another_encoding_is_named_left_alone_and_still_forgotten(world, aimem):
    write(aimem, "_rules/ask", "Ask first.")
    (page := folder(world) / "_rules/ask.md").write_bytes(LATIN)
    assert (
        "Ask" not in aimem("briefing") and "_rules/ask.md cannot be read in full (line 1 is not UTF-8" in aimem.remarks
    )
    write(aimem, "_rules/ask", "More.", "--append", status=1)
    aimem("review", "--reject", "_rules/ask", status=1)
    assert page.read_bytes() == LATIN
    aimem("forget", "--text", "José", "--confirm")
    assert b"jos" not in everything(world) and page.read_bytes() == LATIN.replace(b"Jos\xe9", b"(forgotten)")


def test_an_instruction_file_in_another_encoding_is_named_and_the_rest_is_read(world, aimem):
    (world.project / "AGENTS.md").write_bytes(LATIN)
    (world.project / "README.md").write_text("A shop for plants.")
    aimem("bootstrap")
    assert "AGENTS.md was passed over: line 1 is not UTF-8" in aimem.remarks
    assert "A shop for plants." in aimem("read-page", "project/overview")
    aimem("install-instructions", "--no-skills", status=1)
    assert (world.project / "AGENTS.md").read_bytes() == LATIN


PIECES = [
    "[servers.other]\nx = 1",
    "[[hooks]]\nevent = 'a'",
    '[z]\ntext = """\n[servers.aimem] # aimem\n"""',
    "# note",
    "",
]


@given(st.lists(st.sampled_from(PIECES), unique=True), st.sampled_from(["\n", "\r\n"]), st.integers(0, 1))
def test_adding_then_removing_tables_restores_the_text(pieces, newline, ends):
    text = changed = "\n".join(["model = 'm'", *pieces, *[""] * ends]).replace("\n", newline)
    changed = toml_edit.with_table("f", changed, ("servers", "aimem"), {"args": ["a b"], "tools": {"t": {"on": True}}})
    changed = toml_edit.with_table("f", changed, ("hooks",), {"event": "Stop"}, in_array=True)
    assert tomllib.loads(changed)["servers"]["aimem"]["tools"] == {"t": {"on": True}}
    assert toml_edit.without_tables("f", changed, lambda found: found.is_ours) == text


def test_removing_our_table_keeps_the_comment_above_the_users_next():
    text = 'a = 1\n\n[servers.aimem] # aimem\nargs = [\n\n  "x",\n]\n\n# Mine, for work.\n[servers.work]\nb = 2\n'
    left = toml_edit.without_tables("f", text, lambda found: found.is_ours)
    assert left == "a = 1\n\n# Mine, for work.\n[servers.work]\nb = 2\n"
