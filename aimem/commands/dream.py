from aimem.commands import parsing
from aimem.errors import AimemError
from aimem.learning import dream, idleness, llm_settings
from aimem.learning.dream import Outcome
from aimem.store import scope
from aimem.system import screen
from aimem.system.settings_files import user_file


def main(argv: list[str]) -> None:
    parser = parsing.parser("dream", "It needs a model, stops when you return to an agent, and changes no source.")
    parser.add_switch("--plan", "only list the clusters, and spend nothing")
    parser.add_json()
    args = parser.read(argv)
    project = scope.current().project
    settings = llm_settings.llm()
    outcomes = []
    if not settings.provider and not args.plan:
        raise AimemError(
            f"dreaming needs a language model, and none is set.\nPut this in {user_file()}:\n"
            '[llm]\nprovider = "claude"\n'
            'For an API, use provider = "anthropic" or "openai", with a model; docs/models.md has the rest.'
        )
    try:
        if project and args.plan:
            outcomes = [
                Outcome([page.path for page in cluster], reason="a cluster.") for cluster in dream.clusters(project)
            ]
        elif project:
            for outcome in dream.dream(project, settings, idleness.mark()):
                outcomes.append(outcome)  # One by one, so that a stop still reports what was done.
    except dream.Returned:
        screen.remark("stopped, since an agent is in use again.")
    else:
        if not outcomes:
            screen.remark("there is no new cluster of cold notes.")
    finally:
        _print(outcomes, as_json=args.json)


def _print(outcomes: list[Outcome], *, as_json: bool) -> None:
    if as_json:
        screen.print_json([outcome._asdict() for outcome in outcomes])
        return
    for sources, path, undo, reason in outcomes:
        done = f"rewritten as {path}.\n  To undo: aimem restore-page --path {path} --from {undo}"
        screen.say(f"{', '.join(sources)}: {done if path else reason}")
