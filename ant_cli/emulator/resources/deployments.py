"""Deployments and their runs. They run when asked to, but their schedules never fire."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from ..endpoints import Call, Endpoint, page_of
from ..errors import Refusal, found, invalid
from ..formats import new_id
from ..store import Selection, Tables
from ..validators import Json, id_with, record, tagged, text
from . import sessions
from .environments import ENVIRONMENT
from .files import FILES
from .kind import MAX_PAGE, Kind, Revision
from .references import Unusable, agent_reference, check_references, reference_to, usable_agent
from .session_inputs import SESSION_DEFAULTS, SESSION_OPTIONS, check_prompts, deployment_events, without_token

_SCHEDULE = tagged({"cron": record({"expression": text(1), "timezone": text(1)})})

# The API takes plain POSIX cron. The library would also take seconds, L, W and #.
_VALUE = "([0-9]{1,2}|[A-Za-z]{3})"
_TERM = rf"(\*|{_VALUE}(-{_VALUE})?)(/[0-9]{{1,2}})?"
_FIELD = re.compile(f"{_TERM}(,{_TERM})*")

_MAX_LIVE = 1000
_ACTIVE = {"status": "active", "paused_reason": None}
_PAUSED = {"status": "paused", "paused_reason": {"type": "manual"}}

_RUNS = "deployment_run"
_MAX_RUNS_A_PAGE = 1000


def upcoming_runs(schedule: Json, now: datetime) -> list[str]:
    """The next five. Refuses a schedule that cannot be read or would never fire."""
    try:
        zone = ZoneInfo(schedule["timezone"])
    except (KeyError, ValueError, OSError):
        raise invalid("schedule.timezone", "must be an IANA time zone, such as Europe/Paris") from None
    fields = schedule["expression"].split()
    if len(fields) != 5 or not all(map(_FIELD.fullmatch, fields)):
        raise invalid("schedule.expression", "must have five fields of values, ranges, lists and steps")
    try:
        # Given no zone, it fires once at a local time that the clocks repeat.
        wall_times = CronSim(" ".join(fields), now.astimezone(zone).replace(tzinfo=None))
    except CronSimError as error:
        raise invalid("schedule.expression", str(error).lower()) from None
    moments = ((wall, wall.replace(tzinfo=zone).astimezone(UTC)) for wall in wall_times)
    not_skipped = (at for wall, at in moments if at > now and at.astimezone(zone).time() == wall.time())
    runs = [f"{run:%Y-%m-%dT%H:%M:%SZ}" for run in islice(not_skipped, 5)]
    if not runs:
        raise invalid("schedule.expression", "never fires")
    return runs


def _normalize(tables: Tables, revision: Revision) -> Json:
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
    optional={**SESSION_OPTIONS, "description": text(), "schedule": _SCHEDULE},
    defaults={**SESSION_DEFAULTS, "description": None, "schedule": None, **_ACTIVE},
    not_null=("name", "agent", "environment_id", "initial_events", "async_tools"),
    filters_by_date=True,
    normalize=_normalize,
    present=_present,
    parent=lambda deployment: deployment["agent"]["id"],
    on_create=_check_quota,
)


def _listing(call: Call) -> Json:
    status = call.choice("status", "active", "paused")
    selection = replace(DEPLOYMENT.selection(call), parent=call.query.get("agent_id"), status=status)
    if status and selection.include_archived:
        raise invalid("status", "cannot be combined with include_archived")
    return call.page(selection, MAX_PAGE, DEPLOYMENT.present)


def _set_status(status: Json, call: Call) -> Json:
    before = DEPLOYMENT.find_live(call)
    return _present(DEPLOYMENT.save_if_changed(call.tables, before, before | status))


def _run(call: Call) -> Json:
    deployment = DEPLOYMENT.find_live(call)
    run = {
        "id": new_id("drun"),
        "type": _RUNS,
        "deployment_id": deployment["id"],
        "agent": deployment["agent"],
        "trigger_context": {"type": "manual"},
        "created_at": call.tables.now,
        **_attempt(call, deployment),
    }
    call.tables.put(_RUNS, run["id"], run, parent=deployment["id"])
    return run


def _attempt(call: Call, deployment: Json) -> Json:
    session_id, events = new_id(sessions.SESSION.prefix), deployment["initial_events"]
    body = {name: deployment[name] for name in ("agent", "environment_id", *SESSION_OPTIONS)}
    try:
        check_prompts(events, "initial_events")
        draft = sessions.SESSION.creation(session_id, body, call.tables.now).after
        sessions.start(call, draft | {"deployment_id": deployment["id"], "initial_events": events})
    except Refusal as refusal:
        # This transaction will commit, so it would keep the copies made before a later file was missed.
        call.tables.delete_children(FILES, session_id)
        error_type = refusal.run_error if isinstance(refusal, Unusable) else "session_creation_rejected_error"
        return {"session_id": None, "error": {"type": error_type, "message": str(refusal)}}
    return {"session_id": session_id, "error": None}


def _list_runs(call: Call) -> Json:
    since, until = call.period()
    has_error = call.choice("has_error", "true", "false")
    trigger = call.choice("trigger_type", "manual", "schedule")

    def matches(run: Json) -> bool:
        failed = "true" if run["error"] else "false"
        return has_error in (None, failed) and trigger in (None, run["trigger_context"]["type"])

    selection = Selection(_RUNS, parent=call.query.get("deployment_id"), since=since, until=until)
    rows = call.tables.scan(selection, call.page_start())
    return page_of((row for row in rows if matches(row[1])), call.page_size(_MAX_RUNS_A_PAGE))


def _retrieve_run(call: Call) -> Json:
    return found(call.tables.get(_RUNS, call.path["id"]), f"deployment run {call.path['id']}")


ENDPOINTS = [
    *DEPLOYMENT.endpoints(listing=_listing, deletable=False),
    Endpoint("POST", "/v1/deployments/{id}/pause", partial(_set_status, _PAUSED), DEPLOYMENT.beta),
    Endpoint("POST", "/v1/deployments/{id}/unpause", partial(_set_status, _ACTIVE), DEPLOYMENT.beta),
    Endpoint("POST", "/v1/deployments/{id}/run", _run, DEPLOYMENT.beta),
    Endpoint("GET", "/v1/deployment_runs", _list_runs, DEPLOYMENT.beta),
    Endpoint("GET", "/v1/deployment_runs/{id}", _retrieve_run, DEPLOYMENT.beta),
]
