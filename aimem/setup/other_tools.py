"""The other memory tools that aimem can import from, and where each keeps its files."""

import os

from aimem.system import folders

TOOLS = ("ai-memory", "claude-mem", "claude-memory", "memory")


def usual_path(tool: str) -> str:
    """Where the tool keeps everything. Empty for one that keeps a folder for each project."""
    if tool == "ai-memory":
        return os.environ.get("AI_MEMORY_DATA_DIR") or f"{folders.data_home()}/ai-memory"
    return f"{folders.home()}/.claude-mem/claude-mem.db" if tool == "claude-mem" else ""
