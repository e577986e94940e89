"""What Codex may do in a launch: its sandbox, its approvals, its provider, and whether it trusts the folder."""

import json
import os

from aimem.events import Json
from aimem.harness_profiles import jsonl
from aimem.harness_profiles.arguments import Arguments
from aimem.harness_profiles.base import Source
from aimem.shapes import mapping, string
from aimem.store import worktrees
from aimem.system import screen
from aimem.system.settings_files import SettingsError, read_toml

YOLO = "--dangerously-bypass-approvals-and-sandbox"


def is_unsandboxed(source: Source) -> bool:
    """Was the thread's last policy, which a resume restores, unsandboxed? If unknown, assume so."""
    for record in jsonl.newest_first(source.paths[-1], b'"approval_policy"', 1 << 20):
        payload = mapping(record.get("payload"))
        policy = mapping(payload.get("thread_settings")) or payload
        if "approval_policy" in policy:
            sandbox = mapping(policy.get("sandbox_policy") or policy.get("permission_profile")).get("type")
            return sandbox in ("danger-full-access", "disabled")
    return True


def own_flags(given: Arguments, home: str, cwd: str) -> list[str]:
    """Flags for the policy that a new session would get. Where that is unclear, the strict one."""
    if given.has(f"{YOLO} --yolo --approve-for-me --full-auto"):
        return []
    merged, trusted = _settings(given, home, cwd)
    default_sandbox = "workspace-write" if trusted and "default_permissions" not in merged else "read-only"
    approval = merged.get("approval_policy", "on-request")
    policy = {
        "sandbox_mode": given.value("-s --sandbox") or string(merged.get("sandbox_mode")) or default_sandbox,
        "approval_policy": given.value("-a --ask-for-approval") or string(approval) or "on-request",
    }
    overridden = [override.partition("=")[0].strip() for override in given.values("-c --config")]
    return [word for key, value in policy.items() if key not in overridden for word in ("-c", f'{key}="{value}"')]


def trust_flags(home: str, cwd: str) -> list[str]:
    """Ask Codex's own question about a new folder. In a jail it cannot save the answer, and so never gets past it."""
    config = read_toml(f"{home}/config.toml")
    if _trust(config, cwd) or _trust(config, worktrees.main_top(cwd)) or not screen.can_ask():
        return []
    screen.remark("Codex does not know this folder yet, and cannot save your trust from inside a jail.")
    is_trusted = (screen.ask("Trust it for this launch, with any settings and hooks in it? [y/N]") or "").lower()
    level = "trusted" if is_trusted in ("y", "yes") else "untrusted"
    return ["-c", f'projects={{{json.dumps(cwd, ensure_ascii=False)}={{trust_level="{level}"}}}}']


def _trust(config: Json, cwd: str) -> str:
    projects = mapping(config.get("projects"))
    return next((string(mapping(projects[one]).get("trust_level")) for one in _up_to_root(cwd) if one in projects), "")


def _up_to_root(cwd: str) -> list[str]:
    """The folder, and those above it within its worktree."""
    above = [cwd[:end] for end in range(len(cwd), 0, -1) if cwd[end : end + 1] in ("/", "")]
    return above[: next((at for at, folder in enumerate(above) if os.path.exists(f"{folder}/.git")), 0) + 1]


def _settings(given: Arguments, home: str, cwd: str) -> tuple[Json, bool]:
    """The settings files as Codex merges them, and whether it trusts the folder."""
    config = read_toml(os.path.join(home, "config.toml"))
    profile = given.value("-p --profile") or string(config.get("profile"))
    layers = [read_toml("/etc/codex/config.toml"), config, mapping(mapping(config.get("profiles")).get(profile))]
    layers.append(read_toml(os.path.join(home, f"{profile}.config.toml")) if profile else {})
    trusted = _trust(config, cwd) == "trusted"
    if trusted:
        layers += [read_toml(f"{folder}/.codex/config.toml") for folder in reversed(_up_to_root(cwd))]
    merged = {key: value for layer in layers for key, value in layer.items()}
    return merged, trusted


def has_other_provider(thread: Source, given: Arguments, home: str, cwd: str) -> bool:
    """Is another provider chosen than the thread began with? Codex refuses to resume it then."""
    header = mapping(next(jsonl.head(thread.paths[0], 1), {}).get("payload"))
    overrides = dict(override.partition("=")[::2] for override in given.values("-c --config"))
    if not (began := string(header.get("model_provider"))) or given.has("--oss --local-provider"):
        return False
    try:
        chosen = overrides.get("model_provider") or string(_settings(given, home, cwd)[0].get("model_provider"))
    except SettingsError:
        return False
    return chosen.strip(" \"'") not in ("", began)
