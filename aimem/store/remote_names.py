"""One name for a repository, however its remote is spelled.

It reads git's and ssh's settings itself. Starting either would double a launch, and ssh does not go by $HOME.
"""

import os
import re
from collections.abc import Iterator

from aimem.system import folders
from aimem.system.files import read_text

# Settings that lead away from one of these name a mirror or an account, and no other repository.
_FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "dev.azure.com")
_OTHER_DOORS = (
    (r"^(?:www|ssh|altssh)\.(github\.com|gitlab\.com|bitbucket\.org)/", r"\1/"),
    (r"^(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3/", "dev.azure.com/"),
    (r"^([\w-]+)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
    (r"^(dev\.azure\.com/.*)/_git/", r"\1/"),
)
_INCLUDE_DEPTH = 5


def is_folder(url: str) -> bool:
    return url.startswith("file://") or ":" not in url.partition("/")[0]


def name_of(url: str, repository: str = "") -> str:
    """`host/path`, or "" for a remote that is a local folder. `repository` is the git folder that has the remote."""
    spelled = "" if is_folder(url) else _plain(*_parts(url))
    if not url or spelled.partition("/")[0] in _FORGES:
        return spelled
    if is_folder(url := _expanded(url, repository)):
        return spelled
    host, path = _parts(url)
    is_ssh = "://" not in url or "ssh" in url.partition("://")[0]
    return _plain(_ssh_host(host) if is_ssh and host.lower() not in _FORGES else host, path)


def _parts(url: str) -> tuple[str, str]:
    """The host and the path, with no scheme, user, password or port."""
    scheme, found, rest = url.partition("://")
    if not found:
        host, _, path = scheme.rpartition("@")[2].partition(":")
        return host, path
    host, _, path = re.split("[?#]", rest.rpartition("@")[2])[0].partition("/")
    return host.partition(":")[0], path


def _plain(host: str, path: str) -> str:
    name = f"{host}/{path.strip('/').removesuffix('.git')}".lower()
    for door, main in _OTHER_DOORS if host.lower() not in _FORGES[:-1] else ():
        name = re.sub(door, main, name)
    return name


def _expanded(url: str, repository: str) -> str:
    """The address after git's `url.BASE.insteadOf`. The longest match counts."""
    home = (f"{folders.xdg('XDG_CONFIG_HOME', '.config')}/git/config", f"{folders.home()}/.gitconfig")
    paths = ["/etc/gitconfig", *home, *([f"{repository}/config"] if repository else [])]
    rules = [(start, base) for path in paths for start, base in _rewrites(path) if url.startswith(start)]
    start, base = max(rules, key=lambda rule: len(rule[0]), default=("", ""))
    return base + url[len(start) :]


def _rewrites(path: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each start of an address that a git settings file replaces, with what replaces it."""
    text = read_text(path)
    if depth > _INCLUDE_DEPTH or not ("insteadof" in text.lower() or "[include" in text.lower()):
        return
    for section, name, body in re.findall(r'(?ms)^\s*\[(\w+)(?:\s+"([^\n]*?)")?\s*\](.*?)(?=^\s*\[|\Z)', text):
        for key, quoted, bare in re.findall(r'(?m)^\s*(\w+)\s*=[ \t]*(?:"([^"\n]+)"|([^#;\n]*[^#;\s]))', body):
            if (section.lower(), key.lower()) == ("url", "insteadof"):
                yield quoted or bare, name
            elif section.lower() in ("include", "includeif") and key.lower() == "path":
                yield from _rewrites(os.path.join(os.path.dirname(path), os.path.expanduser(quoted or bare)), depth + 1)


def _ssh_host(host: str) -> str:
    """The host that ssh knows by this name. A tunnel or a bare address says less than the name, which then stays."""
    named = next(_host_names(f"{folders.home()}/.ssh/config", host.lower()), "%h").replace("%h", host)
    return named if "." in named and not re.fullmatch(r"[\d.]+", named) else host


def _host_names(path: str, host: str, depth: int = 0) -> Iterator[str]:
    """Each `HostName` that an ssh settings file gives the host. The first counts."""
    applies = True
    for key, value in re.findall(r"(?m)^\s*(\w+)[ \t=]+([^#\n]*[^#\s])", read_text(path)):
        import glob
        from fnmatch import fnmatchcase

        key, words = key.lower(), value.replace('"', "").split()
        if key == "host":
            fitting = [word for word in words if fnmatchcase(host, word.lower().removeprefix("!"))]
            applies = bool(fitting) and not any(word.startswith("!") for word in fitting)
        elif key == "match":
            applies = False
        elif key == "hostname" and applies:
            yield from words[:1]
        elif key == "include" and applies and depth < _INCLUDE_DEPTH:
            patterns = (os.path.join(glob.escape(folders.home()), ".ssh", os.path.expanduser(word)) for word in words)
            for included in [found for pattern in patterns for found in sorted(glob.glob(pattern))]:
                yield from _host_names(included, host, depth + 1)
