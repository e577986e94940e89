"""A Python in which aimem finds nothing that only Linux has. It is installed as that Python's `sitecustomize`.

psutil, which has its own code for macOS, still reads /proc. F_FULLFSYNC exists, and each use is noted in the home.
"""

import fcntl
import os
import sys
import time


def install(world):
    """Put that Python, and an `aimem` that runs in it, first on the world's PATH."""
    import site
    import venv
    from pathlib import Path

    venv.create(root := world.root / "mac", symlinks=True)
    (packages,) = root.glob("lib/*/site-packages")
    (packages / "usual.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n")
    (packages / "sitecustomize.py").write_text(Path(__file__).read_text())
    (world.bin / "aimem").write_text(f"#!{root}/bin/python\nfrom aimem.cli import main\nraise SystemExit(main())")
    (world.bin / "aimem").chmod(0o755)


def _hide_proc(event, args):
    if event in ("open", "os.listdir", "os.scandir", "readlink") and str(args[0]).startswith("/proc"):
        frame = sys._getframe()
        while frame and not frame.f_globals.get("__name__", "").startswith("psutil"):
            frame = frame.f_back
        if not frame:
            raise FileNotFoundError(2, "No such file or directory", args[0])


def _readlink(path, readlink=os.readlink, **options):
    sys.audit("readlink", path)
    return readlink(path, **options)


def _fcntl(descriptor, command, *rest, usual=fcntl.fcntl):
    if command != fcntl.F_FULLFSYNC:
        return usual(descriptor, command, *rest)
    with open(os.path.expanduser("~/fully-synced"), "a") as note:
        note.write(".")
    return os.fsync(descriptor)


if __name__ == "sitecustomize":
    sys.addaudithook(_hide_proc)
    os.readlink, fcntl.fcntl, fcntl.F_FULLFSYNC = _readlink, _fcntl, 51
    for module, name in ((os, "posix_fadvise"), (os, "pidfd_open"), (fcntl, "F_SETPIPE_SZ"), (time, "CLOCK_BOOTTIME")):
        vars(module).pop(name, None)
