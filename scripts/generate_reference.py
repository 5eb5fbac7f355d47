"""Writes docs/commands.md from the commands' own declarations. A test fails when the two differ."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer

from ant_cli.cli.main import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
_SHARED = ("local", "target", "lock_file", "base_url", "profile", "workspace_id", "debug")


def commands(group: Any = None, path: str = "ant") -> Iterator[tuple[str, Any]]:
    """Each command that can be run, with the words that name it."""
    group = group or typer.main.get_command(app)
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "list_commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def render() -> str:
    root = typer.main.get_command(app)
    sections = [
        "# Commands",
        "Generated from the program by `make reference`.",
        "These work before or after the name of any command that uses the API or a lockfile:",
        _table([parameter for parameter in root.params if parameter.name in _SHARED]),
        "`ant --install-completion` makes Tab complete commands, flags and tracked names in your shell.",
    ]
    for path, command in commands():
        own = [
            parameter
            for parameter in command.params
            if parameter.name not in _SHARED and not parameter.hidden
        ]
        arguments = [_usage(parameter) for parameter in own if parameter.param_type_name == "argument"]
        example = command.epilog.removeprefix("Example: ")
        sections += [
            f"## `{' '.join([path, *arguments])}`",
            command.help,
            _table(own),
            f"```sh\n{example}\n```",
        ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _usage(argument: Any) -> str:
    name = argument.metavar + ("..." if argument.nargs == -1 else "")
    return str(name if argument.required else f"[{name}]")


def _table(parameters: list[Any]) -> str:
    rows = [
        f"| `{_spelling(parameter)}` | {parameter.help}{_default(parameter)} |" for parameter in parameters
    ]
    return "\n".join(["| | |", "|---|---|", *rows]) if rows else ""


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return str(parameter.metavar)
    value = (
        "" if parameter.is_flag else f" {parameter.metavar or _choices(parameter) or parameter.name.upper()}"
    )
    # A bar would end the table's cell, even inside backticks.
    return ", ".join(parameter.opts) + value.replace("|", r"\|")


def _choices(option: Any) -> str:
    annotation = option.type_descriptor.annotation
    return "|".join(get_args(annotation)) if get_origin(annotation) is Literal else ""


def _default(parameter: Any) -> str:
    return f" Default: {parameter.default}." if parameter.default else ""


if __name__ == "__main__":
    PAGE.write_text(render())
