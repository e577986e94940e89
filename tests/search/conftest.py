import pytest


@pytest.fixture
def ask(aimem):
    """Import, then give a command's JSON."""

    def call(command, *args):
        aimem("import")
        return aimem(command, "--json", *args)

    return call
