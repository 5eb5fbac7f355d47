"""`ant plan`, `apply` and `destroy`."""

from collections.abc import Sequence

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import Group, bundle, number, option, switch
from ant_cli.commands.deploy.apply import run_apply
from ant_cli.commands.deploy.planning import run_plan
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import DEFAULT_CONCURRENCY, PlanFlags

commands = Group()

_paths = flags.paths("Files, folders or globs, added to what the lockfile already tracks.")
_plan_flags = bundle(
    "options",
    PlanFlags,
    switch("--force", help="Overwrite changes made on the server; recreate what is gone from it."),
    switch("--prune", help="Archive resources whose files are gone (skills are deleted)."),
    switch("--upgrade", help="Move GitHub skills to their newest commit."),
    switch("--adopt", help="Track a live resource that has a new file's name."),
    switch("--allow-duplicates", help="Create a resource even if a live one has its name."),
    option(
        "--only", metavar="PATH", multiple=True, help="Only this file, folder or glob, and what it needs."
    ),
    switch(
        "--no-validate", "validate", flag_value=False, default=True, help="Skip the checks of `ant validate`."
    ),
    switch("--verbose", "-v", help="List unchanged resources, and show values whole."),
    number("--concurrency", most=256, default=DEFAULT_CONCURRENCY, help="How many requests run at once."),
)


@commands.command(example="ant apply .")
@_paths
@flags.yes
@flags.dry_run
@option("--expect", metavar="DIGEST", help="Apply only if the plan has this digest, from `ant plan`.")
@_plan_flags
def apply(
    cli: Invocation, paths: Sequence[str], yes: bool, dry_run: bool, expect: str | None, options: PlanFlags
) -> ExitCode:
    return run_apply(cli.options, paths, options, yes=yes, dry_run=dry_run, expect=expect)


@commands.command(example="ant plan . --exit-code --format markdown", formats=("text", "json", "markdown"))
@_paths
@switch("--exit-code", help="Exit with 2 if changes are pending, 3 if the plan is blocked.")
@_plan_flags
def plan(cli: Invocation, paths: Sequence[str], exit_code: bool, options: PlanFlags) -> ExitCode:
    return run_plan(cli.options, paths, options, exit_code=exit_code)


@commands.command(example="ant destroy --target staging")
@flags.yes
@flags.dry_run
@switch("--force", help="Remove what was changed on the server too.")
def destroy(cli: Invocation, yes: bool, dry_run: bool, force: bool) -> ExitCode:
    from ant_cli.commands.deploy.destroy import run_destroy

    return run_destroy(cli.options, yes=yes, dry_run=dry_run, force=force)
