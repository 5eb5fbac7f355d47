"""Completing commands, flags and the names of tracked resources in a shell."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click

from ant_cli.problems import Failure, Location, failure
from ant_cli.project.layout import find_layout
from ant_cli.project.lockfile import read_lockfile
from ant_cli.project.names import short_name

# Where each shell's script goes in the home folder, and the start-up file that has to load it.
_SCRIPTS = {
    "bash": (".bash_completions/{}.sh", ".bashrc"),
    "zsh": (".zfunc/_{}", ".zshrc"),
    "fish": (".config/fish/completions/{}.fish", None),
}


def tracked_names(*kinds: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(context: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
        scopes = context.find_root(), context
        given = {name: value for scope in scopes for name, value in scope.params.items() if value}
        layout = find_layout(
            Path.cwd(), lock_file=given.get("lock_file"), local="local" in given, target=given.get("target")
        )
        with suppress(Failure):
            entries = read_lockfile(layout.lockfile).entries.items()
            names = {
                short_name(key, layout) for key, entry in entries if not kinds or entry.kind.name in kinds
            }
            # A shell would take any other character for its own syntax.
            return sorted(
                name for name in names if re.fullmatch(r"[\w.-]+", name) and name.startswith(incomplete)
            )
        return []

    return complete


def completion_script(context: click.Context) -> str:
    from click.shell_completion import get_completion_class

    program, shell = _program(context), _shell()
    script = get_completion_class(shell)
    assert script
    text = script(context.command, {}, program, f"_{program.replace('-', '_').upper()}_COMPLETE").source()
    # With nothing to offer, bash then completes paths, which name resources too.
    return text.replace("complete -o nosort", "complete -o default -o nosort")


def install_completion(context: click.Context) -> str:
    script, start_up = _SCRIPTS[_shell()]
    path = Path.home() / script.format(_program(context))
    loads_it = f"source '{path}'"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(completion_script(context))
        if start_up:
            with open(Path.home() / start_up, "a+", errors="replace") as file:
                file.seek(0)
                file.write("" if loads_it in file.read() else f"\n{loads_it}\n")
    except OSError as error:
        remedy = "`ant --show-completion` prints the script"
        raise failure(
            f"cannot be written: {error.strerror}", remedy, Location(Path(error.filename))
        ) from None
    return f"Completion is in {path}, and works in each new terminal."


def _program(context: click.Context) -> str:
    return "ant-cli" if context.info_name == "ant-cli" else "ant"


def _shell() -> str:
    shell = Path(os.environ.get("SHELL", "")).name
    if shell not in _SCRIPTS:
        raise failure(f"there is no completion for {shell or 'this shell'}", "set SHELL to bash, zsh or fish")
    return shell
