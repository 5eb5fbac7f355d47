"""A kind of resource as data, and the rules of revision that all kinds share.

A create is a revision of the kind's defaults, so each rule is written once for both verbs.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..errors import invalid
from ..headers import AGENTS_BETA
from ..tables import Tables
from ..validators import Fields, Json, Validator, mapping, record


@dataclass(frozen=True)
class Revision:
    before: Json
    sent: Json
    after: Json
    """`before`, with each field that was sent in place of the old one."""


@dataclass(frozen=True)
class Kind:
    name: str
    prefix: str
    required: Fields
    optional: Fields
    """Besides `metadata`, which every kind has."""
    defaults: Json
    """What a new resource starts with, and what a null restores."""
    not_null: tuple[str, ...] = ()
    """Fields for which an update refuses null. Any other without a default ignores it."""
    beta: str = AGENTS_BETA
    filters_by_date: bool = False
    error_codes: Mapping[str, str] = field(default_factory=dict)
    """The `error_code` for the refusals "archived" and "metadata", where the API gives one."""
    metadata_erasers: tuple[str | None, ...] = (None,)
    settle: Callable[[Tables, Revision], Json] = lambda _tables, revision: revision.after
    """The kind's own rules: fill in, merge, and check across fields and resources."""
    present: Callable[[Json], Json] = dict
    """From what is stored to what is returned."""
    parent: Callable[[Json], str | None] = lambda _resource: None
    on_create: Callable[[Tables, Json], None] = lambda _tables, _resource: None

    @property
    def path(self) -> str:
        return f"/v1/{self.name}s"

    @property
    def noun(self) -> str:
        return self.name.replace("_", " ")

    @cached_property
    def _create_validator(self) -> Validator:
        return record(self.required, {**self.optional, "metadata": mapping})

    @cached_property
    def _update_validator(self) -> Validator:
        return record({}, {**self.required, **self.optional, "metadata": mapping}, keep_nulls=True)

    def creation(self, resource_id: str, body: Json, now: str) -> Revision:
        common: Json = {"metadata": {}, "created_at": now, "updated_at": now, "archived_at": None}
        blank = {"id": resource_id, "type": self.name, **self.defaults, **common}
        return self._revision(blank, self._create_validator(body, ""), erasers=())

    def update(self, current: Json, body: Json) -> Revision:
        sent = self._update_validator(body, "")
        for name in self.not_null:
            if name in sent and sent[name] is None:
                raise invalid(name, "cannot be cleared")
        return self._revision(current, sent, self.metadata_erasers)

    def _revision(self, before: Json, sent: Json, erasers: tuple[str | None, ...]) -> Revision:
        cleared = {name: value for name, value in self.defaults.items() if name in sent}
        replaced = {name: value for name, value in sent.items() if value is not None}
        patch = sent.get("metadata") or {}
        erased = {key for key, value in patch.items() if value in erasers}
        metadata = {key: value for key, value in (before["metadata"] | patch).items() if key not in erased}
        _check_metadata(metadata, self.error_codes.get("metadata"))
        return Revision(before, sent, before | cleared | replaced | {"metadata": metadata})


def merged(stored: Any, sent: Any) -> Any:
    """Objects of the same `type` merge at every level. Anything else that is sent replaces."""
    if isinstance(stored, dict) and isinstance(sent, dict) and stored.get("type") == sent.get("type"):
        return stored | {name: merged(stored.get(name), value) for name, value in sent.items()}
    return sent


def _check_metadata(metadata: Json, code: str | None) -> None:
    if len(metadata) > 16:
        raise invalid("metadata", "must have at most 16 keys", code)
    for key, value in metadata.items():
        if not 1 <= len(key) <= 64:
            raise invalid("metadata", "keys must have 1 to 64 characters", code)
        if not isinstance(value, str) or len(value) > 512:
            raise invalid(f"metadata.{key}", "must be a string of at most 512 characters", code)
