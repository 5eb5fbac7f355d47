"""Create, list, retrieve, update, archive and delete, for any kind."""

import json
from collections.abc import Callable
from functools import partial

from ..bodies import read_json
from ..endpoints import Call, Endpoint
from ..errors import Refusal
from ..ids import new_id
from ..queries import Query, flag, moment, page
from ..tables import Selection, Tables
from ..validators import Json
from .kind import Kind

MAX_PAGE = 100

Verb = Callable[[Kind, Call], Json]


def find(kind: Kind, call: Call) -> Json:
    resource = call.tables.get(kind.name, call.path["id"])
    if resource is None:
        raise Refusal(404, f"{kind.noun} {call.path['id']} not found")
    return resource


def find_live(kind: Kind, call: Call) -> Json:
    resource = find(kind, call)
    if resource["archived_at"]:
        message = f"{kind.noun} {resource['id']} is archived and cannot be changed"
        raise Refusal(400, message, kind.error_codes.get("archived"))
    return resource


def insert(kind: Kind, tables: Tables, resource_id: str, body: Json) -> Json:
    resource = save(kind, tables, kind.settle(tables, kind.creation(resource_id, body, tables.now)))
    kind.on_create(tables, resource)
    return resource


def save(kind: Kind, tables: Tables, resource: Json) -> Json:
    stamped = resource | {"updated_at": tables.now}
    tables.put(kind.name, stamped["id"], stamped, kind.parent(stamped))
    return stamped


def differs(before: Json, after: Json) -> bool:
    # As JSON, because Python holds that True == 1, and a tool's schema may contain either.
    return json.dumps(before, sort_keys=True) != json.dumps(after, sort_keys=True)


def save_if_changed(kind: Kind, tables: Tables, before: Json, after: Json) -> Json:
    return save(kind, tables, after) if differs(before, after) else before


def selection(kind: Kind, query: Query) -> Selection:
    return Selection(
        kind.name,
        include_archived=flag(query, "include_archived"),
        since=moment(query, "created_at[gte]") if kind.filters_by_date else None,
        until=moment(query, "created_at[lte]") if kind.filters_by_date else None,
    )


def create(kind: Kind, call: Call) -> Json:
    return kind.present(insert(kind, call.tables, new_id(kind.prefix), call.body))


def listing(kind: Kind, call: Call) -> Json:
    return page(call, selection(kind, call.query), MAX_PAGE, kind.present)


def retrieve(kind: Kind, call: Call) -> Json:
    return kind.present(find(kind, call))


def update(kind: Kind, call: Call) -> Json:
    before = find_live(kind, call)
    after = kind.settle(call.tables, kind.update(before, call.body))
    return kind.present(save_if_changed(kind, call.tables, before, after))


def archive(kind: Kind, call: Call) -> Json:
    resource = find(kind, call)
    if not resource["archived_at"]:
        resource = save(kind, call.tables, resource | {"archived_at": call.tables.now})
    return kind.present(resource)


def delete(kind: Kind, call: Call) -> Json:
    resource_id = find(kind, call)["id"]
    call.tables.delete(resource_id)
    return {"id": resource_id, f"{kind.name}_id": resource_id, "type": f"{kind.name}_deleted"}


def endpoints(
    kind: Kind,
    *,
    listing: Verb = listing,
    retrieve: Verb = retrieve,
    update: Verb = update,
    archive: Verb = archive,
    delete: Verb | None = delete,
) -> list[Endpoint]:
    """The usual routes. A kind passes its own verb where it departs from the usual one."""
    one = f"{kind.path}/{{id}}"
    return [
        Endpoint("POST", kind.path, partial(create, kind), kind.beta, read_json),
        Endpoint("GET", kind.path, partial(listing, kind), kind.beta),
        Endpoint("GET", one, partial(retrieve, kind), kind.beta),
        Endpoint("POST", one, partial(update, kind), kind.beta, read_json),
        Endpoint("POST", f"{one}/archive", partial(archive, kind), kind.beta),
        *([Endpoint("DELETE", one, partial(delete, kind), kind.beta)] if delete else []),
    ]
