"""`ant run`."""

from typing import Annotated

import typer

from ant_cli.cli import session_flags as flag
from ant_cli.cli.options import LISTING, with_options
from ant_cli.commands.options import Options

app = typer.Typer()


@app.command(epilog='Example: ant run agents/lead.md "Fix the failing test" --budget 2')
@with_options(LISTING)
def run(
    options: Options,
    agent: flag.Agent,
    message: Annotated[
        str | None,
        typer.Argument(metavar="MESSAGE", help="Else read from stdin; at a terminal, a conversation."),
    ] = None,
    draft: flag.Draft = False,
    draft_name: flag.DraftName = None,
    environment: flag.Environment = None,
    vault: flag.Vaults = None,
    memory: flag.Memory = None,
    file: flag.Files = None,
    budget: flag.Budget = None,
    title: flag.Title = None,
    model: flag.Model = None,
    system: flag.System = None,
    repo: flag.Repos = None,
    repo_token_env: flag.RepoTokenEnv = None,
    stdin: flag.Stdin = False,
    rubric: flag.Rubric = None,
    max_iterations: flag.MaxIterations = None,
    allow: flag.Allow = None,
    tool: flag.Tools = None,
    tool_timeout: flag.ToolTimeout = None,
    save: flag.Save = None,
    timeout: flag.Timeout = None,
    verbose: flag.Verbose = False,
) -> int:
    """Start a session, follow it on stderr, and print its answer."""
    from ant_cli.commands.sessions.flags import MessageFlags, RunFlags
    from ant_cli.commands.sessions.run import run
    from ant_cli.commands.sessions.starting import SessionFlags

    session_flags = SessionFlags(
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
    flags = RunFlags(allow or (), tool or (), tool_timeout, timeout, verbose, save)
    return run(options, agent, MessageFlags(message, stdin, rubric, max_iterations), session_flags, flags)
