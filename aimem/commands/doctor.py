from aimem import clock
from aimem.commands import parsing
from aimem.events import Json
from aimem.harness_profiles import known_agents
from aimem.setup import damaged_files, health
from aimem.store import log
from aimem.sync import background, remotes
from aimem.system import folders, screen
from aimem.system.file_changes import shown


def main(argv: list[str]) -> int:
    parser = parsing.parser("doctor", "It exits 1 if it finds a fault.")
    parser.add_switch("--clear", "first forget the faults that hooks have noted, and damage to the ledger")
    parser.add_json()
    args = parser.read(argv)
    if args.clear:
        log.clear_faults()
    damaged = damaged_files.problems(accept=args.clear)
    seconds, unwritable = health.probe()
    captured, unreadable = health.captures()
    disk, full = health.disk()
    problems, rows = [*unwritable, *unreadable, *damaged, *full], []
    for agent in known_agents.installed():
        states, found = health.wiring_states(agent)
        rows.append(
            {"agent": agent.name, **states, "captured": captured.get(agent.name), "others": health.rivals(agent)}
        )
        problems += found
    problems = list(dict.fromkeys([*problems, *health.surroundings()]))
    report: Json = {"agents": rows, "data_dir": folders.data_dir(), "probe_seconds": seconds, "bytes": disk}
    known = remotes.load()
    report["remotes"] = [remotes.shown(url) for url in (known.personal, *known.teams.values()) if url]
    report["synced"] = background.last().get("time")
    report["set_aside"] = damaged_files.histories_set_aside()
    report["faults"] = [problem._asdict() for problem in problems]
    if args.json:
        screen.print_json(report)
    else:
        _print(report)
    return int(bool(problems))


def _print(report: Json) -> None:
    rows, sizes = report["agents"], report["bytes"]
    lines = [
        [row["agent"], *(row[part] or "-" for part in ("hooks", "mcp", "skills")), _age(row["captured"])]
        for row in rows
    ]
    if rows:
        screen.table(["AGENT", "HOOKS", "MCP", "SKILLS", "LAST CAPTURED"], lines)
    else:
        print("No agent is installed.")
    if any("no" in (row["hooks"], row["mcp"]) for row in rows):
        print("`aimem setup` wires the rest. `aimem run` needs no wiring.")
    for row in [row for row in rows if row["others"]]:
        print(
            f"{', '.join(row['others'])} also injects into {row['agent']}, which costs tokens twice. Turn it off there;"
        )
        print("  `aimem import --from` can bring its memory in first.")
    screen.say(f"\nData folder: {shown(report['data_dir'])}")
    print("  " + ", ".join(f"{name} {size / 1e6:,.1f} MB" for name, size in sizes.items() if size is not None))
    if report["probe_seconds"] is not None:
        print(f"  A probe was stored by a hook and found by search, in {report['probe_seconds']:.1f} s.")
    for path in report["set_aside"]:
        screen.say(f"  A wiki's damaged history is kept in {shown(path)}. aimem no longer needs it.")
    if report["remotes"]:
        screen.say(f"\nRemotes, last tried {_age(report['synced'])}:\n  " + "\n  ".join(report["remotes"]))
    for fault in report["faults"]:
        screen.say(f"\nFault: {fault['problem']}.\n  {fault['remedy']}")
    if not report["faults"]:
        print("\nNo faults.")


def _age(time: str | None) -> str:
    return clock.age(clock.to_seconds(time)) if time else "never"
