"""What a launch must do differently inside ai-jail."""

import os
import re
import shlex
import signal
from collections.abc import Sequence
from contextlib import suppress

from aimem.errors import AimemError
from aimem.harness_profiles.base import Profile
from aimem.system import files, folders
from aimem.system.jail import is_inside


def prepare() -> None:
    if not is_inside():
        return
    if is_throwaway(os.path.realpath(folders.data_dir()), files.read_text("/proc/self/mountinfo")):
        raise AimemError(
            f"inside this jail {folders.data_dir()} is a throwaway folder, so all memory would vanish at exit; "
            "nothing was started.\nOutside the jail, run `aimem jail` to see what it needs, then add --apply."
        )
    _take_foreground()


def started(profile: Profile, argv: Sequence[str], cwd: str) -> list[str]:
    """The command that starts a harness from inside a jail. After its `--`, ai-jail takes no flag for its own."""
    script = f'{profile.jail_prelude()}\nshift && cd {shlex.quote(cwd)} && exec "$@"'
    return ["/bin/sh", "-c", script, "sh", "--", *argv]


def is_throwaway(path: str, mountinfo: str) -> bool:
    """Will this path vanish with the jail? The jail's own file systems are whole tmpfs mounts."""
    mounts = []
    for order, line in enumerate(mountinfo.splitlines()):
        mount, _, file_system = line.partition(" - ")
        root, point = mount.split()[3:5]
        point = re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), point).rstrip("/")
        if (path + "/").startswith(point + "/"):
            mounts.append((len(point), order, file_system.startswith("tmpfs ") and root == "/"))
    return bool(mounts) and max(mounts)[2]


def _take_foreground() -> None:
    """Become the terminal's foreground group. The sandbox shares it otherwise, and dies of a Ctrl-C.

    No shell can resume the group that we make, so Ctrl-Z must do nothing.
    """
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        previous = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        try:
            os.setpgid(0, 0)
            os.tcsetpgrp(terminal.fileno(), os.getpid())
        finally:
            signal.signal(signal.SIGTTOU, previous)
