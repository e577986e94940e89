"""The tool results of Pi and OMP, with the answers, plans, to-dos and reports that are inside them."""

import re

from aimem.events import Draft, Json
from aimem.harness_profiles import drafts, side_files
from aimem.shapes import mapping, sequence, string

_REFUSED = ("Tool call denied by user", "Ask tool was cancelled by the user", "Blocked by user")
_REPORT = r'(?s)<task-result id="([\w.-]+)"[^>]*>(.*?)</task-result>'


def call(key: str, block: Json) -> Draft:
    """Decode a call. OMP writes its plans, and calls some tools, by writing to an address that is no file."""
    draft = drafts.tool_call(key, string(block.get("id")), string(block.get("name")), block.get("arguments"))
    if draft.action != "edit" or "://" not in "".join(draft.files[:1]):
        return draft
    plan = string(mapping(block.get("arguments")).get("content"))
    if plan and re.fullmatch(r"(?i)local://.*plan\.md", draft.files[0]):
        return draft._replace(action="plan", text=plan, files=(), reading=2)
    return draft._replace(action="", files=())


def result(key: str, message: Json, state: Json) -> list[Draft]:
    id_, tool, details = string(message.get("toolCallId")), message.get("toolName"), mapping(message.get("details"))
    text = drafts.visible_text(message.get("content"))
    if text.startswith("[Superseded by"):  # OMP pruned it, but keeps a copy for display.
        text = string(mapping(details.get("displayContent")).get("text")) or text
    draft = drafts.tool_result(f"{key}:{id_}", id_, text, failed=bool(message.get("isError")))
    if draft.failed and text.startswith(_REFUSED):
        return [drafts.judged(draft, "refused")]
    if tool in ("ask", "question") and not draft.failed:
        answered = map(mapping, sequence(details.get("results")) or [details])
        return [draft, drafts.answers(f"{draft.key}:answer", id_, [_answer(one) for one in answered])]
    if tool == "todo" and "phases" in details:
        return [draft._replace(action="todo", text=todo_list(details), reading=2)]
    if tool in ("task", "hub"):
        waited = "\n".join(string(mapping(job).get("resultText")) for job in sequence(details.get("jobs")))
        return [draft, *reports(waited or text, state)]
    if job := string(mapping(details.get("async")).get("jobId")):
        drafts.remember(state, "background", job[:40], id_)
    return [with_start(draft)]


def with_start(result: Draft, path: str = "") -> Draft:
    """Pi keeps only the end of large output, and names a file that has all of it."""
    named = re.search(r"Full output: (\S+)\]((?:\s+Command .*)?)\s*\Z", result.text[-400:])
    if not (named or path):
        return result
    path, ending = named.groups() if named else (path, "")
    return side_files.with_output(result, path, r"pi-bash-\w+\.log", ending)


def todo_list(details: Json) -> str:
    tasks = (task for phase in sequence(details.get("phases")) for task in sequence(mapping(phase).get("tasks")))
    return "\n".join(map(drafts.todo_line, tasks))


def background_results(key: str, text: str, details: Json, state: Json) -> list[Draft]:
    """What OMP tells of jobs that have ended. It calls a command completed even if that failed."""
    found = reports(text, state)
    jobs = [mapping(job) for job in sequence(details.get("jobs"))]
    outputs = re.split(r"(?m)^── Job .* ──$", text.removesuffix("</system-notice>"))[-len(jobs) :]
    for job, output in zip(jobs, outputs, strict=False):
        if started := state.get("background", {}).get(job.get("jobId")):
            output = output.split("using the result below.\n", 1)[-1]
            failed = bool(re.search(r"Command exited with code [1-9]", output[-300:]))
            found.append(drafts.late_result(f"{key}:{started}", started, output, failed=failed))
    return found


def reports(text: str, state: Json) -> list[Draft]:
    """The subagents' reports in a text. Each has its subagent's name as `node`, for the caller to find its edits."""
    found = ((name, re.split("</?output>", body)[1:2] or [body]) for name, body in re.findall(_REPORT, text))
    return [drafts.report(words.strip(), f"{state['lineage']}:{name}")._replace(node=name) for name, [words] in found]


def _answer(given: Json) -> tuple[str, str]:
    said = [*sequence(given.get("selectedOptions")), *map(given.get, ("customInput", "answer", "note"))]
    return string(given.get("question")), "" if given.get("timedOut") else "\n".join(filter(None, map(string, said)))
