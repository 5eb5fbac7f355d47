"""Stored agents and their history."""

from collections.abc import Mapping

from rich.text import Text

from ant_cli.reconcile.content.fields import Revision, between, stored_settings
from ant_cli.reconcile.diff.masking import Concealer
from ant_cli.values import JsonObject, is_empty, value_at
from ant_cli.views.plans.details import Details
from ant_cli.views.plans.terminal import field_hints, row, widening_line
from ant_cli.views.screen import Stream
from ant_cli.views.tables import show_fields, show_table
from ant_cli.views.text import local_time


def show_agents(out: Stream, agents: list[JsonObject], names: Mapping[str, str]) -> None:
    rows = (
        (
            str(agent.get("id")),
            str(agent.get("name")),
            f"v{agent.get('version')}",
            str(value_at(agent, "model", "id")),
            ("archived" if agent.get("archived_at") else "", "dim"),
            (names.get(str(agent.get("id")), ""), "green"),
        )
        for agent in agents
    )
    show_table(out, ("id", "name", "version", "model", "state", "tracked as"), rows)


def show_agent(out: Stream, agent: JsonObject, names: Mapping[str, str]) -> None:
    facts = [
        ("id", agent["id"]),
        ("version", str(agent.get("version"))),
        ("tracked as", names.get(agent["id"], "nothing here")),
        ("updated", local_time(agent.get("updated_at"))),
        ("archived", local_time(agent.get("archived_at"))),
    ]
    show_fields(out, facts)
    settings = stored_settings(agent)
    # The prompt comes last, as in a file.
    ordered = sorted(settings.items(), key=lambda setting: setting[0] == "system")
    stated = {name: value for name, value in ordered if name != "type" and not is_empty(value)}
    out.lines([Text(), *Details({}, names, verbose=True).fields(stated)])


def show_versions(
    out: Stream, newest_first: list[JsonObject], limit: int | None, applied: Mapping[str, str]
) -> None:
    rows = (
        (
            f"v{new.get('version')}",
            local_time(new.get("updated_at")),
            " ".join(field_hints(between(old, new, {}, Concealer()).edits)) if old else "created",
            ("in the lockfile" if str(new.get("version")) == applied.get(new["id"]) else "", "green"),
        )
        for new, old in zip(newest_first[:limit], [*newest_first[1:], None], strict=False)
    )
    show_table(out, ("version", "saved", "changes", "applied"), rows)


def show_revision(out: Stream, revision: Revision, names: Mapping[str, str], *, verbose: bool) -> None:
    agent_id, span = revision.agent_id, revision.versions
    hints = f"[{' '.join(field_hints(revision.edits))}]" if revision.edits else "no differences"
    heading = row("~", "yellow", names.get(agent_id, agent_id), 0, f"v{span[0]} → v{span[1]}", hints)
    details = Details({}, names, verbose).edits(revision.edits)
    out.lines(
        [heading, *(Text(" " * 6) + line for line in (*details, *map(widening_line, revision.widenings)))]
    )
