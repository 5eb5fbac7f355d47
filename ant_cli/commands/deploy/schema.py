"""`ant schema`."""

from ant_cli.commands.exits import ExitCode
from ant_cli.problems import failure
from ant_cli.validation.editor_schema import SCHEMA_NAMES, editor_schema
from ant_cli.views.screen import Screen


def run_schema(name: str) -> ExitCode:
    if name not in SCHEMA_NAMES:
        raise failure(f"there is no schema for {name}", f"use one of {', '.join(SCHEMA_NAMES)}")
    Screen().out.json(editor_schema(name))
    return ExitCode.DONE
