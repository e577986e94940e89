"""A release's stored sample: packing it, and putting it into a world again.

| File | Holds |
|---|---|
| `stored.tar.xz` | Alice's data folder and `remotes.json`, her personal remote, the team's, and her agents' transcripts |
| `about.json` | How to make her checkouts again, each one's project, the team's pages, and what was forgotten |
| `shown.jsonl` | Commands that read the sample, and what each printed |
| `command-lines.json` | One line for each command, sub-command, flag and choice |
| `json-fields.jsonl` | `--json` commands to run in order on the sample, and the fields that each printed |
| `mcp-tools.json`, `mcp-calls.jsonl` | Each tool's arguments; calls to make in order, and the fields of each reply |

The writer's throwaway folder is stored as `/LAB`, and `unpack` puts the reader's in its place.
"""

import io
import json
import os
import re
import tarfile

PLACEHOLDER = "/LAB"
DATA, REMOTES = "home/.local/state/aimem", "home/.config/aimem/remotes.json"
MACHINE = (f"{DATA}/ledger", f"{DATA}/wiki", f"{DATA}/state", REMOTES)
PERSONAL, TEAM = "personal.git", "team.git"
TRANSCRIPTS = ("home/.claude/projects", "home/.codex/sessions")


def make_checkout(world, name, about):
    """With the same first commit every time, and with `born` as the time by which aimem recognises it."""
    (folder := world.root / name).mkdir()
    for path, text in (about.get("committed", {}) | about.get("untracked", {})).items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    script = """
        git init -q -b main --template= && echo "Unnamed repository" >.git/description && git add -- "$@" &&
        GIT_AUTHOR_DATE="1767225600 +0000" GIT_COMMITTER_DATE="1767225600 +0000" \\
        git -c user.name=dev -c user.email=dev@example.com commit -q --allow-empty -m Start"""
    world.run("sh", "-c", script, "sh", *about.get("committed", {}), cwd=folder)
    if "remote" in about:
        world.run("git", "remote", "add", "origin", about["remote"], cwd=folder)
    if "born" in about:
        os.utime(folder / ".git/description", ns=(about["born"], about["born"]))
    return folder


def _moved(text, old, new):
    """Also where Claude Code has made a folder's name of the path."""
    old_name, new_name = (re.sub("[^A-Za-z0-9]", "-", str(root)) for root in (old, new))
    return text.replace(str(old), str(new)).replace(old_name, new_name)


def _is_relocated(name):
    return name.startswith((f"{DATA}/state", REMOTES, *TRANSCRIPTS)) or name.endswith("/FETCH_HEAD")


def unpack(sample, world, *parts):
    """Put these parts of a sample in a world, with their modes and times."""
    with tarfile.open(sample / "stored.tar.xz") as archive:
        for member in [member for member in archive if member.name.startswith(parts)]:
            path = world.root / _moved(member.name, PLACEHOLDER, world.root)
            (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
            if member.isfile():
                data = archive.extractfile(member).read()
                if _is_relocated(member.name):
                    data = _moved(data.decode(), PLACEHOLDER, world.root).encode()
                path.write_bytes(data)
                os.utime(path, (member.mtime, member.mtime))
            path.chmod(member.mode)


def pack(world, sample):
    with tarfile.open(sample / "stored.tar.xz", "w:xz") as archive:
        for part in (*MACHINE, PERSONAL, TEAM, *TRANSCRIPTS):
            for path in sorted([world.root / part, *(world.root / part).rglob("*")]):
                member = tarfile.TarInfo(_moved(str(path.relative_to(world.root)), world.root, PLACEHOLDER))
                data = path.read_bytes() if path.is_file() else b""
                if _is_relocated(member.name):
                    data = _moved(data.decode(), world.root, PLACEHOLDER).encode()
                member.type = tarfile.REGTYPE if path.is_file() else tarfile.DIRTYPE
                member.size, member.mode, member.mtime = (
                    len(data),
                    path.stat().st_mode & 0o777,
                    int(path.stat().st_mtime),
                )
                archive.addfile(member, io.BytesIO(data))


def neutral(value, world):
    """A JSON value with the placeholder for this world's folder."""
    return json.loads(_moved(json.dumps(value), world.root, PLACEHOLDER))


def team_pages(world):
    """The id of each page's text in the team remote."""
    listed = world.run("git", "--git-dir", str(world.root / TEAM), "ls-tree", "-r", "main").stdout
    return {path: blob for blob, path in re.findall(r"(?m)(\w+)\t(.*\.md)$", listed)}
