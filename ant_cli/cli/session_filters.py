"""Flags that choose among sessions."""

from typing import Annotated

import typer

from ant_cli.cli.completion import tracked_names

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
