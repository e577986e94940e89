"""Settings, with their types and defaults. cattrs is slow to import, so it loads only if a file has settings."""

import re
from typing import Any, NamedTuple, TypeVar

from aimem.events import Json, digest
from aimem.system import settings_files
from aimem.system.settings_files import SettingsError


class Capture(NamedTuple):
    ignore_paths: tuple[str, ...] = ()
    enabled: bool = True


class Briefing(NamedTuple):
    inject_on_session_start: bool = True
    max_chars: int = 4000


class Delta(NamedTuple):
    max_bytes: int = settings_files.USUAL_DELTA_BYTES


DELTA_BYTES, DELTA_BYTES_IN_WORDS = range(2_000, 100_001), "a number from 2,000 to 100,000"


class Llm(NamedTuple):
    provider: str = ""  # `anthropic`, `ollama`, `openai` for any compatible server, or a harness.
    model: str = ""
    url: str = ""
    api_key_env: str = ""
    daily_tokens: int = 200_000
    after_sessions: bool = True
    context_tokens: int = 0  # What a request and its reply must fit in. 0 is no limit, or for Ollama 16,384.

    @property
    def name(self) -> str:
        return f"model {self.model or self.provider}"


class Embeddings(NamedTuple):
    model: str = ""  # A name on Hugging Face, a folder, or with `url` the endpoint's name for it.
    url: str = ""
    api_key_env: str = ""
    daily_tokens: int = 2_000_000
    send_talk: bool = False

    @property
    def covers_talk(self) -> bool:
        """An endpoint is sent all the talk of every project only if the user says so."""
        return self.send_talk or not self.url

    @property
    def identity(self) -> str:
        return digest(f"{self.url} {self.model}", 8)


class Dream(NamedTuple):
    auto: bool = False
    idle_minutes: int = 30


def briefing(markers: tuple[str, ...]) -> Briefing:
    """Read `[briefing]` from the user's file and a checkout's markers. The nearest that has a setting decides it."""
    settings = Briefing()
    for path in (settings_files.user_file(), *reversed(markers)):
        settings = read_table(path, "briefing", settings)
    return settings


def delta(markers: tuple[str, ...]) -> Delta:
    """Read `[delta]`, as `briefing` reads its table."""
    settings = Delta()
    for path in (settings_files.user_file(), *reversed(markers)):
        if (settings := read_table(path, "delta", settings)).max_bytes not in DELTA_BYTES:
            raise SettingsError(path, f"[delta] max_bytes must be {DELTA_BYTES_IN_WORDS}")
    return settings


def embeddings() -> Embeddings:
    path = settings_files.user_file()
    settings = read_table(path, "embeddings", Embeddings())
    return settings._replace(url=checked_url(path, "embeddings", settings.url))


def dream() -> Dream:
    return read_table(settings_files.user_file(), "dream", Dream())


def checked_url(path: str, name: str, url: str) -> str:
    if url and not re.match(r"https?://[^/@]+(?:/|$)", url):
        raise SettingsError(path, f"[{name}] url must start with http:// or https://, and hold no password")
    return url


Table = TypeVar("Table", bound=tuple[Any, ...])


def read_table(path: str, name: str, defaults: Table) -> Table:
    kind = type(defaults)
    document = settings_files.respelled(settings_files.read_toml(path))
    fields = kind._fields  # type: ignore[attr-defined]
    if stray := next((field for field in fields if field in document), None):
        raise SettingsError(path, f"{stray} belongs under a [{name}] line")
    table = document.get(name, {})
    if not isinstance(table, dict):
        raise SettingsError(path, f"{name} must be a table, written [{name}]")
    if not table:
        return defaults
    return _structure(path, name, defaults._asdict() | settings_files.respelled(table), kind)  # type: ignore[attr-defined]


def _structure(path: str, name: str, table: Json, kind: type[Table]) -> Table:
    from difflib import get_close_matches

    import cattrs
    from cattrs.cols import namedtuple_dict_structure_factory

    fields = kind._fields  # type: ignore[attr-defined]
    if "api_key" in table:
        raise SettingsError(
            path, f"a key does not belong here, where agents can read it; put it in {name}-key beside it"
        )
    for key in table.keys() - set(fields):  # Other tools' keys are no fault, but a slip of ours would go unseen.
        if meant := get_close_matches(key, fields, 1, 0.8):
            raise SettingsError(path, f"[{name}] has no setting {key!r}; did you mean {meant[0]!r}?")
    converter = cattrs.Converter()
    converter.register_structure_hook(bool, lambda value, _: settings_files.as_bool(value))
    converter.register_structure_hook(str, _string)
    converter.register_structure_hook(int, _whole_number)
    converter.register_structure_hook_func(lambda hint: hint == tuple[str, ...], _strings)
    try:
        structured: Table = namedtuple_dict_structure_factory(kind, converter)(table, kind)
    except cattrs.BaseValidationError as error:
        problems = cattrs.transform_error(error, f"[{name}]", lambda cause, _: str(cause))
        raise SettingsError(path, "; ".join(problems).replace(f" @ [{name}].", f" for [{name}] ")) from None
    return structured


def _whole_number(value: object, _: object) -> int:
    digits = re.sub(r"(?<=\d)[,_ ](?=\d{3})|\.0$", "", str(value).strip())
    if not digits.isdecimal():
        raise ValueError(f"expected a whole number, 0 or more, found {value!r}")
    return int(digits)


def _string(value: object, _: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"expected text in quotes, found {value!r}")
    return value.strip()


def _strings(value: object, _: object) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise ValueError('expected a list of strings, such as ["a", "b"]')
    return tuple(items)
