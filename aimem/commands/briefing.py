from aimem.briefing import preview
from aimem.commands import parsing
from aimem.learning import rejudging
from aimem.store import scope
from aimem.system import screen, settings
from aimem.text import size


def main(argv: list[str]) -> None:
    parser = parsing.parser("briefing", "Beside a long delta it may be cut shorter; `aimem delta` shows that.")
    parser.add_json()
    args = parser.read(argv)
    here = scope.current()
    chosen = settings.briefing(here.checkout.markers)
    if here.project:
        rejudging.judge_old_rules(here.project)
    text = preview.briefing_for(here)
    if args.json:
        screen.print_json(
            {"text": text, "bytes": size(text), "max_chars": chosen.max_chars, "on": chosen.inject_on_session_start}
        )
        return
    if text:
        screen.say(text)
    used = f"{size(text):,} bytes, of at most {chosen.max_chars:,}."
    screen.remark(used if text else "there is nothing to brief, so nothing is sent.")
    if not chosen.inject_on_session_start:
        screen.remark("it is not sent: [briefing] inject_on_session_start is off.")
