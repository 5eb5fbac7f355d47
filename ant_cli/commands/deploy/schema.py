"""`ant schema`."""

from ant_cli.commands.exits import ExitCode
from ant_cli.problems import closest, failure
from ant_cli.validation.editor_schema import SCHEMA_NAMES, editor_schema
from ant_cli.views.screen import Screen


def run_schema(name: str) -> ExitCode:
    if name not in SCHEMA_NAMES:
        near = closest(name.lower(), SCHEMA_NAMES)
        remedy = f"did you mean `{near}`?" if near else f"use one of {', '.join(SCHEMA_NAMES)}"
        raise failure(f"there is no schema for {name}", remedy)
    Screen().out.json(editor_schema(name))
    return ExitCode.DONE
