"""LongMemEval-S and LoCoMo, written as Claude Code sessions. No label reaches the ranker."""

import json
import lzma
import re
from datetime import UTC, datetime

from scripts.benchmarks.timing import wall
from tests.lab import stores


def haystacks(path):
    """Each is its sessions by label, and its questions with the labels of their evidence."""
    items = json.loads(lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes())
    return [_locomo(item) if "conversation" in item else _longmemeval(item) for item in items]


def _longmemeval(item):
    columns = zip(item["haystack_session_ids"], item["haystack_dates"], item["haystack_sessions"], strict=True)
    sessions = {
        label: (datetime.strptime(date, "%Y/%m/%d (%a) %H:%M"), [(turn["role"], turn["content"]) for turn in turns])
        for label, date, turns in columns
    }
    return sessions, [(item["question"], set(item["answer_session_ids"]))]


def _locomo(item):
    talk, sessions = item["conversation"], {}
    for key in filter(re.compile(r"session_\d+").fullmatch, talk):
        turns = [("user", f"{t['speaker']}: {t['text']} {t.get('blip_caption', '')}".strip()) for t in talk[key]]
        sessions[key[8:]] = (datetime.strptime(talk[f"{key}_date_time"], "%I:%M %p on %d %B, %Y"), turns)
    questions = [
        (qa["question"], set(re.findall(r"D:?(\d+):\d+", " ".join(qa["evidence"]))) & sessions.keys())
        for qa in item["qa"]
        if qa["category"] < 5  # The fifth has no answer in the conversation.
    ]
    return sessions, [question for question in questions if question[1]]


def write(world, sessions):
    """Gives each new session id's label."""
    labels = {}
    for label, (date, turns) in sessions.items():
        session = stores.Claude(world.home, world.project, start=date.replace(tzinfo=UTC))
        for role, text in turns:
            session.user(text) if role == "user" else session.say(text)
        labels[session.id] = label
    return labels


def use_model(world, folder):
    if folder:
        (settings := world.home / ".config/aimem/config.toml").parent.mkdir(parents=True, exist_ok=True)
        settings.write_text(f"[embeddings]\nmodel = {json.dumps(str(folder.resolve()))}\n")
        wall(world, "aimem", "reindex", "--meaning")
