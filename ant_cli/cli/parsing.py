"""How commands and flags are declared, on top of Click."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import click

from ant_cli.ops.options import BLANK_REMEDY, Options
from ant_cli.problems import failure

Flag = Callable[[Callable[..., Any]], Callable[..., Any]]

OBJECT = ("text", "json")
LISTING = ("text", "json", "jsonl")

# One slip in four letters. Click's own guesses are often far-fetched.
_LIKENESS = 0.75
# Steps of a release that people look for under these names.
_DONE_WITH_APPLY = {
    "promote": " To release the files, run `ant apply`.",
    "rollback": " To roll back, restore the files, as with `git revert`, and run `ant apply`.",
}


def switch(*names: str, help: str, **settings: Any) -> Flag:
    return click.option(*names, is_flag=True, help=help, **settings)


def option(*names: str, metavar: str, help: str, may_be_blank: bool = False, **settings: Any) -> Flag:
    callback = None if may_be_blank else _refuse_blank
    help += " Repeatable." * settings.get("multiple", False)
    return click.option(*names, metavar=metavar, help=help, callback=callback, **settings)


def number(*names: str, help: str, most: int | None = None, **settings: Any) -> Flag:
    whole = click.IntRange(1, most)
    return click.option(*names, metavar="N", help=help, type=whole, show_default=True, **settings)


def choice(*names: str, among: Sequence[str], help: str, **settings: Any) -> Flag:
    return click.option(*names, type=click.Choice(among), help=help, show_default=True, **settings)


def argument(name: str, *, help: str, **settings: Any) -> Flag:
    return click.argument(name, help=help, **settings)


def bundle(name: str, make: Callable[..., object], *flags: Flag) -> Flag:
    """Declares the flags, and gives the command one value, `name`, that is made from them all."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def bundled(cli: object, **values: Any) -> Any:
            own = {member: values.pop(member) for member in members}
            return function(cli, **values, **{name: make(**own)})

        members = [str(parameter.name) for parameter in _parameters(flags)]
        for flag in reversed(flags):
            flag(bundled)
        return bundled

    return decorate


def _parameters(flags: Iterable[Flag]) -> list[click.Parameter]:
    holder = click.Command(None)
    for flag in flags:
        flag(holder)
    return holder.params


def _refuse_blank(_: click.Context, parameter: click.Parameter, given: object) -> object:
    """A flag whose variable was not set must not pass for one that was left out."""
    values = given if isinstance(given, tuple) else (given,)
    if any(isinstance(value, str) and not value.strip() for value in values):
        raise failure(f"{parameter.opts[0]} is blank", BLANK_REMEDY)
    return given


# These work before or after the command's name.
GLOBAL_FLAGS = _parameters(
    [
        switch("--local", help="Use the built-in emulator: no key, no network."),
        option("--target", metavar="NAME", help="Use this target from ant.yaml, such as staging."),
        option("--lock-file", metavar="FILE", help="Use this lockfile, not the nearest claude-lock.json."),
        option("--base-url", metavar="URL", help="The API's address."),
        option("--profile", metavar="NAME", help="Use this stored profile's credentials."),
        option("--workspace-id", metavar="ID", help="The workspace, for a key that spans several."),
        switch("--debug", help="Log each request to stderr."),
    ]
)


class Command(click.Command):
    """Its function takes an `Invocation` and then its own flags. It may be async, and return an exit code."""

    def __init__(self, *, example: str, formats: Sequence[str] = ("text",), **settings: Any) -> None:
        super().__init__(epilog=f"Example: {example}", **settings)
        self._formats = formats
        described = f"One of {', '.join(formats)}."
        format_flag = click.Option(["--format"], metavar="FORMAT", help=described, hidden=len(formats) == 1)
        self.params += [format_flag, *GLOBAL_FLAGS]

    def invoke(self, ctx: click.Context) -> Any:
        # Not before, since the help has no use for the client.
        from ant_cli.cli.invocation import Invocation

        before, own = ctx.find_root().params, dict(ctx.params)
        shared = {
            name: own.pop(name) or before[name] for name in ("format", *(it.name for it in GLOBAL_FLAGS))
        }
        output_format, debug = shared.pop("format") or "text", shared.pop("debug")
        if output_format not in self._formats:
            raise failure(f"`{ctx.command_path}` has no such format", f"use {', '.join(self._formats)}")
        assert self.callback
        with Invocation(Options(**shared), output_format, debug=debug, yes=own.pop("yes", False)) as cli:
            result = self.callback(cli, **own)
            return cli.run(result) if inspect.iscoroutine(result) else result


class Group(click.Group):
    command_class = Command

    def __init__(self, name: str | None = None, **settings: Any) -> None:
        super().__init__(name, no_args_is_help=False, **settings)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            advice = _DONE_WITH_APPLY.get(args[0]) or _did_you_mean(args[0], names)
            ctx.fail(f"No such command {args[0]!r}.{advice}")
        return super().resolve_command(ctx, args)


def usage_message(error: click.UsageError) -> str:
    if isinstance(error, click.NoSuchOption):
        return error.message + _did_you_mean(error.option_name, error.possibilities or ())
    return error.format_message()


def _did_you_mean(typed: str, names: Iterable[str]) -> str:
    """A sentence to append, if `typed` is a misspelling of one of the names."""
    word, by_word = typed.lstrip("-").lower(), {name.lstrip("-"): name for name in names}
    swapped = [known for known in by_word if sorted(known) == sorted(word)]
    near = swapped or get_close_matches(word, by_word, n=1, cutoff=_LIKENESS)
    return f" Did you mean {by_word[near[0]]!r}?" if near else ""
