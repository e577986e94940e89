"""The settings of the optional language model."""

from aimem import harness_profiles
from aimem.harness_profiles import HARNESSES
from aimem.system import settings_files
from aimem.system.settings import Llm, checked_url, read_table
from aimem.system.settings_files import SettingsError

_LEAST_CONTEXT = 4096
_OLLAMA_CONTEXT = 16_384


def llm() -> Llm:
    """Read and check `[llm]`. Like all that can spend money, it comes from the user's own file only."""
    path = settings_files.user_file()
    settings = read_table(path, "llm", Llm())
    provider = settings.provider.lower()
    choices: tuple[str, ...] = ("anthropic", "ollama", "openai")
    provider = next((name for name, aliases in HARNESSES.items() if provider in aliases), provider)
    if provider not in choices and (provider or settings.model or settings.url) and not _can_serve(provider):
        choices += tuple(filter(_can_serve, HARNESSES))
        raise SettingsError(
            path, f"[llm] provider must be one of {', '.join(choices)}; openai serves any compatible server"
        )
    if provider in choices and not settings.model:
        raise SettingsError(path, "[llm] needs a model")
    if 0 < settings.context_tokens < _LEAST_CONTEXT:
        raise SettingsError(path, f"[llm] context_tokens must be at least {_LEAST_CONTEXT}")
    url = checked_url(path, "llm", settings.url)
    if provider == "ollama" or (provider == "openai" and url.rstrip("/").endswith(":11434/v1")):
        provider, settings = "ollama", settings._replace(context_tokens=settings.context_tokens or _OLLAMA_CONTEXT)
    return settings._replace(provider=provider, url=url)


def _can_serve(name: str) -> bool:
    return name in HARNESSES and harness_profiles.get(name).as_model("", "", "") is not None
