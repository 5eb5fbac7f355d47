"""`ant plan`, `apply` and `destroy`."""

from collections.abc import Sequence

from ant_cli.cli import flags
from ant_cli.cli.exits import ExitCode
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import Group, bundle, number, option, switch
from ant_cli.ops.options import DEFAULT_CONCURRENCY
from ant_cli.ops.plan import CheckedFiles, PlanOptions, check_files
from ant_cli.problems import failure
from ant_cli.project.discover import untracked_keys
from ant_cli.quantities import count

commands = Group()

_paths = flags.paths("Files, folders or globs, added to what the lockfile already tracks.")
_verbose = switch("--verbose", "-v", help="List unchanged resources, and show values whole.")
_plan_flags = bundle(
    "options",
    PlanOptions,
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
    number("--concurrency", most=256, default=DEFAULT_CONCURRENCY, help="How many requests run at once."),
)


@commands.command(example="ant apply .")
@_paths
@flags.yes
@flags.dry_run
@option("--expect", metavar="DIGEST", help="Apply only if the plan has this digest, from `ant plan`.")
@_plan_flags
@_verbose
def apply(
    cli: Invocation,
    paths: Sequence[str],
    dry_run: bool,
    expect: str | None,
    options: PlanOptions,
    verbose: bool,
) -> ExitCode:
    files = check_files(cli.checkout, paths, options)
    may_offer = not (cli.yes or dry_run or paths or options.only) and cli.can_ask
    if may_offer and (offered := _offer_untracked(cli, files)):
        files = check_files(cli.checkout, offered, options)
    found = cli.run(files.read_server(lenient=dry_run), importing=("ant_cli.cli.review", "filelock"))
    from ant_cli.cli.review import review_and_write

    return review_and_write(cli, files, found, dry_run=dry_run, expect=expect, verbose=verbose)


@commands.command(example="ant plan . --exit-code --format markdown", formats=("text", "json", "markdown"))
@_paths
@switch("--exit-code", help="Exit with 2 if changes are pending, 3 if the plan is blocked.")
@_plan_flags
@_verbose
def plan(
    cli: Invocation, paths: Sequence[str], exit_code: bool, options: PlanOptions, verbose: bool
) -> ExitCode:
    files = check_files(cli.checkout, paths, options)
    planned = files.plan(cli.run(files.read_server(), importing=["ant_cli.views.plans.reports"]))
    from ant_cli.views.plans.reports import report_plan

    report_plan(cli.screen, planned.plan, planned.digest, verbose=verbose)
    if not exit_code or not (planned.plan.changes or planned.plan.still_live):
        return ExitCode.DONE
    return ExitCode.PLAN_BLOCKED if planned.plan.blocks else ExitCode.CHANGES_PENDING


@commands.command(example="ant destroy --target staging")
@flags.yes
@flags.dry_run
@switch("--force", help="Remove what was changed on the server too.")
def destroy(cli: Invocation, dry_run: bool, force: bool) -> ExitCode:
    if not (cli.options.target or cli.options.lock_file):
        remedy = "add --target NAME or --lock-file FILE; the default target is never assumed"
        raise failure("say what is to be destroyed", remedy)
    from ant_cli.cli.review import review_and_destroy

    return review_and_destroy(cli, dry_run=dry_run, force=force)


def _offer_untracked(cli: Invocation, files: CheckedFiles) -> list[str]:
    keys, screen = untracked_keys(files.project.layout, files.project.resources), cli.screen
    if not keys:
        return []
    screen.out.say(f"Found {count(len(keys), 'resource')} that the lockfile does not track:")
    for key in keys:
        screen.out.say(f"  {key}")
    accepted = cli.ask("Add to the plan? [Y/n]") in (None, "", "y", "yes")
    return [str(cli.checkout.layout.path_for(key)) for key in keys] if accepted else []
