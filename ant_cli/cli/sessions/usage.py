"""`ant usage`."""

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import OBJECT, Group, choice
from ant_cli.ops.sessions import inspecting
from ant_cli.views.sessions.usage import show_usage

commands = Group()


@commands.command(example="ant usage --since 7d --by day", formats=OBJECT)
@flags.started_since
@choice(
    "--by",
    among=("agent", "version", "deployment", "model", "day"),
    default="agent",
    help="What each row stands for.",
)
async def usage(cli: Invocation, since: str | None, by: str) -> None:
    show_usage(cli.screen, await inspecting.usage(cli.checkout, by, since))
