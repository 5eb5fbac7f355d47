"""Deployments. They run when asked to, but their schedules never fire."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from ..endpoints import Call, Endpoint
from ..errors import Refusal, invalid
from ..queries import choice, page
from ..tables import Selection, Tables
from ..validators import Json, array, id_with, switch, text
from . import verbs
from .agent_versions import agent_reference, reference_to
from .environments import ENVIRONMENT
from .kind import Kind, Revision
from .references import check_references, usable_agent
from .schedules import SCHEDULE, upcoming_runs
from .session_inputs import BUDGET, RESOURCES, deployment_events, without_token
from .vaults import VAULT

_MAX_LIVE = 1000
_ACTIVE = {"status": "active", "paused_reason": None}
_PAUSED = {"status": "paused", "paused_reason": {"type": "manual"}}


def _settle(tables: Tables, revision: Revision) -> Json:
    sent = revision.sent
    deployment = revision.after | {"description": revision.after["description"] or None}
    if schedule := sent.get("schedule"):
        upcoming_runs(schedule, datetime.now(UTC))  # For its refusals.
    if reference := sent.get("agent"):
        deployment["agent"] = reference_to(usable_agent(tables, reference, "agent"))
    check_references(tables, sent)
    return deployment


def _check_quota(tables: Tables, deployment: Json) -> None:
    if tables.count_live(deployment["type"]) > _MAX_LIVE:
        raise Refusal(400, f"an organization can have at most {_MAX_LIVE} deployments; archive one first")


def _present(deployment: Json) -> Json:
    shown = deployment | {"resources": [without_token(resource) for resource in deployment["resources"]]}
    if schedule := deployment["schedule"]:
        upcoming = [] if deployment["archived_at"] else upcoming_runs(schedule, datetime.now(UTC))
        shown["schedule"] = schedule | {"last_run_at": None, "upcoming_runs_at": upcoming}
    return shown


DEPLOYMENT = Kind(
    name="deployment",
    prefix="depl",
    required={
        "name": text(1),
        "agent": agent_reference(),
        "environment_id": id_with(ENVIRONMENT.prefix),
        "initial_events": deployment_events,
    },
    optional={
        "async_tools": switch("enabled", "disabled"),
        "budget": BUDGET,
        "description": text(),
        "resources": RESOURCES,
        "schedule": SCHEDULE,
        "vault_ids": array(id_with(VAULT.prefix), most=50),
    },
    defaults={
        "async_tools": {"type": "disabled"},
        "budget": None,
        "description": None,
        "resources": [],
        "schedule": None,
        "vault_ids": [],
        **_ACTIVE,
    },
    not_null=("name", "agent", "environment_id", "initial_events", "async_tools"),
    filters_by_date=True,
    settle=_settle,
    present=_present,
    parent=lambda deployment: deployment["agent"]["id"],
    on_create=_check_quota,
)


def archive_all_of(tables: Tables, agent_id: str) -> None:
    for deployment in tables.newest(Selection(DEPLOYMENT.name, parent=agent_id)):
        verbs.save(DEPLOYMENT, tables, deployment | {"archived_at": tables.now})


def _listing(kind: Kind, call: Call) -> Json:
    status = choice(call.query, "status", "active", "paused")
    selection = replace(verbs.selection(kind, call.query), parent=call.query.get("agent_id"), status=status)
    if status and selection.include_archived:
        raise invalid("status", "cannot be combined with include_archived")
    return page(call, selection, verbs.MAX_PAGE, kind.present)


def _set_status(status: Json, call: Call) -> Json:
    before = verbs.find_live(DEPLOYMENT, call)
    return _present(verbs.save_if_changed(DEPLOYMENT, call.tables, before, before | status))


ENDPOINTS = [
    *verbs.endpoints(DEPLOYMENT, listing=_listing, delete=None),
    Endpoint("POST", "/v1/deployments/{id}/pause", partial(_set_status, _PAUSED), DEPLOYMENT.beta),
    Endpoint("POST", "/v1/deployments/{id}/unpause", partial(_set_status, _ACTIVE), DEPLOYMENT.beta),
]
