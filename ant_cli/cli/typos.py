"""What to say of a command or a flag that does not exist. Typer's own guesses are often far-fetched."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from typer.core import TyperGroup

# One slip in four letters.
_LIKENESS = 0.75
# Steps of a release that people look for under these names.
_DONE_WITH_APPLY = {
    "promote": " To release the files, run `ant apply`.",
    "rollback": " To roll back, restore the files, as with `git revert`, and run `ant apply`.",
}


def did_you_mean(typed: str, names: Iterable[str]) -> str:
    """A sentence to append, if `typed` is a misspelling of one of the names."""
    word, by_word = typed.lstrip("-").lower(), {name.lstrip("-"): name for name in names}
    swapped = [known for known in by_word if sorted(known) == sorted(word)]
    near = swapped or get_close_matches(word, by_word, n=1, cutoff=_LIKENESS)
    return f" Did you mean {by_word[near[0]]!r}?" if near else ""


class Group(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            advice = _DONE_WITH_APPLY.get(args[0]) or did_you_mean(args[0], self.commands)
            ctx.fail(f"No such command {args[0]!r}.{advice}")
        return super().resolve_command(ctx, args)


def usage_message(error: Any) -> str:
    if guesses := getattr(error, "possibilities", None):
        return f"{error.message}.{did_you_mean(error.option_name, guesses)}"
    return str(error.format_message()).replace(": Value error, ", ": ")
