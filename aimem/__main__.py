"""`python -m aimem`. Hooks and the supervisor run this file by its path; see `system.own_commands`."""

import os
import sys

if not __package__:
    sys.path.append(os.path.dirname(os.path.dirname(__file__)))

from aimem.cli import main

if __name__ == "__main__":  # The second process of an import loads this file too.
    sys.exit(main())
