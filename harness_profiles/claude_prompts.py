"""Who wrote the text that Claude Code stores in the user's role: the user, the harness, or another agent."""

import re

from aimem.events import Draft, Json, digest
from aimem.harness_profiles import drafts
from aimem.harness_profiles.claude import SCRIPT_ENTRY_POINTS
from aimem.harness_profiles.claude_tools import without_reminders
from aimem.shapes import mapping, string

_NOT_TYPED = ("<local-command-", "<system-reminder>", "Caveat: The messages below")
_WRAPPERS = r"(?s)\A(?:\s*<(system[-_](?:reminder|instructions?)|ide_\w+)>.*?</\1>)+\s*"
_SENT = (
    r"\s*(?:[^\n<]{0,80} sent a message[^\n<]{0,80}\n)?<(?:(?:task|agent|bash)-notification|user-prompt-submit-hook"
    r'|tick>|(?:teammate|cross-session|agent)-message|channel source)|\{"task_id".*\}\s*\Z|Stop hook feedback:\n'
    r"|Tool loaded\.\Z"
)
_PLAN = "Implement the following plan:\n"


def typed_text(content: object) -> str:
    """A record's text, without the blocks that the harness or an editor put around it."""
    blocks = content if isinstance(content, list) else [content]
    texts = [without_reminders(re.sub(_WRAPPERS, "", drafts.visible_text(block))) for block in blocks]
    return "\n".join(text for text in texts if text and not text.startswith(_NOT_TYPED))


def decode(key: str, record: Json, text: str, state: Json, *, beside_result: bool) -> list[Draft]:
    """Decode the text of a `user` record. Beside a result, it is what the user typed on allowing the call."""
    if record.get("isCompactSummary"):
        return [drafts.summary(key, _summary(text))]
    is_typed = record.get("promptSource") == "typed"
    if re.match(_SENT, text) and (not is_typed or text.endswith(">")):  # The user may paste one, and ask about it.
        return sent(key, text, state)
    if text.startswith(_PLAN) and not is_typed:
        state.update(turn=key[:36], busy=True)
        return _carried_plan(key, text, string(record.get("parentUuid")))
    if record.get("isMeta") or not is_human(record) or not text:
        return []
    if text.startswith("[Request interrupted by user"):
        return [drafts.interrupt(key)]
    if text.startswith("<bash-input>"):
        state["shell"] = key
        return drafts.user_command(key, _element("bash-input", text), "", failed=False)[:1]
    if text.startswith(("<bash-stdout>", "<bash-stderr>")):
        output = "\n".join(filter(None, (_element("bash-stdout", text), _element("bash-stderr", text))))
        return [drafts.tool_result(key, state.pop("shell", ""), output, failed=False)]
    if text.startswith(("<command-name>", "<command-message>")):
        name, words = _element("command-name", text), _element("command-args", text).strip()
        if name in ("/goal", "/plan") and words not in ("", "clear", "open"):
            asked = [one._replace(reading=2) for one in _prompt(key, record, words, state)]
            return [one._replace(via="goal") if (name, one.via) == ("/goal", "prompt") else one for one in asked]
        if text.startswith("<command-name>"):  # A built-in command. The user's own start with <command-message>.
            return []
        text = f"{name} {words}".strip()
    found = _prompt(key, record, text, state)
    return [one._replace(via="answer") if beside_result and one.via == "prompt" else one for one in found]


def is_human(record: Json) -> bool:
    return bool(mapping(record.get("origin")).get("kind", "human") == "human")


def sent(key: str, text: str, state: Json) -> list[Draft]:
    """Decode what the harness or another agent sent. It shows when it is queued, and again when it is taken."""
    if messages := re.findall(r"(?s)<((?:teammate|cross-session|agent)-message)\b([^>]*)>\s*(.*?)\s*</\1>", text):
        said = [(sender, words) for _, sender, words in messages if not words.startswith('{"type"')]
        return [drafts.report(words, f"{state.get('turn')}:{sender}") for sender, words in said] or [
            drafts.notice(key, text)
        ]
    task = _element("task-id", text) or _element("agent-id", text) or _element("shell-id", text)
    summary = _element("summary", text)
    if "<result>" in text:
        return [
            drafts.report(
                f"{summary}:\n{text.partition('<result>')[2].rpartition('</result>')[0]}",
                task or str(state.get("turn")),
            )
        ]
    if summary.startswith("Background command"):
        call = state.get("background", {}).get(task) or _element("tool-use-id", text)
        ended = drafts.late_result(f"{task}:ended", call, summary, failed=_element("status", text) == "failed")
        return [ended if _element("status", text) in ("completed", "failed") else drafts.judged(ended, "pending")]
    if "-notification>" in text:
        return [drafts.notice(f"{task}:{digest(summary)}", summary)] if summary else []
    return [drafts.notice(key, text)]


def subagent_in(text: str) -> str:
    """The id of the task whose end a notification tells of."""
    return (_element("task-id", text) or _element("agent-id", text)) if re.match(_SENT, text) else ""


def queue(record: Json, state: Json) -> list[Draft]:
    if record.get("operation") == "enqueue":
        text = typed_text(record.get("content"))
        if re.match(_SENT, text):
            return sent("", text, state)
        is_said = text and state.get("busy") and not text.startswith(("/", "!"))
        return [_mid_turn(text, "queued", state)] if is_said else []
    if record.get("operation") != "popAll":
        return []
    # The user pulled the queue back into the editor, so the model never saw what was still in it.
    queued = state.get("queued", [])
    absorbed = state.get("absorbed", [])
    keys = [f"{state.get('turn')}:{m}:{n}" for m in set(queued) for n in range(absorbed.count(m), queued.count(m))]
    state["absorbed"] = queued
    return [drafts.retraction(f"{key}:withdrawn", key) for key in sorted(keys)]


def absorbed(key: str, attachment: Json, state: Json) -> list[Draft]:
    """Decode a queued message that was handed to the model in the middle of a turn."""
    text = typed_text(attachment.get("prompt"))
    if re.match(_SENT, text):
        return sent(key, text, state)
    if not is_human(attachment) or attachment.get("commandMode", "prompt") != "prompt":
        return []
    if key and digest(key, 8) in state.get("attached", []):  # A second compaction appends old rows again.
        return []
    state["attached"] = [*state.get("attached", [])[-30:], digest(key, 8)]
    return [_mid_turn(text, "absorbed", state)] if text else []


def _prompt(key: str, record: Json, text: str, state: Json) -> list[Draft]:
    """Decode a prompt, unless it was stored already when it was queued."""
    script, found = _is_scripted(record), []
    if "queued" in state:
        mark = _mark(text)
        if state["queued"].count(mark) > (count := state.get("absorbed", []).count(mark)):
            if script == state.get("script", False):
                state["absorbed"] = [*state.get("absorbed", []), mark]
                return []
            # It resumed a turn that was killed, so the queue gave it to that turn's author.
            queued = f"{state.get('turn')}:{mark}:{count}"
            found.append(drafts.retraction(f"{queued}:withdrawn", queued))
    for name in ("queued", "absorbed"):
        state.pop(name, None)
    state.update(turn=key[:36], busy=True, script=script)
    return [*found, drafts.request(key, text, string(record.get("parentUuid")), script=script)]


def _is_scripted(record: Json) -> bool:
    """Did a script give this prompt? An editor uses the SDK too, so the entry point decides, if it is given."""
    source, entry = record.get("promptSource"), record.get("entrypoint") or "cli"
    if source == "typed" or mapping(record.get("origin")).get("kind") == "human":
        return False
    return entry in SCRIPT_ENTRY_POINTS or (source == "sdk" and entry == "cli")


def _mid_turn(text: str, sighting: str, state: Json) -> Draft:
    """Decode a prompt typed during a tool call. It may show when queued and when absorbed, under one key."""
    mark = _mark(text)
    earlier = state.get(sighting, [])
    state[sighting] = [*earlier[-50:], mark]
    key = f"{state.get('turn')}:{mark}:{earlier.count(mark)}"
    return drafts.request(key, text, script=state.get("script", False), via="queued")._replace(call=key)


def _mark(text: str) -> str:
    """What a queued message is known by. The queue's own record lacks its images."""
    return digest(text.replace("\n[image]", ""), 8)


def _carried_plan(key: str, text: str, parent: str) -> list[Draft]:
    """The plan that opens a session whose context was cleared for it, and what the user typed on approving it."""
    text, _, feedback = text.removeprefix(_PLAN).partition("\n\nUser feedback on this plan: ")
    plan, feedback = (part.partition("\n\nIf you need specific details from before")[0] for part in (text, feedback))
    return [drafts.approved_plan(key, plan, parent), drafts.aside(key and f"{key}:feedback", feedback, "answer")]


def _summary(text: str) -> str:
    """What the agent wrote at a compaction, without Claude Code's own words before and after."""
    text = re.sub(r"\AThis session is being continued from a previous conversation.*\n+", "", text)
    text = re.sub(_WRAPPERS, "", text)
    return re.split(r"\n(?:If you need specific details from before|Please continue the conversation from)", text)[0]


def _element(name: str, text: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0]
