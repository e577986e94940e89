"""The list of harnesses. Each module here holds all that aimem knows about one."""

from aimem.errors import UsageError
from aimem.harness_profiles.base import Profile
from aimem.system.programs import which

# A harness's name, which is also its module and its program, and its other names.
HARNESSES: dict[str, tuple[str, ...]] = {
    "claude": ("claude-code",),
    "codex": (),
    "opencode": ("open-code",),
    "pi": (),
    "omp": ("oh-my-pi",),
    "crush": (),
    "gemini": ("gemini-cli",),
    "copilot": ("copilot-cli",),
    "kimi": ("kimi-code",),
    "qwen": ("qwen-code",),
}


def get(name: str) -> Profile:
    """Load a profile by name. They load one at a time, so that a launch pays for only its own."""
    for harness, aliases in HARNESSES.items():
        if name.lower() in (harness, *aliases):
            profile: Profile = __import__(f"{__name__}.{harness}", fromlist=["PROFILE"]).PROFILE
            return profile
    from aimem.text import suggestion

    remedy = f"{suggestion(name, HARNESSES)}Choose one of: {', '.join(HARNESSES)}."
    raise UsageError(f"{name!r} is not a harness that aimem knows.\n{remedy}")


def is_name(text: str) -> bool:
    return any(text.lower() in (harness, *aliases) for harness, aliases in HARNESSES.items())


def every() -> list[Profile]:
    return [get(name) for name in HARNESSES]


def installed() -> list[str]:
    return [name for name in HARNESSES if which(name)]
