from aimem.commands.wiring_options import install_part


def main(argv: list[str]) -> int:
    return install_part("install-mcp", "mcp", argv)
