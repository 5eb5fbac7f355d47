"""Carrying out one change."""

from collections.abc import Mapping

from ant_cli.api import resources, skills
from ant_cli.api.client import Api
from ant_cli.api.errors import ApiError
from ant_cli.kinds import SKILL
from ant_cli.project.resources import Pin
from ant_cli.reconcile.changes import Create, Remove, Update
from ant_cli.reconcile.compare import compare
from ant_cli.reconcile.defaults import full_settings
from ant_cli.values import JsonObject


async def write(api: Api, change: Create | Update, pins: Mapping[str, Pin]) -> JsonObject:
    resource_id = change.remote.body["id"] if isinstance(change, Update) else None
    if bundle := change.resource.bundle:
        return await skills.upload(api, resource_id, bundle.folder, bundle.title, bundle.files)
    if isinstance(change, Create):
        return await resources.create(api, change.kind, change.resource.body(pins))
    return await _update(api, change, change.resource.body(pins))


async def remove(api: Api, change: Remove) -> None:
    if change.kind is SKILL:
        await skills.delete(api, change.entry.id)
    else:
        await resources.archive(api, change.kind, change.entry.id)


async def _update(api: Api, change: Update, body: JsonObject) -> JsonObject:
    kind, resource_id = change.kind, change.remote.body["id"]
    try:
        return await resources.update(api, kind, resource_id, change.request)
    except ApiError as error:
        # When a reply is lost, the retry conflicts with the version that our own first try made.
        if error.status == 409 and (stored := await resources.read(api, kind, resource_id)):
            wanted, current = (full_settings(kind, side, resource_id) for side in (body, stored))
            if all(edit.unset for edit in compare(kind, wanted, current, {})):
                return stored
        raise
