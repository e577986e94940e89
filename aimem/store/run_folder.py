"""A run's private temporary folder: its plugin, its history file, and the hooks' line to the supervisor.

A hook leaves a question in `asks/` and writes a byte to the `wake` pipe. The supervisor's answer appears beside it.
"""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from aimem.errors import AimemError
from aimem.events import Json, digest
from aimem.store import runs
from aimem.store.runs import Run
from aimem.system import files, folders, jail

ANSWER_SECONDS = 5.0
_LATE = "aimem could not prepare this workstream's history in time. Run `aimem delta {harness}` to read it."


class Ask(NamedTuple):
    name: str
    session: str  # Empty for a session that has no id yet.
    source: str  # Why the session started: startup, resume, clear, fork, compact or plan. Or `prompt`.
    left: str = ""  # The session that the process was in before, if that was another.


def create(run_id: str) -> str:
    problem = ""
    for parent in filter(None, (os.environ.get("TMPDIR"), "/tmp")):
        folder = os.path.join(os.path.abspath(parent), f"aimem-run-{run_id}")
        try:
            os.mkdir(folder, 0o700)
            os.mkdir(f"{folder}/asks", 0o700)
            os.mkfifo(wake_path(folder), 0o600)
            os.close(os.open(history_path(folder), os.O_CREAT | os.O_WRONLY, 0o600))
        except OSError as error:
            problem = f"{parent}: {error.strerror}"
            _remove_tree(folder)
        else:
            return folder
    raise AimemError(f"cannot make a temporary folder in {problem}.\nSet TMPDIR to a folder that you can write.")


def remove(run: Run) -> None:
    """Delete a run's folder, if it has the run's own name: the record may have been tampered with."""
    if os.path.basename(run.folder) == f"aimem-run-{run.id}" and not os.path.islink(run.folder):
        _remove_tree(run.folder)


def _remove_tree(folder: str) -> None:
    if os.path.isdir(folder):
        import shutil

        shutil.rmtree(folder, ignore_errors=True)


def variables(run: Run) -> dict[str, str]:
    """What the harness, and so every command of the agent's, finds in its environment."""
    return {
        "AIMEM_PROJECT_ID": run.project,
        "AIMEM_WORKSTREAM_ID": run.workstream,
        "AIMEM_RUN_ID": run.id,
        "AIMEM_HISTORY": history_path(run.folder),
        "AIMEM_DATA_DIR": run.data_dir,
    } | ({jail.WALLED: "1"} if run.walled else {})


def history_path(folder: str) -> str:
    return f"{folder}/history.md"


def context_path(folder: str) -> str:
    return f"{folder}/context.md"


def news_path(folder: str) -> str:
    """A file that exists while any line runs beside this one. It is empty if there is news, and else has `marks_of`."""
    return f"{folder}/news"


def marks_of(paths: Iterable[str]) -> str:
    """A line for each file, by which `commands.hook` sees that it has changed. A missing one has the time 0."""
    return "".join(f"{os.stat(path).st_mtime_ns if os.path.exists(path) else 0} {path}\n" for path in paths)


def wake_path(folder: str) -> str:
    return f"{folder}/wake"


def save(run: Run, memo: Json | None) -> None:
    files.write_json(f"{run.folder}/run.json", {**run._asdict(), "memo": memo or {}}, durable=False)


def load(folder: str) -> Run | None:
    return runs.checked(files.read_json(f"{folder}/run.json"))


def memo(folder: str) -> Json:
    """What the profile's plan left for its probe."""
    return dict(files.read_json(f"{folder}/run.json").get("memo", {}))


def hooked(folder: str) -> Json:
    """What the last session-start hook reported. Empty until one has run."""
    return files.read_json(f"{folder}/hooked.json")


def note_hooked(folder: str, session: str, pid: object, left: str) -> None:
    files.write_json(f"{folder}/hooked.json", {"session": session, "pid": pid, "left": left}, durable=False)


def ask(run: Run, session: str, source: str, left: str = "") -> str:
    """Ask the supervisor what to tell a session. If it is late, one line stands in and the delta stays pending."""
    name = f"{run.folder}/asks/{time.time_ns()}"
    files.write_json(f"{name}.ask", {"session": session, "source": source, "left": left}, durable=False)
    with suppress(OSError):  # A supervisor that is not listening yet looks for questions when it starts.
        descriptor = os.open(wake_path(run.folder), os.O_WRONLY | os.O_NONBLOCK)
        os.write(descriptor, b".")
        os.close(descriptor)
    if not _wait(lambda: os.path.exists(f"{name}.answer")):
        return late(run, source)
    return files.read_text(f"{name}.answer")


def late(run: Run, source: str) -> str:
    """What stands in for an answer. News simply waits for the next prompt."""
    return "" if source == "prompt" else _LATE.format(harness=run.harness)


def further_part(folder: str, session: str, part: int) -> str:
    """For a hook that runs beside the one that asks: its part of the answer, often empty, and given once."""

    def taken() -> list[str]:
        ending = f".{digest(session, 8)}.{part}"
        names = [f"{folder}/asks/{name}" for name in folders.names(f"{folder}/asks") if name.endswith(ending)]
        return [name for name in names if time.time() - files.modified(name) < 2 * ANSWER_SECONDS][-1:]

    for path in taken() if _wait(taken) else ():
        text = files.read_text(path)
        files.remove(path)
        return text
    return ""


def _wait(is_ready: Callable[[], object]) -> bool:
    deadline = time.monotonic() + ANSWER_SECONDS
    while not is_ready():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


def unanswered(folder: str) -> list[Ask]:
    names = folders.names(f"{folder}/asks")
    stems = [name.removesuffix(".ask") for name in names if name.endswith(".ask")]
    questions = {stem: files.read_json(f"{folder}/asks/{stem}.ask") for stem in stems if f"{stem}.answer" not in names}
    return [Ask(stem, *(str(asked.get(name, "")) for name in Ask._fields[1:])) for stem, asked in questions.items()]


def write(path: str, text: str) -> None:
    """Write a file in a run's folder, unless that is gone: a late write must not bring it back."""
    if os.path.isdir(os.path.dirname(path)):
        files.replace(path, text.encode("utf-8", "surrogateescape"), durable=False)


def answer(folder: str, question: Ask, parts: Sequence[str], hooks: int) -> None:
    """Answer the hook that asked, and each of the others that waits beside it."""
    first, *further = [*parts, *[""] * (hooks - len(parts))]
    for part, text in enumerate(further, 2):
        write(f"{folder}/asks/{question.name}.{digest(question.session, 8)}.{part}", text)
    write(f"{folder}/asks/{question.name}.answer", first)
