"""A whole project's plan."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ant_cli.kinds import DEPLOYMENT, rank
from ant_cli.kinds.remote import Remote
from ant_cli.problems import Location, Problem, notice, warning
from ant_cli.project.hashing import body_hash
from ant_cli.project.layout import Layout
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import disputes
from ant_cli.project.names import join_names
from ant_cli.project.resources import Pin, Resource
from ant_cli.reconcile.changes import Change, Claim, Create, Remove, Unchanged, Update
from ant_cli.reconcile.content import content_of
from ant_cli.reconcile.diff.masking import env_fields
from ant_cli.reconcile.plan.claims import Duplicates, adoptions, check_name, likely_origins, moves
from ant_cli.reconcile.plan.decide import decide
from ant_cli.reconcile.plan.pruning import removals
from ant_cli.reconcile.records import entry_for, recorded_pin, with_name_masked
from ant_cli.reconcile.remote_state import RemoteState
from ant_cli.values import Json, value_at

# Stands for a version that a write in this plan will make.
NEXT = "next"


@dataclass
class Plan:
    known: RemoteState
    force: bool
    # Dependencies come before what needs them, and removals last. A key that is claimed may be updated too.
    changes: list[Change] = field(default_factory=list)
    unchanged: list[Unchanged] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    # By key, what has lost its file and is not being removed.
    still_live: dict[str, Remote] = field(default_factory=dict)
    # What each key will be. One that has no id yet has its key in place of one.
    pins: dict[str, Pin] = field(default_factory=dict)

    @property
    def blocks(self) -> list[Problem]:
        return [change.blocked for change in self.changes if change.blocked]

    @property
    def outdated_entries(self) -> list[Unchanged]:
        """Those whose entry must be brought up to date even if nothing else is written."""
        entries, later = self.known.entries, self.known.recorded_later
        return [
            kept
            for kept in self.unchanged
            if kept.key in later
            or (not kept.is_as_applied and entries[kept.key].hash)
            or env_fields(kept.resource, entries[kept.key]) != entries[kept.key].env_fields
        ]

    def digest(self, *scope: str) -> str:
        """Of what is to be written, over what, and where. How it is shown, and the rest, do not count."""
        return body_hash([*scope, *(_effect(change, self.pins) for change in self.changes)])[:16]

    @property
    def untouched(self) -> list[Unchanged]:
        """Those that are not even claimed."""
        claimed = {change.key for change in self.changes}
        return [decision for decision in self.unchanged if decision.key not in claimed]


def make_plan(
    project: Project,
    known: RemoteState,
    *,
    prune: bool,
    force: bool = False,
    duplicates: Duplicates | None = None,
    strays: Sequence[Resource] = (),
) -> Plan:
    """`strays` are the untracked files that were not loaded; one of them may be an orphan's new name."""
    duplicates = duplicates or Duplicates()
    disputed = list(_disputed(known, project.layout))
    recovered = known.with_claims(known.recovery.claims)
    untracked = [resource for key, resource in project.resources.items() if key not in recovered.entries]
    vanished = [key for key in project.orphans(recovered.entries) if key not in project.out_of_reach]
    moved = list(moves(likely_origins(untracked, vanished, recovered, project.layout), recovered))
    # With no file here, what a lost create made may be another branch's, and to track it is to prune it.
    has_file = {*project.resources, *project.left_out, *(claim.old_key for claim in moved)}
    kept = [c for c in known.recovery.claims if c.key in has_file or c.entry.id in known.keys_by_id]
    fileless = [c for c in known.recovery.claims if not (c.key in has_file or c.entry.id in known.keys_by_id)]
    known = known.with_claims([*kept, *moved])
    adopted = list(adoptions(project.resources.values(), known, duplicates, force=force))
    known = known.with_claims(adopted)
    plan = Plan(known, force, [*kept], warnings=[_left_alone(claim) for claim in fileless])
    claims = {claim.key: claim for claim in (*moved, *adopted, *disputed)}
    for key, resource in project.resources.items():
        _add_to_plan(plan, resource, claims.get(key), duplicates)

    plan.changes.extend(claim for claim in disputed if claim.key not in project.resources)
    plan.warnings.extend(_stale_pins(project, plan))
    plan.warnings.extend([*_lockfile_warnings(project, known), *_twins(known), *_pauses(project, known)])
    orphans = [key for key in project.orphans(known.entries) if project.only is None or key in project.only]
    orphans = _in_removal_order(orphans, known)
    # Nothing is adopted and removed in one run, so that a mistaken recovery can still be undone.
    just_recovered = {claim.key for claim in kept}
    to_remove = [key for key in orphans if prune and key not in just_recovered]
    if to_remove:
        candidates = [resource for resource in (*untracked, *strays) if resource.key not in known.entries]
        origins = likely_origins(candidates, to_remove, known, project.layout)
        plan.changes.extend(removals(to_remove, project, known, plan.pins, origins, force=force))
    spared = [key for key in orphans if not prune or key in just_recovered]
    plan.warnings.extend(_orphan_warning(key, known, project) for key in spared)
    plan.still_live = {
        key: remote for key in spared if key not in project.out_of_reach and (remote := known.live(key))
    }
    return plan


def plan_removal(layout: Layout, known: RemoteState, because: str, *, force: bool) -> Plan:
    """Of all that is tracked, with a prune's guards."""
    keys = _in_removal_order(known.entries, known)
    changes = removals(keys, Project(layout, {}, ()), known, {}, {}, force=force)
    lost = [_left_alone(claim) for claim in known.recovery.claims if claim.entry.id not in known.keys_by_id]
    return Plan(
        known,
        force,
        [replace(change, because=because) for change in changes],
        warnings=[*lost, *_twins(known)],
    )


def _disputed(known: RemoteState, layout: Layout) -> Iterator[Claim]:
    for key, entry in known.entries.items():
        for dispute in disputes({key: entry}, layout.lockfile):
            remote = known.remotes.get(key) or Remote(entry.kind, {"id": entry.id})
            yield Claim(key, entry, remote, "the other side of the merge has another id", blocked=dispute)


def _in_removal_order(keys: Iterable[str], known: RemoteState) -> list[str]:
    return sorted(keys, key=lambda key: (-rank(known.entries[key].kind), key))


def _add_to_plan(plan: Plan, resource: Resource, claim: Claim | None, duplicates: Duplicates) -> None:
    if claim:
        plan.changes.append(claim)
        if claim.blocked:
            plan.pins[resource.key] = recorded_pin(claim.remote)
            return
    decision = decide(resource, plan.known, plan.pins, force=plan.force)
    unsure = plan.known.recovery.unsure.get(resource.key)
    # Writing over it makes no duplicate whatever it holds, and is the way out if it can never be read.
    if unsure and (isinstance(decision, Create) or (isinstance(decision, Update) and not plan.force)):
        decision = replace(decision, blocked=_unsure_problem(resource, unsure, plan.known))
    if isinstance(decision, Create) and not (decision.blocked or duplicates.allow):
        decision = check_name(decision, plan.known)
    plan.pins[resource.key] = _pin_after(decision)
    if isinstance(decision, Unchanged):
        plan.unchanged.append(decision)
        plan.warnings.extend(decision.warnings)
    else:
        plan.changes.append(decision)


def _unsure_problem(resource: Resource, unsure: Remote, known: RemoteState) -> Problem:
    flags = "--force" if unsure.id in known.keys_by_id else "--adopt --force"
    return Problem(
        f"an apply that was cut short may have written this as {unsure.id}, which cannot be read now",
        f"try again in a moment; if it is yours, {flags} overwrites it unread",
        resource.locate(),
    )


def _pin_after(decision: Create | Update | Unchanged) -> Pin:
    version = NEXT if decision.kind.version_field else None
    if isinstance(decision, Create):
        return Pin(decision.key, version)
    if isinstance(decision, Update) and decision.makes_version:
        return Pin(decision.remote.id, version)
    return recorded_pin(decision.remote)


def _stale_pins(project: Project, plan: Plan) -> Iterator[Problem]:
    recorded = plan.known.recorded_pins
    for key, resource in project.left_out.items():
        stale = [
            ref
            for ref in resource.references
            if ref.key in plan.pins and plan.pins[ref.key] != recorded.get(ref.key)
        ]
        if stale and key in recorded:
            message = f"--only leaves {key} with its old pin of {join_names({ref.key: 0 for ref in stale})}"
            yield warning(message, "apply it too, to move the pin", stale[0].location)


def _left_alone(claim: Claim) -> Problem:
    message = f"an apply that was cut short created {claim.entry.id} for {claim.key}, which is not tracked"
    remedy = f"it is left alone; to track it, apply that file by name, or `ant import {claim.entry.id}`"
    return notice(message, remedy)


def _orphan_warning(key: str, known: RemoteState, project: Project) -> Problem:
    entry = known.entries[key]
    gone = "no agent lists it any more" if entry.revision else "its file is gone"
    remedy = f"--prune will {entry.kind.removal} it; if it was renamed, apply the new file to keep the id"
    if not known.live(key):
        remedy = "it is gone from the server too, so --prune will only drop its entry"
    return warning(
        f"{key} is still tracked as {entry.id}, but {gone}", remedy, Location(project.layout.lockfile)
    )


def _effect(change: Change, pins: Mapping[str, Pin]) -> list[Json]:
    effect: list[Json] = [change.key, change.action, bool(change.blocked)]
    if isinstance(change, Create | Update):
        # The last hash is the one that is the same whatever a checkout's line endings.
        effect.append(list(content_of(change.kind).hashes(change.resource, pins))[-1])
    if isinstance(change, Update | Claim):
        record = entry_for(change.remote, "", None)
        effect += [record.id, record.version, record.remote_hash]
    if isinstance(change, Remove):
        effect += [change.entry.id, change.is_gone, change.destroys]
    return effect


def _lockfile_warnings(project: Project, known: RemoteState) -> Iterator[Problem]:
    behind, location = "the lockfile is behind the server", Location(project.layout.lockfile)
    if keys := [
        key for key in known.recorded_later if key in project.resources and key not in known.reverted
    ]:
        message = f"{behind}: commit {known.recorded_later[keys[0]]} has a later record of {join_names(keys)}"
        yield warning(message, "an apply brings it up to date; commit it afterwards", location)
    for key, remote in known.dropped.items():
        if remote.id in known.keys_by_id:
            continue
        if key not in known.entries and os.path.exists(project.layout.path_for(key)):
            message = f"{behind}: it has lost the entry of {key}, which is {remote.id}"
            yield warning(message, "apply that file by name with --adopt, to track it again", location)
        else:
            yield _untracked(remote, "is live, and the lockfile no longer tracks it")
    for remote in known.merged_away:
        if remote.id not in known.keys_by_id:
            yield _untracked(remote, "is live, and the merged lockfile does not track it")


def _twins(known: RemoteState) -> Iterator[Problem]:
    for key, twin in known.recovery.twins:
        if twin.id not in known.keys_by_id:
            what = f"is an untracked twin of {key}, made by a create that landed late"
            yield _untracked(with_name_masked(twin, known.entries.get(key)), what)


def _untracked(remote: Remote, what: str) -> Problem:
    message = f'{remote.kind.label} "{remote.name}" ({remote.id}) {what}'
    return warning(message, f"to remove it, `ant import {remote.id}`, delete that file and use --prune")


def _pauses(project: Project, known: RemoteState) -> Iterator[Problem]:
    """No update ends a pause. One that a person asked for has no error, and is no news."""
    for key, resource in project.resources.items():
        remote = known.live(key) if resource.kind is DEPLOYMENT else None
        if remote and (cause := value_at(remote.body, "paused_reason", "error", "type")):
            yield warning(
                f"the server paused {key} because of {cause}, and an apply does not start it again",
                # By id, since without --target its name would mean another deployment.
                f"once the cause is fixed and applied, run `ant deployments unpause {remote.id}`",
                resource.locate(),
            )
