"""`ant drafts`."""

from collections.abc import Sequence

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, argument, option
from ant_cli.commands.drafts import discarding, trying
from ant_cli.commands.exits import ExitCode

commands = Group("drafts")


@commands.command(example="ant drafts push lead --draft-name pr-42", formats=OBJECT)
@flags.tracked("agent", "agent", "Its path or name.")
@flags.draft_name
@flags.environment
def push(cli: Invocation, agent: str, draft_name: str | None, environment: str | None) -> ExitCode:
    """Store an agent's team as a draft, with your edits, and print the agent's id."""
    return trying.push(cli.options, agent, draft_name, environment)


@commands.command("list", example="ant drafts list", formats=LISTING)
def list_drafts(cli: Invocation) -> ExitCode:
    """List the workspace's drafts, with their copies."""
    return discarding.list_drafts(cli.options)


@commands.command(example="ant drafts discard --older-than 7d")
@argument("names", nargs=-1, help="By default this checkout's.")
@option("--older-than", metavar="TIME", help="Every draft that has not changed for this long, such as 7d.")
@flags.yes
def discard(cli: Invocation, names: Sequence[str], older_than: str | None, yes: bool) -> ExitCode:
    """Remove a draft's copies, and nothing else."""
    return discarding.discard(cli.options, names, older_than, yes)
