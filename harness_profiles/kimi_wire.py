"""Decoding the log of a Kimi Code agent. Most things are in it twice: the records of its context are read."""

import re
from collections.abc import Sequence
from html import unescape

from aimem import clock
from aimem.events import Draft, Json, Proof, digest
from aimem.harness_profiles import drafts, jsonl, side_files
from aimem.harness_profiles.base import Usage
from aimem.shapes import mapping, sequence, string, total
from aimem.system.files import parse_object

_CAPTION = r"<system>Image compressed to fit model limits:[^<]*</system>\n?"
_CANNED = ("Resume the active goal.", "Report the current tower status: call", "Tear down the tower: call")
_UNDOABLE = 40  # How many prompts back an undo is followed exactly.
_REFUSAL = r'(?s)(?:Tool "[^"]*" was not run because the user rejected|User rejected the plan|Plan rejected by user)'
_REASON = r"(?s)(?:request\. Reason: |plan\. Feedback:\s+)(.*?)(?: Try a different approach.*)?\Z"


def decode(agents: str, record: Json, state: Json) -> Sequence[Draft | Proof]:
    """Decode one record. `agents` is the folder that has the logs of this session's subagents."""
    time = clock.normalise(record.get("time"))
    return [one._replace(time=time) if isinstance(one, Draft) else one for one in _items(agents, record, state)]


def _items(agents: str, record: Json, state: Json) -> Sequence[Draft | Proof]:
    kind = string(record.get("type"))
    key = f"{kind}:{record.get('time')}:{state.get('prompts', [''])[-1:]}"  # The same in a fork, which copies the log.
    match kind:
        case "context.append_message":
            return _message(key, mapping(record.get("message")), state)
        case "context.append_loop_event":
            return _step(mapping(record.get("event")), state)
        case "context.apply_compaction":
            summary = record.get("summary")
            return [drafts.summary(key, drafts.visible_text(mapping(summary).get("content", summary)))]
        case "context.undo" if (prompts := state.get("prompts")) and (count := total(record.get("count"))):
            state["prompts"] = prompts[:-count]
            return [drafts.rewind(key, prompts[-count:][0])]
        case "turn.ended" if record.get("reason") == "cancelled":
            return [drafts.interrupt(key)]
        case "turn.ended" if error := mapping(record.get("error")):
            return [drafts.api_error(key, string(error.get("message")), quota="quota" in string(error.get("code")))]
        case "task.terminated" if (task := mapping(record.get("info"))).get("kind") == "process" and task.get(
            "detached"
        ):
            began = state.get("calls", {}).get(digest(string(task.get("parentToolCallId")), 8))
            failed = task.get("status") != "completed"
            return [drafts.late_result(key, began, string(record.get("outputTail")), failed=failed)] if began else []
        case "subagent.completed" if re.fullmatch(r"[\w-]+", name := string(record.get("subagentId"))):
            steps = (mapping(one.get("event")) for one in jsonl.every(f"{agents}/{name}/wire.jsonl"))
            edits = drafts.subagents_edits((draft for step in steps for draft in _step(step, {})), {})
            return [*edits, drafts.report(string(record.get("resultSummary")), key)]
    return [] if kind else [drafts.loss("a record with no type")]


def _message(key: str, message: Json, state: Json) -> Sequence[Draft | Proof]:
    """A whole message. Its origin says who wrote it."""
    origin, content = mapping(message.get("origin")), sequence(message.get("content"))
    text = drafts.visible_text(content[len(sequence(origin.get("skillActivations"))) :])
    text = re.sub(_CAPTION, "", text).strip()
    key, kind = string(message.get("id")) or f"{key}:{digest(text, 8)}", origin.get("kind", "user")
    if message.get("role") != "user":
        return _migrated(key, message, text) if kind == "user" else []
    if origin.get("trigger") == "user-slash":
        name = origin.get("skillName") or f"{origin.get('pluginId')}:{origin.get('commandName')}"
        kind, text = "user", f"/{name} {string(origin.get('skillArgs') or origin.get('commandArgs'))}".strip()
    match kind:
        case "user" if text.startswith(_CANNED):
            return [drafts.notice(key, text)]
        case "user" if origin.get("inTurn"):
            return [drafts.aside(key, text, "queued")]
        case "user":
            state["prompts"] = [*state.get("prompts", [])[-_UNDOABLE:], digest(key, 8)]
            return [drafts.request(key, text, digest(key, 8))]
        case "hook_result":
            return drafts.proofs(text)
        case "shell_command":
            said = unescape(re.sub(r"</?bash-(?:input|stdout|stderr)>", "", text)).strip()
            if origin.get("phase") == "input":
                state["command"] = digest(key)
            call, result = drafts.user_command(
                state.get("command", key), said, said, failed=bool(origin.get("isError"))
            )
            return [call if origin.get("phase") == "input" else result]
        case "cron_job" | "system_trigger":
            return [drafts.notice(key, text)]
    return []


def _migrated(key: str, message: Json, text: str) -> list[Draft]:
    """An agent's or a tool's message that was written whole, as in a session taken over from the earlier kimi-cli."""
    if message.get("role") == "tool":
        return [drafts.tool_result(key, string(message.get("toolCallId")), text, failed=bool(message.get("isError")))]
    found = [drafts.reply(key, text)]
    for call in map(mapping, sequence(message.get("toolCalls"))):
        id_, function = string(call.get("id")), mapping(call.get("function")) or call
        found.append(drafts.tool_call(f"{key}:{id_}", id_, string(function.get("name")), function.get("arguments")))
    return found


def _step(event: Json, state: Json) -> list[Draft]:
    """A part of the agent's work. Its models use a call's id again, so a call is known by the event's own."""
    key = string(event.get("uuid"))
    match event.get("type"):
        case "content.part" if text := drafts.visible_text(event.get("part")):
            return [drafts.reply(key, text)]
        case "tool.call":
            name, shown = string(event.get("name")), mapping(event.get("display"))
            draft = drafts.tool_call(key, key, name, event.get("args"))
            if name == "Bash":
                drafts.remember(state, "calls", digest(string(event.get("toolCallId")), 8), key)
            if name in ("Agent", "AskUserQuestion", "ExitPlanMode"):
                drafts.remember(state, "tools", digest(key, 8), name)
            if name == "ExitPlanMode":
                return [draft._replace(action="plan", text=string(shown.get("plan")))]
            is_plan_file = "/agents/main/plans/" in "".join(draft.files)
            only_reads_list = draft.action == "todo" and "todos" not in mapping(event.get("args"))
            return [draft._replace(action="") if is_plan_file or only_reads_list else draft]
        case "tool.result":
            call = string(event.get("parentUuid"))
            return _result(call, state.get("tools", {}).get(digest(call, 8), ""), mapping(event.get("result")))
    return []


def _result(call: str, tool: str, result: Json) -> list[Draft]:
    key, text = f"{call}:result", drafts.visible_text(result.get("output"))
    draft = drafts.tool_result(key, call, text, failed=bool(result.get("isError")))
    if (draft.failed or tool == "ExitPlanMode") and re.match(_REFUSAL, text):
        reasons = [drafts.aside(f"{key}:reason", said, "refusal", call) for said in re.findall(_REASON, text)]
        return [drafts.judged(draft, "refused"), *reasons]
    if text.startswith("Tool output exceeded") and (saved := re.search(r"(?m)^output_path: (.+)", text)):
        return [
            side_files.with_output(draft, saved[1], r"agents/[\w-]+/(?:tasks/[\w-]+/output\.log|tool-results/[^/]+)")
        ]
    if draft.failed:
        return [draft]
    if re.match(r"task_id: \S+\n(?:.*\n){0,3}status: running\n", text):
        return [drafts.judged(draft._replace(text="It goes on in the background."), "pending")]
    if tool == "ExitPlanMode":
        return (
            [drafts.judged(draft._replace(text=text.partition("\n")[0]), "approved")]
            if "Exited" in text[:9]
            else [draft]
        )
    if tool == "AskUserQuestion":
        given = mapping(mapping(parse_object(text)).get("answers"))
        return [draft, drafts.answers(f"{key}:answer", call, [(asked, string(given[asked])) for asked in given])]
    return [
        draft._replace(text=text.partition("\n\n[summary]")[0]) if tool == "Agent" else draft
    ]  # That is its report.


def usage(path: str) -> Usage:
    """The context at the last reply. Its four counts do not overlap. Kimi Code records no cost."""
    compactions = (r for r in jsonl.newest_first(path, b'"context.apply_compaction"') if "summary" in r)
    compacted = clock.moment(next(compactions, {}).get("time")) or 0
    for record in jsonl.newest_first(path, b'"usage.record"'):
        if record.get("type") == "usage.record" and record.get("usageScope") == "turn":
            answered = clock.moment(record.get("time"))
            tokens = None if compacted > (answered or 0) else total(*mapping(record.get("usage")).values())
            return Usage(string(record.get("model")) or None, tokens, answered_at=answered)
    return Usage()
