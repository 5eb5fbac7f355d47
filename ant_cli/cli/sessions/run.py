"""`ant run`, and the flags that `sessions create` and `sessions resume` share with it."""

from ant_cli.cli import flags
from ant_cli.cli.completion import tracked_names
from ant_cli.cli.exits import ExitCode
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, Flag, Group, argument, bundle, number, option, switch
from ant_cli.cli.sessions.conversation import converse
from ant_cli.cli.sessions.inputs import MessageFlags, RunFlags
from ant_cli.ops.sessions.starting import SessionOptions

commands = Group()

agent_or_deployment = argument(
    "agent",
    help="An agent or a deployment: its path, name or id.",
    shell_complete=tracked_names("agent", "deployment"),
)


def message_flags(help: str) -> Flag:
    return bundle(
        "message",
        MessageFlags,
        argument("text", metavar="[MESSAGE]", required=False, help=help),
        switch("--stdin", help="Add stdin after the message."),
        option("--rubric", metavar="FILE", help="Have the agent revise its work until it meets this rubric."),
        number("--max-iterations", most=20, help="How many times --rubric is graded at most; 3 by default."),
    )


session_flags = bundle(
    "settings",
    SessionOptions,
    switch("--draft", help="Run the files as they are now, without applying them."),
    flags.draft_name,
    flags.environment,
    flags.tracked_option("--vault", "vaults", kind="vault", multiple=True, help="Attach a vault."),
    flags.tracked_option(
        "--memory",
        kind="memory_store",
        metavar="NAME[:ro|:rw]",
        multiple=True,
        help="Attach a memory store, read-write unless :ro.",
    ),
    option("--file", "files", metavar="PATH", multiple=True, help="Upload and mount a file, or a file id."),
    option("--budget", metavar="DOLLARS", help="Pause the session at this cost."),
    option("--title", metavar="TEXT", may_be_blank=True, help="The session's title."),
    option("--model", metavar="ID", help="Override the agent's model."),
    option("--system", metavar="TEXT", may_be_blank=True, help="Override the agent's system prompt."),
    option(
        "--repo",
        "repos",
        metavar="URL[#REF]",
        multiple=True,
        help="Mount a GitHub repository, at a branch or a commit.",
    ),
    option(
        "--repo-token-env",
        metavar="NAME",
        help="The variable that holds a token for --repo. Else none is sent.",
    ),
)

answer_flags = (
    option(
        "--allow",
        metavar="TOOL",
        multiple=True,
        may_be_blank=True,
        help="Approve this tool's calls: bash, github.* or *.",
    ),
    option(
        "--tool",
        "tools",
        metavar="NAME=COMMAND",
        multiple=True,
        help="Answer a custom tool: JSON on the command's stdin, the result from its stdout.",
    ),
    option("--tool-timeout", metavar="TIME", help="How long each --tool call may take; 60s by default."),
)

run_flags = bundle(
    "options",
    RunFlags,
    *answer_flags,
    option("--save", metavar="FILE", help="Export the session to this file as it goes."),
    flags.timeout,
    flags.every_event,
)


@commands.command(example='ant run agents/lead.md "Fix the failing test" --budget 2', formats=LISTING)
@agent_or_deployment
@message_flags("With none, read stdin; or at a terminal, start a conversation.")
@session_flags
@run_flags
def run(
    cli: Invocation, agent: str, message: MessageFlags, settings: SessionOptions, options: RunFlags
) -> ExitCode:
    return converse(cli, options, lambda conversation: conversation.start(agent, message, settings))
