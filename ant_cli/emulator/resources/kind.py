"""A kind of resource as data, with the verbs and the rules of revision that all kinds share.

A create is a revision of the kind's defaults, so each rule is written once for both verbs.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..endpoints import AGENTS_BETA, Call, Endpoint, read_json
from ..errors import Refusal, found, invalid
from ..formats import new_id
from ..store import Selection, Tables
from ..validators import Fields, Json, Validator, mapping, record

MAX_PAGE = 100

Handler = Callable[[Call], Json]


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
    optional: Fields = field(default_factory=dict)
    """Besides `metadata`, which every kind has."""
    defaults: Json = field(default_factory=dict)
    """What a new resource starts with, and what a null restores."""
    not_null: tuple[str, ...] = ()
    """Fields for which an update refuses null. Any other without a default ignores it."""
    beta: str = AGENTS_BETA
    filters_by_date: bool = False
    error_codes: Mapping[str, str] = field(default_factory=dict)
    """The `error_code` for the refusals "archived" and "metadata", where the API gives one."""
    metadata_erasers: tuple[str | None, ...] = (None,)
    normalize: Callable[[Tables, Revision], Json] = lambda _tables, revision: revision.after
    """The kind's own rules: fill in, merge, and check across fields and resources."""
    present: Callable[[Json], Json] = dict
    """From what is stored to what is returned."""
    parent: Callable[[Json], str | None] = lambda _resource: None
    on_create: Callable[[Tables, Json], None] = lambda _tables, _resource: None
    archives_children: tuple[str, ...] = ()
    deletes_children: tuple[str, ...] = ()
    """The collections whose records go when their parent does."""
    receipt_repeats_id: bool = True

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
        return self._applied(blank, self._create_validator(body, ""), erasers=())

    def revision(self, current: Json, body: Json) -> Revision:
        sent = self._update_validator(body, "")
        for name in self.not_null:
            if name in sent and sent[name] is None:
                raise invalid(name, "cannot be cleared")
        return self._applied(current, sent, self.metadata_erasers)

    def _applied(self, before: Json, sent: Json, erasers: tuple[str | None, ...]) -> Revision:
        cleared = {name: value for name, value in self.defaults.items() if name in sent}
        replaced = {name: value for name, value in sent.items() if value is not None}
        patch = sent.get("metadata") or {}
        erased = {key for key, value in patch.items() if value in erasers}
        metadata = {key: value for key, value in (before["metadata"] | patch).items() if key not in erased}
        _check_metadata(metadata, self.error_codes.get("metadata"))
        return Revision(before, sent, before | cleared | replaced | {"metadata": metadata})

    def find(self, call: Call) -> Json:
        return found(call.tables.get(self.name, call.path["id"]), f"{self.noun} {call.path['id']}")

    def find_live(self, call: Call) -> Json:
        resource = self.find(call)
        if resource["archived_at"]:
            message = f"{self.noun} {resource['id']} is archived and cannot be changed"
            raise Refusal(400, message, self.error_codes.get("archived"))
        return resource

    def insert(self, tables: Tables, resource_id: str, body: Json) -> Json:
        resource = self.save(tables, self.normalize(tables, self.creation(resource_id, body, tables.now)))
        self.on_create(tables, resource)
        return resource

    def save(self, tables: Tables, resource: Json) -> Json:
        stamped = resource | {"updated_at": tables.now}
        tables.put(self.name, stamped["id"], stamped, self.parent(stamped))
        return stamped

    def save_if_changed(self, tables: Tables, before: Json, after: Json) -> Json:
        return self.save(tables, after) if differs(before, after) else before

    def selection(self, call: Call) -> Selection:
        return Selection(
            self.name,
            include_archived=call.flag("include_archived"),
            since=call.moment("created_at[gte]") if self.filters_by_date else None,
            until=call.moment("created_at[lte]") if self.filters_by_date else None,
        )

    def create(self, call: Call) -> Json:
        return self.present(self.insert(call.tables, new_id(self.prefix), call.body))

    def listing(self, call: Call) -> Json:
        return call.page(self.selection(call), MAX_PAGE, self.present)

    def retrieve(self, call: Call) -> Json:
        return self.present(self.find(call))

    def update(self, call: Call) -> Json:
        before = self.find_live(call)
        after = self.normalize(call.tables, self.revision(before, call.body))
        return self.present(self.save_if_changed(call.tables, before, after))

    def archive(self, call: Call) -> Json:
        tables, resource = call.tables, self.find(call)
        if not resource["archived_at"]:
            resource = self.save(tables, resource | {"archived_at": tables.now})
        for collection in self.archives_children:
            for child in tables.newest(Selection(collection, resource["id"])):
                archived = child | {"archived_at": tables.now, "updated_at": tables.now}
                tables.put(collection, child["id"], archived, resource["id"])
        return self.present(resource)

    def delete(self, call: Call) -> Json:
        resource_id = self.find(call)["id"]
        call.tables.delete(resource_id)
        for collection in self.deletes_children:
            call.tables.delete_children(collection, resource_id)
        repeated = {f"{self.name}_id": resource_id} if self.receipt_repeats_id else {}
        return {"id": resource_id, **repeated, "type": f"{self.name}_deleted"}

    def endpoints(
        self,
        *,
        listing: Handler | None = None,
        retrieve: Handler | None = None,
        update: Handler | None = None,
        deletable: bool = True,
    ) -> list[Endpoint]:
        """The usual routes. A kind passes its own handler where it departs from the usual one."""
        one = f"{self.path}/{{id}}"
        return [
            Endpoint("POST", self.path, self.create, self.beta, read_json),
            Endpoint("GET", self.path, listing or self.listing, self.beta),
            Endpoint("GET", one, retrieve or self.retrieve, self.beta),
            Endpoint("POST", one, update or self.update, self.beta, read_json),
            Endpoint("POST", f"{one}/archive", self.archive, self.beta),
            *([Endpoint("DELETE", one, self.delete, self.beta)] if deletable else []),
        ]


def differs(before: Json, after: Json) -> bool:
    # As JSON, because Python holds that True == 1, and a tool's schema may contain either.
    return json.dumps(before, sort_keys=True) != json.dumps(after, sort_keys=True)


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
