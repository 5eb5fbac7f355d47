"""A plan for a program, and for a pull request."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

from ant_cli.project.resources import Resource
from ant_cli.reconcile.changes import Change, Claim, Create, Remove, Update
from ant_cli.reconcile.diff.access import access_of
from ant_cli.reconcile.diff.compare import Edit
from ant_cli.reconcile.diff.masking import shown_settings
from ant_cli.reconcile.plan.planner import Plan
from ant_cli.redaction import mask_text
from ant_cli.values import Json, JsonObject, map_text
from ant_cli.views.access import grants
from ant_cli.views.plans.details import Details, masked_sides
from ant_cli.views.plans.terminal import (
    call_outs,
    change_row,
    key_width,
    show_plan,
    still_live_rows,
    summary,
    widening_line,
)
from ant_cli.views.screen import Screen, problem_lines
from ant_cli.views.text import printable

# GitHub refuses a comment of more than 65,536 characters.
MOST_COMMENT_CHARACTERS = 60_000


def report_plan(screen: Screen, plan: Plan, digest: str, *, verbose: bool) -> None:
    if screen.format == "json":
        screen.out.json({**plan_as_json(plan), "digest": digest})
    elif screen.format == "markdown":
        screen.out.write(f"{plan_as_markdown(plan, verbose=verbose)}\nDigest: `{digest}`\n")
    else:
        screen.problems(plan.warnings)
        show_plan(screen.out, plan, detail=True, verbose=verbose)
        screen.out.say(f"Digest: {digest}", "dim")


def plan_as_json(plan: Plan) -> JsonObject:
    return {
        "format_version": 1,
        "changes": [_change(change, plan) for change in plan.changes],
        **({"still_live": list(plan.still_live)} if plan.still_live else {}),
        "warnings": [*(problem_lines(problem)[0].plain for problem in plan.warnings), *_call_outs(plan)],
    }


def change_lines(plan: Plan, *, verbose: bool) -> list[str]:
    details = Details(plan.pins, plan.known.keys_by_id, verbose)
    width = key_width(change.key for change in plan.changes)
    return [
        line
        for change in plan.changes
        for line in (
            change_row(change, width).plain.lstrip(),
            *(f"    {text.plain}" for text in details.of(change)),
        )
    ]


def plan_as_markdown(plan: Plan, *, verbose: bool) -> str:
    """Outside text appears only inside code blocks, where it can be neither markup nor a mention."""
    blocks = [line.plain for problem in plan.blocks for line in problem_lines(problem, "blocked")]
    warnings = [line.plain for problem in plan.warnings for line in problem_lines(problem)]
    sections = [
        ("**Blocked**\n\n", "text", blocks),
        (
            "**Needs a close look**\n\n",
            "text",
            [*_call_outs(plan), *(row.plain.lstrip() for row in still_live_rows(plan, 0))],
        ),
        ("", "diff", change_lines(plan, verbose=verbose)),
        ("**Warnings**\n\n", "text", warnings),
    ]
    shown = [(title, language, lines) for title, language, lines in sections if lines]
    room = MOST_COMMENT_CHARACTERS // max(len(shown), 1)
    parts = (title + fenced(language, lines, room) for title, language, lines in shown)
    return "\n\n".join([f"### {summary(plan).plain}", *parts]) + "\n"


def fitting(lines: list[str], room: int) -> list[str]:
    return lines[: sum(total <= room for total in accumulate(len(line) + 1 for line in lines))]


def fenced(language: str, lines: list[str], room: int) -> str:
    shown = fitting(lines, room)
    cut = [f"… and {len(lines) - len(shown):,} more lines"] if len(shown) < len(lines) else []
    text = "\n".join([*shown, *cut])
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _call_outs(plan: Plan) -> Iterator[str]:
    for change in plan.changes:
        lines = list(call_outs(change))
        # At the terminal, a create's own lines say this.
        if isinstance(change, Create) and (access := access_of(change.resource)):
            lines += (widening_line(f"{label}: {what}") for label, what in grants(access))
        yield from (f"{printable(change.key)}: {line.plain.removeprefix('! ')}" for line in lines)


def edits_as_json(edits: Iterable[Edit], names: Mapping[str, str]) -> list[JsonObject]:
    sides = ((edit.label(names), *masked_sides(edit)) for edit in edits)
    return [
        map_text({"path": path, "before": before, "after": after}, mask_text) for path, before, after in sides
    ]


def _change(change: Change, plan: Plan) -> JsonObject:
    edits = change.edits if isinstance(change, Update | Claim) else ()
    if isinstance(change, Claim) and change.old_key:
        edits = [Edit(("key",), change.old_key, change.key)]
    shared = change.shared_text if isinstance(change, Create | Update) else []
    return {
        "key": change.key,
        "kind": change.kind.name,
        "action": change.action,
        "id": _id(change),
        **({"rolls_back": change.rolls_back} if isinstance(change, Update) and change.rolls_back else {}),
        **({"shared_text": shared} if shared else {}),
        "blocked": change.blocked and mask_text(change.blocked.message),
        "edits": edits_as_json(edits, plan.known.keys_by_id),
        **({"body": _body(change.resource, plan)} if isinstance(change, Create | Update) else {}),
    }


def _body(resource: Resource, plan: Plan) -> Json:
    files = {"files": sorted(resource.bundle.files)} if resource.bundle else {}
    return map_text(shown_settings(resource, plan.pins) | files, mask_text)


def _id(change: Change) -> str | None:
    if isinstance(change, Remove | Claim):
        return change.entry.id
    return None if isinstance(change, Create) else change.remote.id
