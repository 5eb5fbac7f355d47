"""What becomes of a create whose name a live, untracked resource already has."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ant_cli.kinds.types import Unset
from ant_cli.problems import Problem
from ant_cli.project.names import join_names
from ant_cli.project.resources import Pin
from ant_cli.reconcile.changes import Claim, Create, Remote, Update
from ant_cli.reconcile.fingerprints import name_digest
from ant_cli.reconcile.plan.decide import decide
from ant_cli.reconcile.records import entry_after_write
from ant_cli.reconcile.remote_state import RemoteState


@dataclass(frozen=True)
class Duplicates:
    adopt: bool = False
    allow: bool = False


def check_name(
    create: Create, known: RemoteState, pins: Mapping[str, Pin], policy: Duplicates
) -> Create | Claim:
    resource = create.resource
    namesakes = known.namesakes.get((resource.kind, name_digest(resource.kind, resource.template)), ())
    matches = [remote for remote in namesakes if remote.body["id"] not in known.keys_by_id]
    if not matches:
        return create
    if policy.adopt and len(matches) == 1:
        claim = _adoption(create, matches[0], known, pins)
        return create if claim.blocked and policy.allow else claim
    if policy.allow:
        return create
    ids = join_names([remote.body["id"] for remote in matches])
    if len(matches) == 1:
        message = f"{resource.kind.with_article} with this name exists and is not tracked: {ids}"
        remedy = (
            "restore the lockfile if it was lost; else --adopt takes it, and --allow-duplicates makes another"
        )
    else:
        message = f"{len(matches)} untracked {resource.kind.label}s have this name: {ids}"
        remedy = "archive all but one and use --adopt, or make another with --allow-duplicates"
    blocked = Problem(message, remedy, resource.locate((resource.kind.name_field,)))
    return replace(create, blocked=blocked, namesakes=len(matches))


def _adoption(create: Create, remote: Remote, known: RemoteState, pins: Mapping[str, Pin]) -> Claim:
    resource = create.resource
    entry = entry_after_write(resource, "", remote.body, None)
    as_if_tracked = RemoteState({resource.key: entry}, {resource.key: remote})
    decision = decide(resource, as_if_tracked, pins)
    edits = decision.edits if isinstance(decision, Update) else ()
    differences = [edit for edit in edits if not edit.unset]
    if not differences and not (resource.bundle and remote.files is None):
        # A token cannot be compared, so with one the hash stays blank and the token is sent.
        has_token = any(edit.unset is Unset.SECRET and edit.after for edit in edits)
        return Claim(
            resource.key, replace(entry, hash="" if has_token else resource.hash(pins)), remote, "identical"
        )
    if known.force:
        return Claim(resource.key, entry, remote, "it differs, and will be overwritten")
    message = f"{entry.id} has this name but differs from the file, so it may be someone else's"
    remedy = "if it is yours, add --force to take it and overwrite it; if not, give this one another name"
    blocked = Problem(message, remedy, resource.locate())
    return Claim(resource.key, entry, remote, "it differs", edits=differences, blocked=blocked)
