"""Completing the names of tracked resources in a shell."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import typer

from ant_cli.problems import Failure


def tracked_names(*kinds: str) -> Callable[[typer.Context, str], list[str]]:
    """With nothing to offer, the shell completes paths, which name resources too."""

    def complete(context: typer.Context, incomplete: str) -> list[str]:
        from ant_cli.project.layout import find_layout
        from ant_cli.project.lockfile import read_lockfile
        from ant_cli.project.names import short_name

        given = {
            name: value
            for scope in (context.find_root(), context)
            for name, value in scope.params.items()
            if value
        }
        layout = find_layout(
            Path.cwd(), lock_file=given.get("lock_file"), local="local" in given, target=given.get("target")
        )
        with suppress(Failure):
            entries = read_lockfile(layout.lockfile).entries.items()
            names = {
                short_name(key, layout) for key, entry in entries if not kinds or entry.kind.name in kinds
            }
            # A shell would take any other character for its own syntax.
            return sorted(
                name for name in names if re.fullmatch(r"[\w.-]+", name) and name.startswith(incomplete)
            )
        return []

    return complete
