"""The layout of docs/architecture.md: each package imports only from those above it."""

import ast
import re
from pathlib import Path

import pytest

import aimem

PACKAGE = Path(aimem.__file__).parent
REPOSITORY = Path(__file__).parents[1]
VOCABULARY = ""  # The modules directly in aimem/.
LAYERS = [
    VOCABULARY, "system", "sanitizer", "store", "harness_profiles", "wiki", "capture", "search", "briefing", "learning",
    "sync", "setup", "launcher", "actors", "supervisor", "serve", "commands",
]  # fmt: skip
ENTRY_POINTS = ("cli", "__main__")  # They count as commands.
FOLDERS = [folder for folder in PACKAGE.iterdir() if (folder / "__init__.py").exists()]
SOURCES = [path for folder in (PACKAGE, *FOLDERS) for path in folder.glob("*.py")]


def layer_of(name):
    return "commands" if name in ENTRY_POINTS else name if (PACKAGE / name).is_dir() else VOCABULARY


def own_layer(path):
    return layer_of(path.stem if path.parent == PACKAGE else path.parent.name)


def imports(path):
    """Dotted names, also those that a function imports."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_packages_are_those_of_the_architecture_page_in_its_order():
    shown = re.findall(r"(?m)^\| `(?:aimem/)?(\w+)/`", (REPOSITORY / "docs/architecture.md").read_text())
    assert shown == LAYERS[1:] and sorted(shown) == sorted(folder.name for folder in FOLDERS)
    assert sum(not folder.is_symlink() for folder in FOLDERS) <= 14
    assert not [path for folder in FOLDERS for path in folder.glob("*/__init__.py")]


def test_no_import_points_the_wrong_way():
    wrong = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in SOURCES
        for name in imports(path)
        if name.startswith("aimem.") and LAYERS.index(layer_of(name.split(".")[1])) > LAYERS.index(own_layer(path))
    ]
    assert wrong == []


@pytest.mark.parametrize("path", [path for path in SOURCES if own_layer(path) == VOCABULARY], ids=lambda p: p.name)
def test_the_vocabulary_does_no_input_or_output(path):
    assert {name.split(".")[0] for name in imports(path)}.isdisjoint({"os", "sys", "pathlib", "sqlite3", "subprocess"})


def test_only_the_store_queries_events():
    querying = [path for path in SOURCES if re.search(r"(?:FROM|JOIN|INTO) (?:events|sessions)\b", path.read_text())]
    assert {own_layer(path) for path in querying} == {"store", "harness_profiles"}  # Those read harnesses' own tables.


def test_no_test_imports_another():
    found = [(path.name, name) for path in REPOSITORY.glob("tests/**/*.py") for name in imports(path)]
    assert [pair for pair in found if pair[1].startswith("tests.") and not pair[1].startswith("tests.lab")] == []
