from aimem import cli
from aimem.launcher import launch, options
from aimem.system import screen


def main(argv: list[str]) -> int:
    given = options.parse(argv)
    if given.help:
        print(options.USAGE, end="")
        return 0
    cli.use_data_dir(given.data_dir)
    launch.check(given)
    place = launch.find_place(given)
    leg = launch.run_leg(place, given)
    if leg.status and (misplaced := options.misplaced(given.args)):
        screen.remark(
            f"{misplaced} went to {leg.harness}. If it was meant for aimem, put it before the harness's name."
        )
    if not leg.report.exhausted:
        return leg.status
    from aimem.launcher import failover

    return failover.continue_elsewhere(place, given, leg)
