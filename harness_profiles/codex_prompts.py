"""Who wrote the text that Codex stores as the user's: the user, Codex itself, an editor, or another thread."""

import re

from aimem.events import Draft, Json, digest
from aimem.harness_profiles import drafts, side_files

_PLAN_IN_FILE = r"Read the approved plan at (.+) and implement it\."
_PLAN_INLINE = r"(?s)(?:A previous agent produced the plan below[^\n]*|PLEASE IMPLEMENT THIS PLAN:)\n+(.+)"
_COMMANDS = {
    "/init": r"Generate a file named AGENTS\.md that serves as a contributor guide",
    "/review": r"Review the (?:current )?code changes (?:\(staged|introduced by|against the base).*prioritized",
}
_SENT = ("<heartbeat>", "<hook_prompt", "<codex_internal_context", "<turn_aborted>", "<user_action>", "<skill>")


def decode(key: str, text: str, parent: str, state: Json) -> Draft:
    """Decode a user message. One that comes after the first of its turn was typed while the agent worked."""
    is_queued, was_planned = state.get("asked"), state.pop("planned", False)
    if is_queued is not None:
        state["asked"] = True
    if in_file := re.fullmatch(_PLAN_IN_FILE, text):
        return drafts.approved_plan(key, side_files.read(in_file[1], r"attachments/[^/]+/approved-plan\.md"), parent)
    if inline := re.match(_PLAN_INLINE, text):
        return drafts.approved_plan(key, inline[1], parent)
    if was_planned and text == "Implement the plan.":
        return drafts.approved_plan(key, "", parent)
    if text.startswith("<codex_delegation>"):
        return drafts.report(text, "")._replace(key=key, parent=parent)
    if text.startswith(_SENT):
        return drafts.notice(key, text)._replace(parent=parent)
    text = next((name for name, expansion in _COMMANDS.items() if re.match(expansion, text)), text)
    typed = text.split("## My request for Codex:", 1)[-1].lstrip() if text.lstrip().startswith("# ") else text
    return drafts.request(
        key, typed, parent, script=state.get("script", False), via="queued" if is_queued else "prompt"
    )


def goal(key: str, objective: str, state: Json) -> list[Draft]:
    """Decode a goal, which is stored again whenever its progress changes. One that the agent set is not the user's."""
    if state.get("goal") == (mark := digest(objective, 8)):
        return []
    state["goal"] = mark
    if state.pop("sets_goal", False):
        return [drafts.notice(key, f"The agent set itself a goal: {objective}")]
    return [drafts.aside(key, objective, "script" if state.get("script") else "goal")]
