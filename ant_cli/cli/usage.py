"""`ant usage`."""

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import OBJECT, Group, choice
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.sessions import usage as steps

commands = Group()


@commands.command(example="ant usage --since 7d --by day", formats=OBJECT)
@flags.started_since
@choice(
    "--by",
    among=("agent", "version", "deployment", "model", "day"),
    default="agent",
    help="What each row stands for.",
)
def usage(cli: Invocation, since: str | None, by: str) -> ExitCode:
    return steps.usage(cli.options, by, since)
