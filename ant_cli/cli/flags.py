"""Arguments and flags that several commands share."""

from typing import Any

from ant_cli.cli.completion import tracked_names
from ant_cli.cli.parsing import Flag, argument, number, option, switch

yes = switch("--yes", "-y", help="Go ahead without asking.")
dry_run = switch("--dry-run", help="Show what would change, and write nothing.")
archived = switch("--archived", help="Include archived ones.")
limit = number("--limit", help="Stop after this many.")


def tracked(name: str, kind: str, help: str = "Its path, name or id.", **settings: Any) -> Flag:
    return argument(name, help=help, shell_complete=tracked_names(kind), **settings)


def tracked_option(*names: str, kind: str, help: str, metavar: str = "NAME", **settings: Any) -> Flag:
    return option(*names, metavar=metavar, help=help, shell_complete=tracked_names(kind), **settings)


def paths(help: str) -> Flag:
    return argument("paths", nargs=-1, help=help)


session = argument("session", help="An id, or `last` for this project's latest.")
session_or_export = argument("session", help="An id, `last` for this project's latest, or an exported file.")

environment = tracked_option(
    "--environment", kind="environment", help="By default the one beside the agent, or the only one tracked."
)
draft_name = option(
    "--draft-name",
    metavar="NAME",
    help="Name the draft. By default, after your user, folder and branch.",
    may_be_blank=True,
)

event_types = option(
    "--type", "types", metavar="TYPE", multiple=True, help="Only these events, such as agent.*."
)
timeout = option("--timeout", metavar="TIME", help="Give up after this long, such as 90s or 10m.")
every_event = switch("--verbose", "-v", help="Show every event, with inputs and results whole.")

started_since = option(
    "--since", metavar="TIME", help="Only those that started since then, such as 7d or 2026-03-04."
)
states = option(
    "--state",
    "states",
    metavar="STATE",
    multiple=True,
    help="Only those that are finished, waiting, failed, over_budget and so on.",
)
