"""What a resource holds: JSON fields, or a skill's files. `api.endpoints` is the same divide for requests."""

from collections.abc import Iterator, Mapping
from typing import Protocol

from ant_cli.kinds import Kind
from ant_cli.kinds.remote import Remote
from ant_cli.project.resources import Pin, Resource
from ant_cli.reconcile.changes import Tracking, Unchanged, Update
from ant_cli.reconcile.content import fields, files


class Content(Protocol):
    def hashes(self, resource: Resource, pins: Mapping[str, Pin]) -> Iterator[str]:
        """Each hash that a lockfile may have recorded for this content. The last ignores line endings."""

    def fingerprint(self, resource: Resource, pins: Mapping[str, Pin], own_id: str = "") -> str:
        """Recognises a resource without its id or its name."""

    def remote_fingerprint(self, remote: Remote) -> str:
        """Equal to that of the file that it was made from. Blank if its content could not be read."""

    def decide(self, tracking: Tracking) -> Update | Unchanged: ...


def content_of(kind: Kind) -> Content:
    return files if kind.is_upload else fields


def has_hash(resource: Resource, pins: Mapping[str, Pin], recorded: str) -> bool:
    return recorded in content_of(resource.kind).hashes(resource, pins)
