"""A resource as the server has it."""

from collections.abc import Mapping
from dataclasses import dataclass

from ant_cli.kinds.types import Kind
from ant_cli.values import JsonObject


@dataclass(frozen=True)
class Remote:
    kind: Kind
    body: JsonObject
    # A skill's files, if they were asked for and the server gave them.
    files: Mapping[str, bytes] | None = None
    # It is older than what the lockfile recorded, however often it was read.
    is_behind: bool = False

    @property
    def id(self) -> str:
        return str(self.body["id"])

    @property
    def name(self) -> str:
        return str(self.body.get(self.kind.name_field) or "")

    @property
    def version(self) -> str:
        return str(self.body.get(self.kind.version_field) or "") if self.kind.version_field else ""

    @property
    def stamp(self) -> str:
        """What changes with every write."""
        return str(self.body.get(self.kind.version_field or "updated_at") or "")

    @property
    def is_live(self) -> bool:
        return not self.body.get("archived_at")
