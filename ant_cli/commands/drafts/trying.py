"""`ant drafts push`, and `--draft` on a command that starts a session."""

from collections.abc import Container
from contextlib import nullcontext, suppress

from ant_cli.commands.context import Connection, connected
from ant_cli.commands.drafts.files import draft_name, find_environment, find_file, load_files
from ant_cli.commands.drafts.pushing import Draft, push_draft
from ant_cli.kinds import AGENT, Kind
from ant_cli.problems import Failure
from ant_cli.project.loader import Project
from ant_cli.project.resources import Pin
from ant_cli.reconcile.drafts import as_session
from ant_cli.values import JsonObject
from ant_cli.views import drafts as view


@connected
async def push(connection: Connection, agent: str, name: str | None, environment: str | None) -> None:
    context = connection.context
    key = find_file(context, agent, AGENT)
    place = None
    # A preview needs only the agent, so an environment that cannot be told is no obstacle.
    with nullcontext() if environment else suppress(Failure):
        place = find_environment(context, key, environment)
    _, draft = await _push_files(connection, name, key, place)
    copies = {copied: draft.pins[copied] for copied in draft.copied}
    view.show_pushed(connection.screen, draft.name, draft.pins[key], place and draft.id_of(place), copies)


async def push_for_session(
    connection: Connection,
    key: str,
    kind: Kind,
    name: str | None,
    environment: str | None,
    granted: Container[str],
) -> tuple[Pin, str, JsonObject]:
    """The agent and the environment to start, and for a deployment its other settings."""
    if kind is AGENT:
        place = find_environment(connection.context, key, environment)
        _, draft = await _push_files(connection, name, key, place)
        return draft.pins[key], draft.id_of(place), {}
    other = environment and find_environment(connection.context, key, environment)
    project, draft = await _push_files(connection, name, key, other)
    body = project.resources[key].body(draft.pins)
    settings, notes = as_session(project.resources[key], body, granted, connection.tracked.keys_by_id)
    connection.screen.problems(notes)
    agent = Pin(body["agent"]["id"], body["agent"].get("version"))
    return agent, draft.id_of(other) if other else body["environment_id"], settings


async def _push_files(connection: Connection, name: str | None, *keys: str | None) -> tuple[Project, Draft]:
    context = connection.context
    lock, project = load_files(context, *keys)
    draft = await push_draft(connection, lock, project, draft_name(context, name))
    view.show_copied(connection.screen, draft.name, draft.copied, draft.written)
    return project, draft
