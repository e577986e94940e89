"""Settings, with their types and defaults. cattrs is slow to import, so it loads only if a file has settings."""

import re
from typing import NamedTuple, Protocol

from aimem.events import digest
from aimem.system import settings_files, settings_tables
from aimem.system.settings_files import SettingsError
from aimem.system.settings_tables import read


class Capture(NamedTuple):
    ignore_paths: tuple[str, ...] = ()
    enabled: bool = True


class Briefing(NamedTuple):
    inject_on_session_start: bool = True
    max_chars: int = 4000


class Checkout(Protocol):
    @property
    def root(self) -> str: ...

    @property
    def markers(self) -> tuple[str, ...]: ...


def briefing(checkout: Checkout) -> Briefing:
    """The nearest file that has a setting decides it."""
    settings = Briefing()
    for path in (settings_files.user_file(), *reversed(checkout.markers)):
        settings = settings_tables.read(path, "briefing", settings)
    return settings


class Llm(NamedTuple):
    provider: str = ""  # `anthropic`, `openai` for any compatible server, or a harness.
    model: str = ""
    url: str = ""
    api_key_env: str = ""
    daily_tokens: int = 200_000
    after_sessions: bool = True

    @property
    def name(self) -> str:
        return f"model {self.model or self.provider}"


class Embeddings(NamedTuple):
    model: str = ""  # A name on Hugging Face, a folder, or with `url` the endpoint's name for it.
    url: str = ""
    api_key_env: str = ""
    daily_tokens: int = 2_000_000

    @property
    def identity(self) -> str:
        return digest(f"{self.url} {self.model}", 8)


class Dream(NamedTuple):
    auto: bool = False
    idle_minutes: int = 30


def embeddings() -> Embeddings:
    path = settings_files.user_file()
    settings = read(path, "embeddings", Embeddings())
    return settings._replace(url=checked_url(path, "embeddings", settings.url))


def dream() -> Dream:
    return read(settings_files.user_file(), "dream", Dream())


def checked_url(path: str, name: str, url: str) -> str:
    if url and not re.match(r"https?://[^/@]+(?:/|$)", url):
        raise SettingsError(path, f"[{name}] url must start with http:// or https://, and hold no password")
    return url
