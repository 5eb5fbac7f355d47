"""Flags that choose among sessions."""

from typing import TYPE_CHECKING, Annotated

import typer

from ant_cli.cli.completion import tracked_names

if TYPE_CHECKING:
    from ant_cli.commands.sessions.finding import Filters

Agent = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only this agent's.", autocompletion=tracked_names("agent"))
]
Deployment = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Only this deployment's.", autocompletion=tracked_names("deployment")),
]
States = Annotated[
    list[str] | None,
    typer.Option(
        "--state",
        metavar="STATE",
        help="Only those that are finished, waiting, failed, over_budget… Repeatable.",
    ),
]
Statuses = Annotated[
    list[str] | None,
    typer.Option(
        "--status",
        metavar="STATUS",
        help="The API's status: running, idle, rescheduling or terminated. Repeatable.",
    ),
]
Since = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Only those that started since then, such as 7d or 2026-03-04."),
]
OlderThan = Annotated[
    str | None, typer.Option(metavar="TIME", help="Only those that started before then, such as 30d.")
]
Grep = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Only those with this text in any thread, in any case.")
]


def filters(
    agent: Agent = None,
    deployment: Deployment = None,
    state: States = None,
    status: Statuses = None,
    since: Since = None,
    older_than: OlderThan = None,
    grep: Grep = None,
) -> "Filters":
    from ant_cli.commands.sessions.finding import Filters

    return Filters(agent, deployment, state or (), status or (), since, older_than, grep)
