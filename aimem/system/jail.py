"""Whether this process is inside ai-jail."""

import os

WALLED = "AIMEM_WALLED"  # Set under `aimem run --jail`, whose supervisor is outside and does all the importing.


def is_inside() -> bool:
    """No variable of ai-jail's says so, but the sandbox leaves these two marks."""
    return os.uname().nodename == "ai-sandbox" or os.path.exists("/tmp/.ai-jail-landlock")


def is_walled() -> bool:
    return bool(os.environ.get(WALLED))
