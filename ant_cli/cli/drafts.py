"""`ant drafts`."""

from collections.abc import Sequence

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, argument, option
from ant_cli.ops import drafts
from ant_cli.problems import Failure
from ant_cli.quantities import count
from ant_cli.views import drafts as view

commands = Group("drafts")


@commands.command(example="ant drafts push lead --draft-name pr-42", formats=OBJECT)
@flags.tracked("agent", "agent", "Its path or name.")
@flags.draft_name
@flags.environment
async def push(cli: Invocation, agent: str, draft_name: str | None, environment: str | None) -> None:
    """Store an agent's team as a draft, with your edits, and print the agent's id."""
    cli.on(drafts.Draft, lambda draft: view.show_copied(cli.screen, draft))
    view.show_pushed(cli.screen, *await drafts.push(cli.checkout, agent, draft_name, environment))


@commands.command("list", example="ant drafts list", formats=LISTING)
async def list_drafts(cli: Invocation) -> None:
    """List the workspace's drafts, with their copies."""
    view.show_drafts(cli.screen, await drafts.list_drafts(cli.checkout))


@commands.command(example="ant drafts discard --older-than 7d")
@argument("names", nargs=-1, help="By default this checkout's.")
@option("--older-than", metavar="TIME", help="Every draft that has not changed for this long, such as 7d.")
@flags.yes
def discard(cli: Invocation, names: Sequence[str], older_than: str | None) -> None:
    """Remove a draft's copies, and nothing else."""
    if not (chosen := cli.run(drafts.plan_discards(cli.checkout, names, older_than))):
        return cli.screen.out.say("Nothing to discard.")
    view.show_copies(cli.screen, [it.draft for it in chosen])
    if blocks := [problem for it in chosen for problem in it.plan.blocks]:
        raise Failure(*blocks)
    what = f"{count(len(chosen), 'draft')} of {count(sum(len(it.draft.copies) for it in chosen), 'resource')}"
    cli.confirm(f"Discard {what}, for good?")
    cli.run(drafts.discard(cli.checkout, chosen))
    return cli.screen.out.say(f"Discarded {what}.")
