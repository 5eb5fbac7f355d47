"""Recognising a file that was renamed, so that it keeps its id."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ant_cli.kinds import Kind
from ant_cli.project.hashing import body_hash
from ant_cli.project.layout import Layout
from ant_cli.project.names import short_name
from ant_cli.project.resources import Pin, Resource
from ant_cli.reconcile.changes import Claim
from ant_cli.reconcile.content import content_of
from ant_cli.reconcile.records import Name, has_drifted, name_of
from ant_cli.reconcile.remote_state import RemoteState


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
    suitors = Counter(old for olds in origins.values() for old in olds)
    for key, (old, *others) in origins.items():
        if not others and suitors[old] == 1:
            yield Claim(key, known.entries[old], known.remotes[old], f"from {old}", old_key=old)


def _was(file: Resource, key: str, known: RemoteState, pins: Mapping[str, Pin], layout: Layout) -> bool:
    body = file.body(pins) | ({"name": short_name(key, layout)} if file.has_default_name else {})
    return known.entries[key].kind is file.kind and body_hash(body) == known.entries[key].hash
