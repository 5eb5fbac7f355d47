"""The commands that read the files and make no request: `validate`, `access`, `schema`, `status` and `id`."""

from collections.abc import Sequence

import click

from ant_cli.cli import flags
from ant_cli.cli.completion import tracked_names
from ant_cli.cli.exits import ExitCode
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, argument, switch
from ant_cli.ops import status as statuses
from ant_cli.ops import validate as validating
from ant_cli.problems import failure, has_errors
from ant_cli.project.names import tracked_id
from ant_cli.validation.editor_schema import SCHEMA_NAMES, editor_schema
from ant_cli.views.access import show_access
from ant_cli.views.problem_reports import show_report
from ant_cli.views.status import show_status

commands = Group()


@commands.command(example="ant validate --strict --format github", formats=("text", "json", "github"))
@flags.paths("Files, folders or globs, added to what the lockfile already tracks.")
@switch("--strict", help="Count warnings as errors.")
def validate(cli: Invocation, paths: Sequence[str], strict: bool) -> ExitCode:
    found = validating.validate(cli.checkout, paths, strict=strict)
    show_report(cli.screen, found.problems, found.resources, found.cases)
    return ExitCode.ERROR if has_errors(found.problems) else ExitCode.DONE


@commands.command(example="ant access --format markdown", formats=("text", "json", "markdown"))
@flags.paths("Files, folders or globs, with what they refer to. Else the whole project.")
def access(cli: Invocation, paths: Sequence[str]) -> None:
    show_access(cli.screen, validating.review_access(cli.checkout, paths))


@commands.command(example="ant schema agent > agent.schema.json", formats=OBJECT)
@argument(
    "kind",
    help="agent, deployment, environment, memory_store, skill or vault;"
    " or tools or mcp_servers, for an included file.",
)
def schema(cli: Invocation, kind: str) -> None:
    if kind not in SCHEMA_NAMES:
        raise failure(f"there is no schema for {kind}", f"use one of {', '.join(SCHEMA_NAMES)}")
    cli.screen.out.json(editor_schema(kind))


@commands.command(example="ant status", formats=LISTING)
def status(cli: Invocation) -> None:
    files, screen = statuses.status(cli.checkout), cli.screen
    screen.listing(
        [file.as_json() for file in files], "tracked resources", lambda: show_status(screen.out, files)
    )


@commands.command("id", example="AGENT_ID=$(ant id reviewer)")
@argument("name", help="A tracked file's path or name.", shell_complete=tracked_names())
def print_id(cli: Invocation, name: str) -> None:
    click.echo(tracked_id(name, cli.checkout.layout, cli.checkout.lock.entries))
