"""Writing pages, and looking into the wiki's folder."""

from pathlib import Path


def write(aimem, path, body, *flags, status=0):
    return aimem("write-page", "--path", path, "--body", body, *flags, status=status)


def folder(world):
    return Path(world.json("status")["wiki_dir"])


def git(world, *args):
    return world.run("git", *args, cwd=folder(world)).stdout
