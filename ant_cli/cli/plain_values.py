"""Keeping Pydantic out of a command whose values need no converting.

Typer passes text and defaults through it too, and importing it would take a sixth of a small apply.
"""

from collections.abc import Callable
from functools import cache, partialmethod
from typing import Any, get_type_hints

from typer.core import TyperArgument, TyperOption

_TEXT = (str, str | None, list[str] | None)


def pass_plain_values() -> None:
    """A number, a choice or a path that was typed is still converted and checked by Typer."""
    # Typer takes no class of ours for a parameter, and makes some itself, such as --help.
    parameter_types: tuple[Any, ...] = (TyperArgument, TyperOption)
    for parameter_type in parameter_types:
        parameter_type.process_value = partialmethod(_process_value, parameter_type.process_value)


def _process_value(parameter: Any, convert: Callable[..., Any], ctx: Any, value: Any) -> Any:
    # Whatever was typed is text, so a number is a default.
    is_default = value is None or type(value) in (int, float)
    is_plain = is_default or parameter.name in _text_parameters(ctx.command.callback)
    if not is_plain or (parameter.required and not value):
        return convert(parameter, ctx, value)
    return parameter.callback(ctx, parameter, value) if parameter.callback else value


@cache
def _text_parameters(command: Callable[..., Any] | None) -> set[str]:
    return {name for name, hint in get_type_hints(command).items() if hint in _TEXT} if command else set()
