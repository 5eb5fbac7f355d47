"""Writes docs/commands.md from the commands' own declarations. A test fails when the two differ."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from ant_cli.cli.main import root
from ant_cli.cli.parsing import GLOBAL_FLAGS

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
_CONTEXT = click.Context(root)


def commands(group: Any = root, path: str = "ant") -> Iterator[tuple[str, Any]]:
    """Each command that can be run, with the words that name it."""
    for name in group.list_commands(_CONTEXT):
        command = group.get_command(_CONTEXT, name)
        if hasattr(command, "list_commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def render() -> str:
    sections = [
        "# Commands",
        "Generated from the program by `make reference`.",
        "These work before or after the name of any command that uses the API or a lockfile:",
        _table(GLOBAL_FLAGS),
        "`ant --install-completion` makes Tab complete commands, flags and tracked names in your shell.",
    ]
    for path, command in commands():
        own = [
            parameter
            for parameter in command.params
            if parameter not in GLOBAL_FLAGS and not getattr(parameter, "hidden", False)
        ]
        arguments = [
            parameter.make_metavar(_CONTEXT) for parameter in own if parameter.param_type_name == "argument"
        ]
        example = command.epilog.removeprefix("Example: ")
        sections += [
            f"## `{' '.join([path, *arguments])}`",
            command.help,
            _table(own),
            f"```sh\n{example}\n```",
        ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _table(parameters: list[Any]) -> str:
    rows = [
        f"| `{_spelling(parameter)}` | {parameter.help}{_default(parameter)} |" for parameter in parameters
    ]
    return "\n".join(["| | |", "|---|---|", *rows]) if rows else ""


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return str(parameter.human_readable_name.strip("[]"))
    value = "" if parameter.is_flag else f" {parameter.metavar or '|'.join(parameter.type.choices)}"
    # A bar would end the table's cell, even inside backticks.
    return ", ".join(parameter.opts) + value.replace("|", r"\|")


def _default(parameter: Any) -> str:
    return (
        f" Default: {parameter.default}."
        if getattr(parameter, "show_default", None) and isinstance(parameter.default, str | int)
        else ""
    )


if __name__ == "__main__":
    PAGE.write_text(render())
