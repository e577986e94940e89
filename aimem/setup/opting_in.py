"""Turning on search by meaning: its packages in aimem's own environment, and a model in the user's settings."""

import os
import shutil
import subprocess
import sys
from importlib import invalidate_caches, metadata
from importlib.util import find_spec

import tomlkit

from aimem.errors import AimemError
from aimem.system import files, screen, settings, settings_files, toml_edit

MODEL = "Xenova/all-MiniLM-L6-v2"
_MODULES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")


def search_by_meaning() -> None:
    """Install what is missing, and set the default model unless the user has set one."""
    is_set = bool(settings.embeddings().model)
    if not all(map(find_spec, _MODULES)):
        _install_extra()
    if not is_set:
        path = os.path.realpath(settings_files.user_file())
        document = toml_edit.parse(path, files.decode(files.read_bytes(path), path, keep_line_ends=True))
        name = next((key for key in document if key.strip().lower() == "embeddings"), "embeddings")
        document.setdefault(name, tomlkit.table())["model"] = MODEL
        files.replace(path, tomlkit.dumps(document).encode())
        screen.remark(f"set the model under [embeddings] in {path}. Remove that to search by words alone again.")


def _install_extra() -> None:
    """Install only into a virtual environment, which pipx, uv and scripts/aimem each make for aimem alone."""
    listed = (one.partition(";") for one in metadata.requires("aimem") or ())
    wanted = [name.strip() for name, _, marker in listed if "meaning" in marker]
    with_pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    with_uv = ["uv", "pip", "install", "--quiet", "--python", sys.executable]
    installer = with_pip if find_spec("pip") else with_uv if shutil.which("uv") else []
    if installer and sys.prefix != sys.base_prefix:
        screen.remark(f"installing {', '.join(wanted)} in {sys.prefix}")
        if not subprocess.run([*installer, *wanted], cwd=sys.prefix, stdout=sys.stderr).returncode:
            invalidate_caches()
            return
    raise AimemError(
        "the packages for search by meaning could not be installed.\n"
        'Install aimem again with them: in a clone, pipx install --force ".[meaning]"'
    )
