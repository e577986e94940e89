"""The dream that a supervisor or `aimem serve` sets off while the user is idle."""

from aimem.errors import AimemError
from aimem.learning import dream, idleness, llm_settings
from aimem.store import log, registry
from aimem.store.spend import CapReached
from aimem.system import workers


def main(argv: list[str]) -> None:
    began = idleness.mark()
    try:
        if (settings := llm_settings.llm()).provider and workers.take_turn(argv[0], "autodream", 0):
            for project in registry.all_projects():
                list(dream.dream(project, settings, began))
    except (dream.Returned, CapReached):
        pass
    except AimemError as error:
        log.fault("dream", str(error))
