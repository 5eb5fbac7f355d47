"""The commands that read the files and make no request: `validate`, `schema`, `status` and `id`."""

from collections.abc import Sequence

import click

from ant_cli.cli import flags
from ant_cli.cli.completion import tracked_names
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, argument, switch
from ant_cli.commands.deploy.schema import run_schema
from ant_cli.commands.deploy.status import run_status
from ant_cli.commands.deploy.validate import run_validate
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.ids import tracked_id

commands = Group()


@commands.command(example="ant validate --strict --format github", formats=("text", "json", "github"))
@flags.paths("Files, folders or globs, added to what the lockfile already tracks.")
@switch("--strict", help="Count warnings as errors.")
def validate(cli: Invocation, paths: Sequence[str], strict: bool) -> ExitCode:
    return run_validate(cli.options, paths, strict=strict)


@commands.command(example="ant schema agent > agent.schema.json", formats=OBJECT)
@argument(
    "kind",
    help="agent, deployment, environment, memory_store, skill or vault;"
    " or tools or mcp_servers, for an included file.",
)
def schema(cli: Invocation, kind: str) -> ExitCode:
    return run_schema(kind)


@commands.command(example="ant status", formats=LISTING)
def status(cli: Invocation) -> ExitCode:
    return run_status(cli.options)


@commands.command("id", example="AGENT_ID=$(ant id reviewer)")
@argument("name", help="A tracked file's path or name.", shell_complete=tracked_names())
def print_id(cli: Invocation, name: str) -> None:
    click.echo(tracked_id(cli.options, name))
