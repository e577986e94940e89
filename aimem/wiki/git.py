"""Running git on a repository of ours: with no hooks and our own config, since a jailed agent can write the folder."""

import glob
import io
import os
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aimem import clock
from aimem.errors import AimemError
from aimem.sanitizer.gate import clean
from aimem.system import files, folders
from aimem.wiki import paths
from aimem.wiki.author import user

PUSHERS = "refs/aimem/pushers"  # Who pushed each commit; see `aimem.serve.hosting`.
FIRST_MESSAGE = "Start the wiki"
SHARER = "aimem, sharing"  # The committer of what is sent to a team; see `aimem.sync.sharing`.
_DOMAIN = "@aimem.invalid"

_CONFIG = """\
# aimem writes this file again whenever it differs.
[core]
\trepositoryformatversion = 0
\tbare = false
\tfilemode = false
\tlogAllRefUpdates = false
\thooksPath = /dev/null
\tfsync = committed
\tfsyncMethod = fsync
\tquotePath = false
[gc]
\tautoDetach = false
"""
_LEFTOVERS = (
    "logs ORIG_HEAD FETCH_HEAD COMMIT_EDITMSG MERGE_MSG AUTO_MERGE fast_import_crash_* gc.pid objects/*/tmp_* "
    "objects/pack/*.keep objects/pack/.tmp* objects/info/*.lock packed-refs.new"
).split()


class GitFailed(AimemError):
    """Git failed, perhaps because the repository is damaged; see `damage`."""


class Change(NamedTuple):
    rev: str
    time: str
    author: str
    message: str
    paths: list[str]
    person: str  # Who pushed it, if a server says so; else who it claims to be from.


def identities(author: str, committer: str = "aimem") -> dict[str, tuple[str, str]]:
    """A commit's author and committer. The latter's address is random, to know the commit after a rewrite."""
    return {"author": (author, paths.slug(user()) + _DOMAIN), "committer": (committer, os.urandom(8).hex() + _DOMAIN)}


class Git(NamedTuple):
    folder: str
    lock: int  # Git inherits it, so one that outlives a killed aimem still keeps others out.
    bare: bool = False

    @property
    def git_dir(self) -> str:
        return self.folder if self.bare else f"{self.folder}/.git"

    def git(self, *args: str, stdin: bytes = b"", author: str = "aimem", check: bool = True) -> bytes:
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_DIR": self.git_dir,
            "GIT_COMMON_DIR": self.git_dir,
        }
        if not self.bare:
            environment["GIT_WORK_TREE"] = self.folder
        if args[0] in ("commit", "commit-tree", "merge"):
            for role, (name, email) in identities(author).items():
                environment |= {f"GIT_{role.upper()}_NAME": name, f"GIT_{role.upper()}_EMAIL": email}
        try:
            done = subprocess.run(
                ["git", *args], input=stdin, capture_output=True, cwd=self.folder, env=environment,
                pass_fds=[self.lock], umask=0o077, check=False,
            )  # fmt: skip
        except FileNotFoundError:
            raise AimemError("the wiki needs git, which is not on PATH.\nInstall git.") from None
        if check and done.returncode:
            raise GitFailed(
                f"git {args[0]} failed in {self.folder}: {done.stderr.decode('utf-8', 'replace').strip()[-300:]}\n"
                "The pages themselves are intact. Free some space, or run `aimem doctor`."
            )
        return done.stdout

    def head(self) -> str:
        return self.git("rev-parse", "--quiet", "--verify", "HEAD", check=False).decode().strip()

    def tree(self, commit: str) -> dict[str, str]:
        """Each path's mode and id."""
        entries = (entry.partition(b"\t") for entry in self.git("ls-tree", "-r", "-z", commit).split(b"\0") if entry)
        return {os.fsdecode(path): " ".join(head.decode().split()[::2]) for head, _, path in entries}

    def blob(self, entry: str) -> bytes:
        """The content of a tree's entry. Empty for what is no plain file."""
        return self.git("cat-file", "blob", entry[7:]) if entry.startswith("100") else b""

    def blobs(self, entries: Sequence[str]) -> dict[str, bytes]:
        """The contents of those entries that are plain files."""
        plain = [entry for entry in entries if entry.startswith("100")]
        asked = "".join(f"{entry[7:]}\n" for entry in plain).encode()
        stream = io.BytesIO(self.git("cat-file", "--batch", stdin=asked) if plain else b"")
        try:
            return {entry: stream.read(int(stream.readline().split()[2]) + 1)[:-1] for entry in plain}
        except IndexError:
            raise GitFailed(f"the history in {self.folder} lacks a page's text.\nRun `aimem doctor`.") from None

    def stage(self, changed: Iterable[str]) -> None:
        """Put these paths in git's index as the folder has them, or take them out if it does not."""
        listed = b"".join(os.fsencode(path) + b"\0" for path in changed)
        self.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listed)

    def prune(self) -> None:
        """Leave nothing that the history no longer reaches."""
        root = glob.escape(self.folder)
        drafts = glob.glob(f"{root}/**/.*.tmp", recursive=True)
        for path in [*drafts, *(path for name in (*_LEFTOVERS, "index") for path in glob.glob(f"{root}/.git/{name}"))]:
            if os.path.isdir(path):
                shutil.rmtree(path)
            else:
                files.remove(path)
        self.git("read-tree", "HEAD")
        self.git("gc", "--quiet", "--prune=now")
        for folder, _, _ in os.walk(self.folder, topdown=False):  # A folder's name may be what was forgotten.
            files.remove(f"{folder}/.DS_Store")  # The Finder's notes hold the names that it has seen.
            if "/.git" not in folder.removeprefix(self.folder) and not os.listdir(folder):
                os.rmdir(folder)

    def history(self, path: str = "", limit: int = 0, span: str = "HEAD") -> list[Change]:
        """The changes, newest first. Another person's has their name first; one also sent to a team stands once."""
        selection = [*([f"--max-count={2 * limit}"] if limit else []), span, "--", *([path] if path else [])]
        layout = "--format=%x00%cn%x01%H%x01%h%x01%at%x01%an%x01%ae%x01%s"
        log = self.git(
            "log", layout, "--name-only", "--no-renames", "--full-history", "--no-merges", *selection, check=False
        )
        entries = [entry.split("\n") for entry in log.decode("utf-8", "replace").split("\0")[1:]]
        commits = [(head.split("\x01", 6), names) for head, *names in entries]
        made_here = {(*fields[3:6], name) for fields, names in commits if fields[0] != SHARER for name in names}
        changes = []
        pushers = self.pushers()
        me = paths.slug(user())
        for (committer, *fields), names in commits:
            if committer == SHARER and all((*fields[2:5], name) in made_here for name in names if name):
                continue
            id_, rev, seconds, author, email, message = map(clean, fields)
            claimed = email.removesuffix(_DOMAIN) if email.endswith(_DOMAIN) else author
            person = " ".join((pushers.get(id_) or claimed).split())[:80]
            is_plain = person in (author, paths.slug(author)) or (person == me and id_ not in pushers)
            pages = [name for name in names if name and name != paths.MANIFEST]
            time_ = clock.normalise(int(seconds or 0)) or clock.EPOCH
            changes.append(Change(rev, time_, author if is_plain else f"{person} ({author})", message, pages, person))
        return changes[: limit or None]

    def pushers(self) -> dict[str, str]:
        is_loose = os.path.exists(f"{self.git_dir}/{PUSHERS}")
        if not is_loose and PUSHERS not in files.read_text(f"{self.git_dir}/packed-refs"):
            return {}
        lines = self.git("log", "--format=%b", PUSHERS, "--", check=False).decode("utf-8", "replace").splitlines()
        return {line[:40]: clean(line[41:]) for line in lines}


def prepare_git_folder(directory: str, config: str = _CONFIG) -> None:
    if files.read_text(f"{directory}/config") != config:  # Last, so that it also says that the rest is there.
        for part in ("objects", "refs/heads"):
            folders.make(f"{directory}/{part}")
        if not os.path.exists(f"{directory}/HEAD"):
            files.replace(f"{directory}/HEAD", b"ref: refs/heads/main\n")
        files.replace(f"{directory}/config", config.encode())


def text_of(data: bytes) -> str:
    """A stored file's text, to search or compare. History holds whatever was saved, so this never fails."""
    return files.decode(data, errors="replace")
