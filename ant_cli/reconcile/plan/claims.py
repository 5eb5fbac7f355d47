"""Giving a file an id that exists already: by adopting a resource of its name, or as a renamed file."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from ant_cli.kinds import Kind
from ant_cli.kinds.remote import Remote
from ant_cli.kinds.types import Unset
from ant_cli.problems import Problem
from ant_cli.project.hashing import body_hash
from ant_cli.project.layout import Layout
from ant_cli.project.names import join_names, short_name
from ant_cli.project.resources import Pin, Resource
from ant_cli.reconcile.changes import Claim, Create, Update
from ant_cli.reconcile.content import content_of
from ant_cli.reconcile.plan.decide import decide
from ant_cli.reconcile.records import Name, entry_for, has_drifted, name_of, recorded_pin, with_source
from ant_cli.reconcile.remote_state import RemoteState


@dataclass(frozen=True)
class Duplicates:
    adopt: bool = False
    allow: bool = False


def adoptions(
    resources: Iterable[Resource], known: RemoteState, policy: Duplicates, *, force: bool
) -> Iterator[Claim]:
    """A claim for each file, in dependency order, that would be created beside one resource of its name."""
    taken = {*known.keys_by_id, *known.tracked_elsewhere}
    pins = {key: recorded_pin(remote) for key, remote in known.remotes.items()}
    for resource in resources if policy.adopt else ():
        pins.setdefault(resource.key, Pin(resource.key))
        matches = _untracked_namesakes(resource, known, taken)
        decision = decide(resource, known, pins, force=force) if len(matches) == 1 else None
        if isinstance(decision, Create) and not decision.blocked:
            claim = _adoption(resource, matches[0], pins, force)
            if not (claim.blocked and policy.allow):
                taken.add(claim.entry.id)
                pins[resource.key] = recorded_pin(claim.remote)
                yield claim


def check_name(create: Create, known: RemoteState) -> Create:
    resource = create.resource
    matches = _untracked_namesakes(resource, known, known.keys_by_id)
    if not matches:
        return create
    owner = known.tracked_elsewhere.get(matches[0].id)
    free = [remote for remote in matches if remote.id not in known.tracked_elsewhere]
    ids = join_names([remote.id for remote in free or matches])
    if not free:
        message = f"{resource.kind.with_article} with this name exists and belongs to {owner}: {ids}"
        remedy = (
            "give the target a `suffix` in ant.yaml, or a workspace of its own;"
            " --allow-duplicates makes another of the same name"
        )
    elif len(free) == 1:
        message = f"{resource.kind.with_article} with this name exists and is not tracked: {ids}"
        remedy = (
            "restore the lockfile if it was lost; else --adopt takes it, and --allow-duplicates makes another"
        )
    else:
        message = f"{len(free)} untracked {resource.kind.label}s have this name: {ids}"
        remedy = "archive all but one and use --adopt, or make another with --allow-duplicates"
    blocked = Problem(message, remedy, resource.locate((resource.kind.name_field,)))
    return replace(create, blocked=blocked, namesakes=len(free))


def _untracked_namesakes(resource: Resource, known: RemoteState, taken: Container[str]) -> list[Remote]:
    return [
        remote
        for remote in known.namesakes.get(name_of(resource), ())
        if remote.id not in taken and not remote.draft
    ]


def _adoption(resource: Resource, remote: Remote, pins: Mapping[str, Pin], force: bool) -> Claim:
    entry = with_source(entry_for(remote, "", None), resource)
    decision = decide(resource, RemoteState({resource.key: entry}, {resource.key: remote}), pins, force=False)
    edits = decision.edits if isinstance(decision, Update) else ()
    differences = [edit for edit in edits if not edit.unset]
    if not differences and content_of(remote.kind).remote_fingerprint(remote):
        # A token cannot be compared, so with one the hash stays blank and the token is sent.
        has_token = any(edit.unset is Unset.SECRET and edit.after for edit in edits)
        return Claim(
            resource.key, replace(entry, hash="" if has_token else resource.hash(pins)), remote, "identical"
        )
    if force:
        return Claim(resource.key, entry, remote, "it differs, and will be overwritten")
    message = f"{entry.id} has this name but differs from the file, so it may be someone else's"
    remedy = "if it is yours, add --force to take it and overwrite it; if not, give this one another name"
    blocked = Problem(message, remedy, resource.locate())
    return Claim(resource.key, entry, remote, "it differs", edits=differences, blocked=blocked)


def likely_origins(
    files: Iterable[Resource], vanished: Iterable[str], known: RemoteState, layout: Layout
) -> dict[str, list[str]]:
    """For each untracked file, in dependency order, the vanished keys that it may have been."""
    by_name: dict[Name, list[str]] = defaultdict(list)
    by_content: dict[tuple[Kind, str], list[str]] = defaultdict(list)
    drifted = []
    for key in vanished:
        if remote := known.live(key):
            by_name[name_of(remote)].append(key)
            by_content[remote.kind, content_of(remote.kind).remote_fingerprint(remote)].append(key)
            drifted += [key] * has_drifted(known.entries[key], remote)
    pins: dict[str, Pin] = defaultdict(lambda: Pin(""), known.recorded_pins)
    origins = {}
    for file in files if by_name else ():
        named = by_name.get(name_of(file), [])
        alike = by_content.get((file.kind, content_of(file.kind).fingerprint(file, pins)), [])
        # The server's copy of one that drifted is no guide to its old file, but the lockfile's hash is.
        alike = alike + [key for key in drifted if key not in alike and _was(file, key, known, pins, layout)]
        both = [key for key in named if key in alike]
        if found := both or named or (alike if file.has_default_name else []):
            origins[file.key] = found
            pins[file.key] = pins[found[0]]
    return origins


def moves(origins: Mapping[str, list[str]], known: RemoteState) -> Iterator[Claim]:
    """Only where one file and one entry fit each other and nothing else."""
    uses = Counter(old for olds in origins.values() for old in olds)
    for key, (old, *others) in origins.items():
        if not others and uses[old] == 1:
            yield Claim(key, known.entries[old], known.remotes[old], f"from {old}", old_key=old)


def _was(file: Resource, key: str, known: RemoteState, pins: Mapping[str, Pin], layout: Layout) -> bool:
    body = file.body(pins) | ({"name": short_name(key, layout)} if file.has_default_name else {})
    return known.entries[key].kind is file.kind and body_hash(body) == known.entries[key].hash
