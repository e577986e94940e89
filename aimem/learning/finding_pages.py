"""Gotchas, procedures and decisions. A thing that is seen again updates its page."""

import re
from collections.abc import Sequence

from aimem import wording
from aimem.learning import similarity
from aimem.learning.findings import Finding
from aimem.learning.page_batch import PageBatch
from aimem.learning.session_page import cite
from aimem.text import clip, quote
from aimem.wiki.paths import slug

PROCEDURE_SESSIONS = 3
_SIGHTINGS = 10


def gotcha(batch: PageBatch, finding: Finding) -> str:
    """Write a gotcha's page. Its title names the command, since titles are briefed and tool output never is."""
    command, *steps = finding.detail
    ending = f"-{finding.key}.md"
    path = next(
        (path for path in batch.paths_in("gotchas") if path.endswith(ending)), f"gotchas/{slug(command, 40)}{ending}"
    )
    body = f"## Symptom\n`{command}` fails with:\n{quote(finding.text)}\n\n## Fix\n" + "\n".join(
        f"- {step}" for step in steps
    )
    title = f"When `{clip(command, 60)}` fails"
    fields = {"title": title, "abstract": finding.text, "source_files": list(finding.files)}
    _update(batch, path, {**fields, "tier": "procedural"}, body, [finding])
    return path


def procedure(batch: PageBatch, findings: Sequence[Finding]) -> str:
    """Write a procedure's page once the command has worked in enough sessions. Returns its path, or ""."""
    command, key = findings[-1].text, findings[-1].key
    path = f"procedures/{slug(command, 50)}-{key[:4]}.md"
    if len({finding.session for finding in findings}) < PROCEDURE_SESSIONS and not batch.get(path):
        return ""
    body = f"This command has worked in session after session.\n\n    {command}"
    _update(batch, path, {"title": f"Run `{clip(command, 70)}`", "tier": "procedural"}, body, findings)
    return path


def decision(batch: PageBatch, finding: Finding) -> str:
    def subject(text: str) -> frozenset[str]:
        return similarity.terms(re.sub(wording.DECIDING_WORDS, "", text))

    wanted = subject(finding.text)
    alike = (path for path in batch.paths_in("decisions") if similarity.overlap(subject(path[10:-3]), wanted) >= 0.7)
    pages = filter(None, map(batch.get, alike))
    path = next((page.path for page in pages if not similarity.may_conflict(finding.text, page.title)), "")
    path = path or f"decisions/{slug(finding.text, 100) or finding.evidence}.md"
    reason, who = finding.detail
    body = f"Said by {who}:\n{quote(f'{finding.text}, {reason}')}"
    _update(batch, path, {"title": clip(finding.text, 100), "tier": "semantic"}, body, [finding])
    return path


def _update(batch: PageBatch, path: str, fields: dict[str, object], body: str, findings: Sequence[Finding]) -> None:
    """Add sightings to a page's own list of them. The newest gives the page its text."""
    old = batch.get(path)
    head, _, listed = old.body.rpartition("\n\n## Seen\n") if old else ("", "", "")
    seen = {f"- {cite(f'{one.time[:10]} {one.time[11:19]} UTC, {one.harness}', one.evidence)}" for one in findings}
    earlier = set(listed.splitlines()) if head else set()
    newest = max(finding.time for finding in findings)
    if old and earlier and max(earlier) > max(seen):
        fields = {name: value for name, value in old.fields.items() if name != "generated"}
        body = head
    batch.generate(path, fields, f"{body}\n\n## Seen\n" + "\n".join(sorted(seen | earlier)[-_SIGHTINGS:]), newest)
