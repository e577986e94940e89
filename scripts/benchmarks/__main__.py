import argparse
from importlib import import_module
from pathlib import Path

BENCHMARKS = {
    "launch": ("launch, exit and keystroke echo", None),
    "hooks": ("a prompt or tool hook", None),
    "team": ("32 users syncing at once, and a server that is killed meanwhile", None),
    "appends": ("durable single-event appends from 32 writers", None),
    "idle": ("CPU and memory of an idle run and an idle feed", None),
    "wiki": ("a write and a search with 5,000 pages", None),
    "long-session": ("time and memory after a session of 50,000 events", None),
    "continuity": ("what the next agent is told of real sessions", "a folder with sessions/ and labels/"),
    "learning": ("the rules learned from real sessions", "a folder with sessions/ and labels/"),
    "questions": ("search quality on real sessions", "a folder with sessions/ and labels/"),
    "history": ("`why`, and import and search speed, on one real project", "a folder with sessions/ and labels/"),
    "sanitizer": ("missed secrets, false positives and time on hostile text", "a Pi session file"),
    "recall": ("search quality on chat", "LongMemEval-S or LoCoMo, as .json or .json.xz"),
    "scale": ("import and search speed, with every session in one project", "LongMemEval-S, as .json or .json.xz"),
    "tenfold": ("import, search, launch, exit and hooks with ten times that history", "LongMemEval-S"),
    "all": ("launch, hooks, appends, idle and scale", "LongMemEval-S"),
}

parser = argparse.ArgumentParser(
    "scripts/bench", description="Times are ratios to a baseline measured in the same run."
)
names = parser.add_subparsers(dest="name", required=True)
for name, (purpose, data) in BENCHMARKS.items():
    command = names.add_parser(name, help=purpose)
    if data:
        command.add_argument("data", type=Path, help=data)
    if name == "history":
        command.add_argument("project", help="what the names of its archives start with")
        command.add_argument("repository", type=Path, help="a clone of the project")
        command.add_argument("revision", help="the commit whose lines are labelled")
    if name in ("questions", "recall"):
        command.add_argument(
            "--model", type=Path, metavar="FOLDER", help="search by meaning too; see scripts/fetch-model"
        )
args = vars(parser.parse_args())
import_module(f"scripts.benchmarks.{args.pop('name').replace('-', '_')}").main(**args)
