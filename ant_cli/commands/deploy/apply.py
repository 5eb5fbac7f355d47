"""The first half of `ant apply`: load the files, check them, and read the server."""

from collections.abc import Sequence

from ant_cli.commands.context import Context
from ant_cli.commands.deploy.planning import CheckedFiles, check_files
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options, PlanFlags, refuse_blanks
from ant_cli.project.discover import untracked_keys
from ant_cli.views.text import count

_NEEDED_LATER = ("ant_cli.commands.deploy.writing", "filelock")


def run_apply(
    options: Options, paths: Sequence[str], flags: PlanFlags, *, yes: bool, dry_run: bool, expect: str | None
) -> ExitCode:
    refuse_blanks(expect=expect)
    context = Context(options)
    files = check_files(context, paths, flags)
    may_offer = not (yes or dry_run or paths or flags.only) and context.screen.can_ask
    if may_offer and (offered := _offer_untracked(context, files)):
        files = check_files(context, offered, flags)
    files.require_resources()

    with context.connect(files.project, flags.concurrency) as connection:
        found = files.read_server(connection, lenient=dry_run, importing=_NEEDED_LATER)
        from ant_cli.commands.deploy.writing import review_and_write

        return review_and_write(connection, files, found, yes=yes, dry_run=dry_run, expect=expect)


def _offer_untracked(context: Context, files: CheckedFiles) -> list[str]:
    keys, screen = untracked_keys(files.project.layout, files.project.resources), context.screen
    if not keys:
        return []
    screen.out.say(f"Found {count(len(keys), 'resource')} that the lockfile does not track:")
    for key in keys:
        screen.out.say(f"  {key}")
    accepted = screen.ask("Add to the plan? [Y/n]") in (None, "", "y", "yes")
    return [str(context.layout.path_for(key)) for key in keys] if accepted else []
