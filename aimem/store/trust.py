"""What a marker file may do. One that git tracks may have come from anyone, so it reaches nothing beyond its repository
until the user agrees. That is kept with the settings, where a jailed agent cannot change it.
"""

import os

from aimem.shapes import mapping, sequence
from aimem.store import checkout as checkouts
from aimem.store import places
from aimem.store.checkout import Checkout
from aimem.system import files, folders, settings_files

COMMAND = "`aimem project trust`"
WIDENING = ("default_global", "allow_global")  # Under [recall].


def came_with_clone(marker: str) -> bool:
    """Does git track the marker, so that it may be anyone's? If git does not answer, it counts as tracked."""
    from aimem.system.git import git  # Few folders have such a file, and `subprocess` is slow to load.

    folder, name = os.path.split(marker)
    return checkouts.is_in_git(folder) and not git(folder, "ls-files", "--others", "--", name)


def apply_to(checkout: Checkout) -> Checkout:
    """The checkout as it may be known: by its remote, if its marker's name is not trusted."""
    if not checkout.in_git or not checkout.alias.startswith("marker:"):
        return checkout
    place, alias = places.last_seen(checkout, places.load())[1], places.as_stored(checkout.alias)
    if alias == place.agreed or alias in _granted(checkout):
        return checkout
    if alias != place.declined and not came_with_clone(checkout.marker):
        return checkout
    return checkout._replace(alias=checkout.remote_alias, declined=alias)


def recall_switch(checkout: Checkout, key: str) -> bool:
    """Read a setting under [recall]. A marker that came with the clone may turn it off, but not on."""
    counted = [marker for marker in checkout.markers if not _is_ignored(checkout, marker, key)]
    return settings_files.switch(counted, "recall", key)


def withheld(checkout: Checkout) -> list[str]:
    """The settings that its markers turn on, and that the user has yet to trust."""
    return [key for key in WIDENING if any(_is_ignored(checkout, marker, key) for marker in checkout.markers)]


def grant(checkout: Checkout) -> None:
    """Trust all that the checkout's markers ask for now. Whatever they ask for later must be trusted anew."""
    grants = sorted({*_granted(checkout), *withheld(checkout), *filter(None, [checkout.declined])})
    entry = {"fingerprint": checkout.fingerprint, "grants": grants}
    files.write_json(_path(), {**files.read_json(_path()), checkout.anchor: entry})


def _is_ignored(checkout: Checkout, marker: str, key: str) -> bool:
    is_on = bool(settings_files.switch_in(marker, "recall", key))
    return is_on and key not in _granted(checkout) and came_with_clone(marker)


def _granted(checkout: Checkout) -> list[str]:
    entry = mapping(files.read_json(_path()).get(checkout.anchor))
    return list(map(str, sequence(entry.get("grants")))) if entry.get("fingerprint") == checkout.fingerprint else []


def _path() -> str:
    return os.path.join(folders.config_dir(), "trusted.json")
