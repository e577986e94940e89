"""Two projects that are merged may each have had a page at one path. This tells the two apart in the joined history."""

import os
from typing import NamedTuple

from aimem.wiki.git import Git

MERGE_MESSAGE = "Merge a project's wiki"


class Lineage(NamedTuple):
    merges: list[tuple[frozenset[str], dict[str, str]]]  # The commits that came in, and the paths that had to change.

    def name(self, commit: str, path: str) -> str:
        """What the page at that path of that commit is called since."""
        for commits, renamed in self.merges:
            path = renamed.get(path, path) if commit in commits else path
        return path


def read(wiki: Git, tip: str = "HEAD") -> Lineage:
    found = (
        wiki.git("rev-list", "--merges", "--topo-order", "--reverse", f"--grep=^{MERGE_MESSAGE}$", tip).decode().split()
    )
    graph = [line.split() for line in wiki.git("rev-list", "--parents", tip).decode().splitlines()] if found else []
    merges = []
    for merge in found:
        before, other = wiki.tree(merge), wiki.tree(f"{merge}^2")
        added = [
            (path, content)
            for child, *parents in graph
            if parents == [merge]
            for path, content in wiki.tree(child).items()
            if path not in before and other.get(path) != content
        ]
        renamed = {
            old: new
            for new, content in added
            for old in other
            if other[old] == content and new.startswith(f"{os.path.splitext(old)[0]}-")
        }
        merges.append((frozenset(wiki.git("rev-list", f"{merge}^1..{merge}^2").decode().split()), renamed))
    return Lineage(merges)
