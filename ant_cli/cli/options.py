"""The options that every command takes, before or after its name."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any

import typer

from ant_cli.problems import failure


@dataclass(frozen=True)
class Options:
    local: Annotated[
        bool,
        typer.Option("--local", help="Use the built-in emulator: no key, no network."),
    ] = False
    lock_file: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Use this lockfile, not the nearest claude-lock.json.",
        ),
    ] = None
    base_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The API's address, over ANTHROPIC_BASE_URL."),
    ] = None
    debug: Annotated[bool, typer.Option("--debug", help="Log each request to stderr.")] = False

    def check(self) -> None:
        for flag, value in (("--lock-file", self.lock_file), ("--base-url", self.base_url)):
            if value is not None and not value.strip():
                raise failure(f"{flag} is blank", "if its value comes from a variable, check that it is set")
            if value is not None and self.local:
                remedy = "--local has its own server and its own lockfile, so drop one of the two"
                raise failure(f"--local cannot be used with {flag}", remedy)


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command whose first parameter is `Options` a flag for each of its fields.

    Flags given before the command's name reach it through the context.
    """
    shared = [
        inspect.Parameter(
            field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type
        )
        for field in fields(Options)
    ]
    context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context)
    parameters = [context, *list(inspect.signature(command).parameters.values())[1:], *shared]

    @functools.wraps(command)
    def wrapper(context: typer.Context, **arguments: Any) -> None:
        given = {flag.name: value for flag in shared if (value := arguments.pop(flag.name)) != flag.default}
        context.obj = options = replace(context.obj or Options(), **given)
        options.check()
        command(options, **arguments)

    wrapper.__dict__["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
