"""Flags that several commands share. Those in `Options` work before or after the command's name."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, Any

import typer

from ant_cli.commands.options import Options
from ant_cli.problems import failure

Command = Callable[..., int | None]

OBJECT = ("text", "json")
LISTING = ("text", "json", "jsonl")

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]
Archived = Annotated[bool, typer.Option("--archived", help="Include archived ones.")]
Limit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after this many.")]

_GLOBAL_FLAGS: dict[str, object] = {
    "local": Annotated[bool, typer.Option("--local", help="Use the built-in emulator: no key, no network.")],
    "target": Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this target from ant.yaml, such as staging.")
    ],
    "lock_file": Annotated[
        str | None, typer.Option(metavar="FILE", help="Use this lockfile, not the nearest claude-lock.json.")
    ],
    "base_url": Annotated[str | None, typer.Option(metavar="URL", help="The API's address.")],
    "profile": Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this stored profile's credentials.")
    ],
    "workspace_id": Annotated[
        str | None, typer.Option(metavar="ID", help="The workspace, for a key that spans several.")
    ],
    "debug": Annotated[bool, typer.Option("--debug", help="Log each request to stderr.")],
}


def with_options(
    formats: Sequence[str] = ("text",), *, before_command: bool = False
) -> Callable[[Command], Command]:
    """Gives a command whose first parameter is `Options` a flag for each of its fields."""
    described = "The command's output format." if before_command else f"One of {', '.join(formats)}."
    format_flag = typer.Option(
        metavar="FORMAT", help=described, hidden=len(formats) == 1 and not before_command
    )
    flags = {"format": Annotated[str | None, format_flag], **_GLOBAL_FLAGS}
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=_unset(name), annotation=annotation)
        for name, annotation in flags.items()
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(context: typer.Context, **arguments: Any) -> int | None:
            given = {name: value for name in flags if (value := arguments.pop(name)) is not _unset(name)}
            # The context carries the flags that came before the command's name.
            context.obj = options = replace(context.obj or Options(), **given)
            options.check()
            if options.format not in formats and not before_command:
                raise failure(f"`{context.command_path}` has no such format", f"use {', '.join(formats)}")
            return command(options, **arguments)

        context = inspect.Parameter(
            "context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context
        )
        parameters = [context, *list(inspect.signature(command).parameters.values())[1:], *shared]
        return _taking(wrapper, parameters)

    return decorate


def with_groups(**groups: Callable[..., object]) -> Callable[[Command], Command]:
    """Puts a function's flags in the place of each named parameter, which gets what that function returns."""
    flags = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(options: Options, **arguments: Any) -> int | None:
            given = {name: {flag: arguments.pop(flag) for flag in flags[name]} for name in groups}
            return command(options, **arguments, **{name: groups[name](**given[name]) for name in groups})

        own = inspect.signature(command).parameters.items()
        return _taking(wrapper, [flag for name, it in own for flag in flags.get(name, {name: it}).values()])

    return decorate


def _taking(command: Command, parameters: Sequence[inspect.Parameter]) -> Command:
    """Typer reads a command's flags from its signature and its annotations."""
    command.__dict__["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _unset(name: str) -> bool | None:
    return False if getattr(Options, name) is False else None
