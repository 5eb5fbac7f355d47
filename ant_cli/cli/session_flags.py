"""Arguments and flags that the commands about sessions share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ant_cli.cli.completion import tracked_names
from ant_cli.commands.options import refuse_blanks

if TYPE_CHECKING:
    from ant_cli.commands.sessions.flags import MessageFlags, RunFlags
    from ant_cli.commands.sessions.starting import SessionFlags

Session = Annotated[
    str, typer.Argument(metavar="SESSION", help="An id, or `last` for this project's latest.")
]
SessionOrExport = Annotated[
    str,
    typer.Argument(metavar="SESSION", help="An id, `last` for this project's latest, or an exported file."),
]
Thread = Annotated[str, typer.Argument(metavar="THREAD", help="An id, an agent's name, or `primary`.")]
Call = Annotated[
    str | None, typer.Argument(metavar="CALL", help="The call's id; needed only if several wait.")
]
Agent = Annotated[
    str,
    typer.Argument(
        metavar="AGENT",
        help="An agent or a deployment: its path, name or id.",
        autocompletion=tracked_names("agent", "deployment"),
    ),
]

Environment = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="By default the one beside the agent, or the only one tracked.",
        autocompletion=tracked_names("environment"),
    ),
]
Vaults = Annotated[
    list[str] | None,
    typer.Option(
        "--vault", metavar="NAME", help="Attach a vault. Repeatable.", autocompletion=tracked_names("vault")
    ),
]
Memory = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME[:ro|:rw]",
        help="Attach a memory store, read-write unless :ro. Repeatable.",
        autocompletion=tracked_names("memory_store"),
    ),
]
Files = Annotated[
    list[str] | None,
    typer.Option("--file", metavar="PATH", help="Upload and mount a file, or a file id. Repeatable."),
]
Budget = Annotated[str | None, typer.Option(metavar="DOLLARS", help="Pause the session at this cost.")]
Title = Annotated[str | None, typer.Option(metavar="TEXT", help="The session's title.")]
Model = Annotated[str | None, typer.Option(metavar="ID", help="Override the agent's model.")]
System = Annotated[str | None, typer.Option(metavar="TEXT", help="Override the agent's system prompt.")]

Draft = Annotated[bool, typer.Option("--draft", help="Run the files as they are now, without applying them.")]
DraftName = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Name the draft. By default, after your user, folder and branch."),
]

Repos = Annotated[
    list[str] | None,
    typer.Option(
        "--repo", metavar="URL[#REF]", help="Mount a GitHub repository, at a branch or a commit. Repeatable."
    ),
]
RepoTokenEnv = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The variable that holds a token for --repo. Else none is sent."),
]

Stdin = Annotated[bool, typer.Option("--stdin", help="Add stdin after the message.")]
Rubric = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Have the agent revise its work until it meets this rubric."),
]
MaxIterations = Annotated[
    int | None,
    typer.Option(min=1, max=20, metavar="N", help="How many times --rubric is graded at most; 3 by default."),
]

Allow = Annotated[
    list[str] | None,
    typer.Option(metavar="TOOL", help="Approve this tool's calls: bash, github.* or *. Repeatable."),
]
Tools = Annotated[
    list[str] | None,
    typer.Option(
        "--tool",
        metavar="NAME=COMMAND",
        help="Answer a custom tool: JSON on the command's stdin, the result from its stdout. Repeatable.",
    ),
]
ToolTimeout = Annotated[
    str | None, typer.Option(metavar="TIME", help="How long each --tool call may take; 60s by default.")
]
Save = Annotated[str | None, typer.Option(metavar="FILE", help="Export the session to this file as it goes.")]

Types = Annotated[
    list[str] | None,
    typer.Option("--type", metavar="TYPE", help="Only these events, such as agent.*. Repeatable."),
]
Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="Only events since then: 10m, or an ISO time.")
]
Follow = Annotated[bool, typer.Option("--follow", "-f", help="Stay on after the work is over.")]
Timeout = Annotated[
    str | None, typer.Option(metavar="TIME", help="Give up after this long, such as 90s or 10m.")
]
Verbose = Annotated[
    bool, typer.Option("--verbose", "-v", help="Show every event, with inputs and results whole.")
]


def of_message(described: str) -> Callable[..., "MessageFlags"]:
    def flags(
        message: Annotated[str | None, typer.Argument(metavar="MESSAGE", help=described)] = None,
        stdin: Stdin = False,
        rubric: Rubric = None,
        max_iterations: MaxIterations = None,
    ) -> "MessageFlags":
        from ant_cli.commands.sessions.flags import MessageFlags

        return MessageFlags(message, stdin, rubric, max_iterations)

    return flags


def of_session(
    draft: Draft = False,
    draft_name: DraftName = None,
    environment: Environment = None,
    vault: Vaults = None,
    memory: Memory = None,
    file: Files = None,
    budget: Budget = None,
    title: Title = None,
    model: Model = None,
    system: System = None,
    repo: Repos = None,
    repo_token_env: RepoTokenEnv = None,
) -> "SessionFlags":
    from ant_cli.commands.sessions.starting import SessionFlags

    return SessionFlags(
        environment=environment,
        vaults=vault or (),
        memory=memory or (),
        files=file or (),
        budget=budget,
        title=title,
        model=model,
        system=system,
        repos=repo or (),
        repo_token_env=repo_token_env,
        draft=draft,
        draft_name=draft_name,
    )


def of_run(
    allow: Allow = None,
    tool: Tools = None,
    tool_timeout: ToolTimeout = None,
    save: Save = None,
    timeout: Timeout = None,
    verbose: Verbose = False,
) -> "RunFlags":
    from ant_cli.commands.sessions.flags import RunFlags

    refuse_blanks(save=save)
    return RunFlags(allow or (), tool or (), tool_timeout, timeout, verbose, Path(save) if save else None)
