"""Deployments and their runs."""

from collections.abc import Mapping

from ant_cli.redaction import Secrets
from ant_cli.values import Json, JsonObject, as_list, as_object, value_at
from ant_cli.views.screen import Stream
from ant_cli.views.sessions.listings import state_cell
from ant_cli.views.tables import Cell, show_table
from ant_cli.views.text import local_time

RUN_HEADINGS = ("started", "deployment", "trigger", "state", "session or error")


def show_deployments(out: Stream, deployments: list[JsonObject], names: Mapping[str, str]) -> None:
    rows = (
        (
            str(deployment.get("id")),
            str(deployment.get("name")),
            _status(deployment),
            _schedule(as_object(deployment.get("schedule"))),
            _next_run(deployment),
            (names.get(str(deployment.get("id")), ""), "green"),
        )
        for deployment in deployments
    )
    show_table(out, ("id", "name", "status", "schedule", "next run", "tracked as"), rows)


def run_row(secrets: Secrets, run: JsonObject, names: Mapping[str, str]) -> list[Cell]:
    run = secrets.mask(run)
    return [
        local_time(run.get("created_at")),
        names.get(str(run.get("deployment_id")), str(run.get("deployment_id"))),
        str(value_at(run, "trigger_context", "type")),
        state_cell(run["ant"]["state"]),
        str(run["session_id"]) if run.get("session_id") else (_error(run.get("error")), "red"),
    ]


def _status(deployment: JsonObject) -> Cell:
    if deployment.get("archived_at"):
        return "archived", "dim"
    if cause := value_at(deployment, "paused_reason", "error", "type"):
        return f"paused by {cause}", "red"
    return str(deployment.get("status")), "green" if deployment.get("status") == "active" else "yellow"


def _schedule(schedule: JsonObject) -> str:
    return f"{schedule.get('expression')} {schedule.get('timezone')}" if schedule else "on demand"


def _next_run(deployment: JsonObject) -> str:
    upcoming = as_list(value_at(deployment, "schedule", "upcoming_runs_at"))
    return local_time(upcoming[0]) if upcoming and deployment.get("status") == "active" else ""


def _error(error: Json) -> str:
    return f"{value_at(error, 'type')}: {value_at(error, 'message')}"
