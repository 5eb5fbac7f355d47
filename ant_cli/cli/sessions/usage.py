"""`ant usage`."""

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import OBJECT, Group, bundle, option, switch
from ant_cli.ops.sessions import inspecting
from ant_cli.ops.sessions.inspecting import UsageOptions
from ant_cli.views.sessions.usage import show_usage

commands = Group()


@commands.command(example="ant usage --agent lead --by version --states --since 7d", formats=(*OBJECT, "csv"))
@bundle(
    "options",
    UsageOptions,
    option(
        "--by",
        metavar="GROUPING",
        default="agent",
        show_default=True,
        help="What each row stands for: agent, version, deployment, model, day or metadata.KEY.",
    ),
    flags.tracked_option("--agent", kind="agent", help="Only the sessions that this agent led."),
    flags.tracked_option("--deployment", kind="deployment", help="Only this deployment's."),
    flags.started_since,
    option("--until", metavar="TIME", help="Only those that started before then."),
    switch("--states", help="Count how the sessions ended. It takes a request for each."),
)
async def usage(cli: Invocation, options: UsageOptions) -> None:
    show_usage(cli.screen, await inspecting.usage(cli.checkout, options), with_states=options.states)
