"""Checking a tool's arguments at run time, as leniently as models need: null is absent, and "5" is 5."""

from aimem.errors import UsageError
from aimem.events import Json
from aimem.mcp_catalog import Tool
from aimem.system.settings_files import as_bool

_ALIASES = {"q": "query", "search": "query", "n": "limit", "top_k": "limit", "id": "ids"}


def check(tool: Tool, given: object) -> Json:
    if not isinstance(given, dict | None):
        raise UsageError("the arguments must be a JSON object.")
    schema, checked = tool.schema(), {}
    for name, value in (given or {}).items():
        name = str(name if name in tool.arguments else _ALIASES.get(name, name))
        kind = "string" if name == "workspace" else schema["properties"].get(name, {}).get("type")
        if kind and value is not None:
            try:
                checked[name] = _convert(kind, value)
            except (ValueError, OverflowError):
                wanted = "integer, 0 or more" if kind == "integer" else kind
                raise UsageError(f"{name} must be of type {wanted}.") from None
    if missing := [name for name in schema.get("required", []) if name not in checked]:
        raise UsageError(f"{tool.name} needs {' and '.join(missing)}.")
    return checked


def _convert(kind: str, value: object) -> object:
    if kind == "array":
        return [_convert("string", item) for item in (value if isinstance(value, list) else [value])]
    if not isinstance(value, str | int | float):
        raise ValueError
    if kind == "integer":
        if not 0 <= int(value) < 1 << 40:
            raise ValueError
        return int(value)
    return as_bool(value) if kind == "boolean" else str(value)
