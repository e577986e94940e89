"""aimem's own records, to and from JSON. They are named tuples.

`structure` and `unstructure` go through cattrs, which checks nested records too. It takes five times as long to import
as Python takes to start, so hooks, launches and searches use `from_json` and `to_json`, for flat records.
"""

from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, get_origin

from aimem.events import Json

if TYPE_CHECKING:
    from cattrs import Converter

Record = TypeVar("Record", bound=tuple[Any, ...])


def from_json(kind: type[Record], stored: Json) -> Record | None:
    """The record, without any field that is unknown or of the wrong type. None if it lacks one that it needs.

    A kind with a `type` field takes only what is stored under that type.
    """
    types, defaults = _json_types(kind), kind._field_defaults  # type: ignore[attr-defined]
    if "type" in defaults and stored.get("type") != defaults["type"]:
        return None
    fields = {name: value for name, value in stored.items() if type(value) is types.get(name)}
    try:
        return kind(**{name: tuple(map(str, v)) if type(v) is list else v for name, v in fields.items()})
    except TypeError:
        return None


def to_json(record: Any) -> Json:
    """Its `type`, and the fields that differ from their defaults."""
    fields = {name: value for name, value in record._asdict().items() if value != record._field_defaults.get(name)}
    return {"type": record.type, **fields}


@cache
def _json_types(kind: type) -> dict[str, type]:
    origins: Json = {name: get_origin(hint) or hint for name, hint in kind.__annotations__.items()}
    return {name: list if origin is tuple else origin for name, origin in origins.items()}


def structure(kind: type[Record], stored: object) -> Record | None:
    """The record, with those inside it. None if any of them is malformed."""
    from cattrs import BaseValidationError

    try:
        return _converter().structure(stored, kind)
    except (BaseValidationError, TypeError):
        return None


def unstructure(record: object) -> Any:
    """A record, or a list of them, as plain JSON."""
    return _converter().unstructure(record)


@cache
def _converter() -> "Converter":
    from cattrs import cols
    from cattrs.preconf.json import make_converter

    converter = make_converter()
    converter.register_structure_hook_factory(cols.is_namedtuple, cols.namedtuple_dict_structure_factory)
    converter.register_unstructure_hook_factory(cols.is_namedtuple, cols.namedtuple_dict_unstructure_factory)
    return converter
