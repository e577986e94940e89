"""Git's own list, fetch and push.

They run with the user's git settings and keys, in a private scratch repository that borrows only the real one's
objects. So nothing that a jailed agent wrote in the data folder can configure them, and they hold no wiki's lock.
"""

import base64
import glob
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from aimem.errors import AimemError
from aimem.sanitizer.gate import clean
from aimem.sync import remotes
from aimem.system import files, folders, locks, screen

_REDIRECTING = (
    r"GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|\w*OBJECT_DIRECTOR\w+|NAMESPACE|CONFIG_(?:COUNT|PARAMETERS))"
)
_CONFIG = {
    "gc.auto": "0",  # The scratch repository does not know what the real one still needs.
    "maintenance.auto": "false",
    "core.hooksPath": "/dev/null",
    "core.fsync": "committed",
    "core.fsyncMethod": "fsync",  # On macOS, git would otherwise leave it in the drive's cache.
    "fetch.fsckObjects": "true",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
    "push.gpgSign": "false",
}
_OVERTAKEN = (
    r"stale info|fetch first|cannot lock ref|failed to update ref|incorrect old value"
    r"|already exists|not our ref|unadvertised object"
)


class Overtaken(Exception):
    """Another machine moved a ref first. Look again."""


class ReadOnly(AimemError):
    """The remote lets this user fetch, and not push."""

    def __init__(self, url: str, said: str) -> None:
        self.has_reason = "remote:" in said
        super().__init__(
            f"you may only read {url}.\n{_words_in(said) * self.has_reason}Ask its owner for access to write."
        )


class Remote:
    def __init__(self, url: str) -> None:
        self.url = remotes.shown(url)
        self.is_folder = url.startswith("/")
        self._folder = f"{url}/.git" if self.is_folder and os.path.isdir(f"{url}/.git") else url
        self._config = {**_CONFIG, "remote.aimem.url": self.url}
        if login := re.match(r"https?://([^/]*)@", url):  # In a header, since a URL shows in the list of processes.
            pair = unquote(login[1] if ":" in login[1] else f"{login[1]}:")
            self._config["http.extraHeader"] = f"Authorization: Basic {base64.b64encode(pair.encode()).decode()}"

    def create_if_missing(self) -> None:
        if self.is_folder and not os.path.isfile(self.url) and not folders.names(self.url):
            command = ["init", "--quiet", "--bare", "--initial-branch=main", "--template="]
            self._git("", command, git_dir=folders.make(self.url))

    def refs(self) -> dict[str, str]:
        self._prune_folder()
        return {ref: id_ for id_, ref in map(str.split, self._git("", ["ls-remote", "--refs", "aimem"]).splitlines())}

    def fetch(self, objects: str, wanted: Sequence[str], haves: Sequence[str]) -> None:
        """Bring these commits, which were listed as tips, into an `objects` folder."""
        options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"]
        self._git(objects, ["fetch", *options, "aimem", *wanted], haves)

    def push(self, objects: str, ref: str, new: str, old: str, *, forgets: bool = False) -> None:
        """Move a ref to `new`, only if it is still at `old`. An empty id is a ref that does not exist."""
        command = ["push", "--quiet", f"--force-with-lease={ref}:{old}", "aimem", f"{new}:{ref}"]
        if not self.is_folder:
            self._git(objects, command)
            return
        with self._folder_lock() as lock:
            if forgets:
                files.replace(f"{self._folder}/aimem-prune", b"")
            durably = "-c core.fsync=committed -c core.fsyncMethod=fsync"
            command.append(f"--receive-pack=git -c gc.autoDetach=false {durably} receive-pack")
            self._git(objects, command, lock=lock)
        self._prune_folder()

    @contextmanager
    def _folder_lock(self) -> Iterator[int]:
        """Lock a folder remote. Every aimem does so to write, so a git lock that is found there is a killed one's."""
        with locks.held("aimem", self._folder) as lock:
            clear_git_locks(self._folder)
            yield lock

    def _prune_folder(self) -> None:
        """Prune a folder remote after a forget, since what was forgotten stays in its objects until then."""
        if self.is_folder and os.path.exists(mark := f"{self._folder}/aimem-prune"):
            with self._folder_lock() as lock:
                self._git("", ["gc", "--quiet", "--prune=now"], git_dir=self._folder, lock=lock)
                files.remove(mark)

    def _environment(self, objects: str) -> dict[str, str]:
        environment = {name: value for name, value in os.environ.items() if not re.fullmatch(_REDIRECTING, name)}
        environment |= {"LC_ALL": "C", "GIT_CONFIG_COUNT": str(len(self._config))}
        for at, (key, value) in enumerate(self._config.items()):
            environment |= {f"GIT_CONFIG_KEY_{at}": key, f"GIT_CONFIG_VALUE_{at}": value}
        if objects:
            environment["GIT_OBJECT_DIRECTORY"] = objects
        if "http.extraHeader" in self._config or not screen.can_ask():
            environment["GIT_TERMINAL_PROMPT"] = "0"
        return environment

    def _git(
        self,
        objects: str,
        args: Sequence[str],
        haves: Sequence[str] = (),
        *,
        git_dir: str = "",
        lock: int | None = None,
    ) -> str:
        environment = self._environment(objects)
        with TemporaryDirectory(prefix="aimem-sync-") as scratch:
            for name in ("objects", "refs"):
                os.mkdir(f"{scratch}/{name}")
            known = {f"refs/have{at}": id_ for at, id_ in enumerate(filter(None, haves))}
            for name, text in {"HEAD": "ref: refs/heads/main", **known}.items():
                files.replace(f"{scratch}/{name}", f"{text}\n".encode(), durable=False)
            try:
                done = subprocess.run(
                    ["git", *args], env={**environment, "GIT_DIR": git_dir or scratch}, cwd=scratch, umask=0o077,
                    stdin=subprocess.DEVNULL, capture_output=True, pass_fds=[] if lock is None else [lock], check=False,
                )  # fmt: skip
            except FileNotFoundError:
                raise AimemError("syncing needs git, which is not on PATH.\nInstall git.") from None
        said = done.stderr.decode("utf-8", "replace").strip()
        if done.returncode and re.search(_OVERTAKEN, said) and not re.search(r"rejected\].* declined", said):
            raise Overtaken
        if done.returncode and args[0] == "push" and "error: 403" in said:
            raise ReadOnly(self.url, said)
        if done.returncode:
            raise AimemError(f"cannot sync with {self.url}: {_explained(said, self.url)}")
        return done.stdout.decode("utf-8", "replace")


def clear_git_locks(git_dir: str) -> None:
    root = glob.escape(git_dir)
    for path in [*glob.glob(f"{root}/refs/**/*.lock", recursive=True), *glob.glob(f"{root}/objects/info/*.lock")]:
        files.remove(path)
    for name in ("HEAD.lock", "packed-refs.lock", "packed-refs.new", "gc.pid", "gc.pid.lock"):
        files.remove(f"{git_dir}/{name}")


def _explained(said: str, url: str) -> str:
    """The cause and the remedy. Between them stand the other side's own words, or git's where those say more."""
    cause, remedy = _diagnosis(said, url).split("\n")
    is_told = re.search(r"remote:|remote rejected", said) or remedy.startswith("Nothing is lost")
    return f"{cause}\n{_words_in(said) if is_told else ''}{remedy}"


def _diagnosis(said: str, url: str) -> str:
    if url.startswith("/") and re.search(r"does not appear to be a git repository|invalid gitfile", said):
        if os.path.exists(url):
            return "it is neither empty nor a git repository.\nGive a new or empty folder."
        return "that folder is missing.\nMount its drive, or give the remote again to start it anew."
    if "hidden ref" in said:
        return "that is a team's repository, which takes no ledger.\nAdd --team, or use your own, at /git/~NAME."
    if re.search(r"(?i)denying non-fast-forward|(?:cannot|not allowed to) force.push", said):
        return "it refuses a forced push, which a forget needs.\nAllow those there, then run `aimem sync` again."
    if "[remote rejected]" in said:
        return "it refused the push.\nNothing is lost. Change what it objects to, then run `aimem sync` again."
    if re.search(r"unexpected TLS packet|wrong version number", said):
        return "it does not speak TLS.\nPut it behind a TLS proxy, or on a network that you trust use http://."
    if re.search(r"could not read (?:Username|Password)|Authentication failed|error: 401", said):
        return (
            "the token or login is missing, wrong or revoked.\nGive the remote again, as https://NAME:TOKEN@HOST/PATH."
        )
    if re.search(r"error: 403|repository '.*' not found|Repository not found", said):
        return "there is no such repository, or you may not use it so.\nCheck the address, or ask its owner for access."
    if re.search(r"(?i)resolve host|connect|timed out|unreachable|too slow", said) and "remote:" not in said:
        return (
            "it could not be reached.\nNothing is lost. Check the address and the network, then run `aimem sync` again."
        )
    return "git failed.\nNothing is lost. Mend the cause, then run `aimem sync` again."


def _words_in(said: str) -> str:
    """What git and the other side said, quoted. A forge gives its reason and its remedy in many lines."""
    lines = (re.sub(r"^(?:remote|fatal|error): ?", "", line).rstrip() for line in clean(said).splitlines())
    kept = [line[:300] for line in lines if line and not line.startswith(("To ", "failed to push some", "hint:"))]
    return "".join(f"> {line}\n" for line in (kept if len(kept) <= 40 else [*kept[:30], "…", *kept[-9:]]))
