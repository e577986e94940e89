"""`aimem completions`. The words come from each command's own --help, so they cannot fall out of step."""

import io
import re
import shlex
from contextlib import redirect_stdout, suppress

from aimem import cli
from aimem.commands import parsing
from aimem.harness_profiles import HARNESSES, known_agents
from aimem.search.searching import KINDS
from aimem.setup.other_tools import TOOLS

_BASH = """\
_aimem() {
  local words
  case $COMP_CWORD:${COMP_WORDS[COMP_CWORD - 1]}:${COMP_WORDS[1]} in
%s
  esac
  COMPREPLY=($(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _aimem aimem"""


def main(argv: list[str]) -> None:
    parser = parsing.parser("completions", 'For example, in ~/.bashrc: eval "$(aimem completions bash)"')
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))
    shell = parser.read(argv).shell
    names = " ".join(agent.name for agent in known_agents.every())
    words = {name: _words(name) for name in cli.COMMANDS}
    values = {"agent": names, "harness": names, "kind": " ".join(KINDS), "from": " ".join(TOOLS)}
    if shell == "fish":
        for name, purpose in cli.COMMANDS.items():
            print(f"complete -c aimem -f -n __fish_use_subcommand -a {name} -d {shlex.quote(purpose)}")
            print(f"complete -c aimem -n '__fish_seen_subcommand_from {name}' -a '{words[name]}'")
        for flag, own in values.items():
            print(f"complete -c aimem -n 'test (commandline -opc)[-1] = --{flag}' -f -a '{own}'")
        return
    cases = {"1:*": " ".join(cli.COMMANDS), **{f"*:--{flag}:*": own for flag, own in values.items()}}
    cases |= {f"*:{name}": own for name, own in words.items()}
    if shell == "zsh":
        print("autoload -Uz compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit")
    print(_BASH % "\n".join(f"    {case}) words='{own}' ;;" for case, own in cases.items()))


def _words(command: str) -> str:
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        cli.dispatch([command, "--help"])
    text = printed.getvalue()
    flags = re.findall(r"(?m)(?:^  |, )(--[a-z-]+)", text)
    actions = re.findall(r"(?m)^    ([a-z]+)(?:  |$)", text) + ",".join(re.findall(r"\{([a-z,]+)\}", text)).split(",")
    return " ".join(
        dict.fromkeys(filter(None, [*actions, *(HARNESSES if command in ("run", "delta") else ()), *flags]))
    )
