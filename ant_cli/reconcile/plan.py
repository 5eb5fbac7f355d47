"""A whole project's plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ant_cli.kinds import rank
from ant_cli.problems import Location, Problem, warning
from ant_cli.project.loader import Project
from ant_cli.project.resources import Pin
from ant_cli.reconcile.changes import Change, Create, Remove, Unchanged, Update
from ant_cli.reconcile.decide import Known, decide
from ant_cli.reconcile.records import stored_pin

# Stands for a version that a write in this plan will make.
NEXT = "next"


@dataclass(frozen=True)
class Plan:
    # Dependencies come before what needs them, and removals last.
    changes: Sequence[Change]
    unchanged: Sequence[Unchanged]
    warnings: Sequence[Problem]
    known: Known
    # What each key will be. One that has no id yet has its key in place of one.
    pins: dict[str, Pin]

    @property
    def blocks(self) -> list[Problem]:
        return [change.blocked for change in self.changes if change.blocked]


def make_plan(project: Project, known: Known, *, prune: bool) -> Plan:
    pins: dict[str, Pin] = {}
    changes: list[Change] = []
    unchanged: list[Unchanged] = []
    for key, resource in project.resources.items():
        decision = decide(resource, known, pins)
        pins[key] = _pin_after(decision)
        if isinstance(decision, Unchanged):
            unchanged.append(decision)
        else:
            changes.append(decision)

    warnings = [problem for decision in unchanged for problem in decision.warnings]
    orphans = sorted(known.entries.keys() - pins.keys(), key=lambda k: (-rank(known.entries[k].kind), k))
    if prune:
        changes.extend(_removals(orphans, project, known, pins))
    else:
        warnings.extend(_orphan_warning(key, known, project) for key in orphans)
    return Plan(changes, unchanged, warnings, known, pins)


def _pin_after(decision: Create | Update | Unchanged) -> Pin:
    version = NEXT if decision.kind.version_field else None
    if isinstance(decision, Create):
        return Pin(decision.key, version)
    pin = stored_pin(decision.kind, decision.remote.body)
    # Overwriting drift with what the server already has makes no version, but an upload always does.
    if isinstance(decision, Update) and (decision.edits or decision.resource.bundle):
        return Pin(pin.id, version)
    return pin


def _removals(orphans: list[str], project: Project, known: Known, pins: dict[str, Pin]) -> Iterator[Remove]:
    in_use = {pin.id: key for key, pin in pins.items()}
    for key in orphans:
        entry, blocked = known.entries[key], None
        location = Location(project.layout.lockfile)
        if entry.id in in_use:
            message = f"{key} has the same id as {in_use[entry.id]}, which is still in use"
            blocked = Problem(message, f"delete the entry {key} from the lockfile", location)
        elif key in project.out_of_reach:
            message = f"{key} is outside the project and its folder is missing, as in a partial checkout"
            remedy = "check that folder out; if it really was deleted, create it empty and prune again"
            blocked = Problem(message, remedy, location)
        yield Remove(key, entry, blocked)


def _orphan_warning(key: str, known: Known, project: Project) -> Problem:
    entry = known.entries[key]
    gone = "no agent lists it any more" if entry.revision else "its file is gone"
    remedy = f"--prune will {entry.kind.removal} it; if it was moved, change its key here to keep the id"
    return warning(
        f"{key} is still tracked as {entry.id}, but {gone}", remedy, Location(project.layout.lockfile)
    )
