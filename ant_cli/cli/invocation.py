"""One run of a command."""

from dataclasses import dataclass

from ant_cli.commands.options import Options


@dataclass(frozen=True)
class Invocation:
    options: Options
