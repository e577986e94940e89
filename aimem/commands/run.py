from aimem import cli
from aimem.capture.lease import WorkstreamBusy
from aimem.launcher import launch, options, placing
from aimem.launcher.launch import Leg
from aimem.launcher.options import Options
from aimem.launcher.selection import Place
from aimem.system import screen


def main(argv: list[str]) -> int:
    given = options.parse(argv)
    if given.help:
        print(options.USAGE, end="")
        return 0
    cli.use_data_dir(given.data_dir)
    launch.check(given)
    if given.session is None:
        place = placing.find_place(given)
    else:
        from aimem.launcher import picking_up

        if (picked := picking_up.prepare(given)) is None:
            return 130
        place, given = picked
    place, leg = _first_leg(place, given)
    if leg.status and (misplaced := options.misplaced(given.args)):
        screen.remark(
            f"{misplaced} went to {leg.harness}. If it was meant for aimem, put it before the harness's name."
        )
    if not leg.report.exhausted:
        return leg.status
    from aimem.launcher import failover

    return failover.continue_elsewhere(place, given, leg)


def _first_leg(place: Place, given: Options) -> tuple[Place, Leg]:
    """Run in that place, or in a side line if it is busy and the user wants one."""
    try:
        return place, launch.run_leg(place, given)
    except WorkstreamBusy as busy:
        from aimem.launcher import side_line

        intent = placing.intent_of(given)
        if intent.headless or intent.selects_session or given.adopt or not screen.can_ask():
            raise
        if (beside := side_line.offer(place, busy.problem)) is None:
            raise
    return beside, launch.run_leg(beside, given)
