"""Drafts, and the copies that they are made of."""

from collections.abc import Sequence

from ant_cli.kinds.remote import Remote, draft_suffix, without_draft_suffix
from ant_cli.ops.drafts import Draft
from ant_cli.project.names import join_names
from ant_cli.project.resources import Pin
from ant_cli.reconcile.drafts import StoredDraft
from ant_cli.redaction import conceal
from ant_cli.views.screen import Screen
from ant_cli.views.tables import show_table
from ant_cli.views.text import local_time


def show_copied(screen: Screen, draft: Draft) -> None:
    name, copied, written = draft.name, draft.copied, draft.written
    reused = [key for key in copied if key not in written]
    parts = (
        f"{verb} {join_names(keys)}"
        for verb, keys in (("copied", written), ("reused the copy of", reused))
        if keys
    )
    nothing = "Nothing was copied: no agent, skill or environment differs from what is deployed."
    said = f"Draft {name}: {'; '.join(parts)}." if copied else nothing
    screen.err.say(said, "cyan")


def show_pushed(screen: Screen, draft: Draft, agent: Pin, environment_id: str | None) -> None:
    copies = {key: draft.pins[key] for key in draft.copied}
    if screen.wants_text and any(pin.id == environment_id for pin in copies.values()):
        screen.err.say(f"Start its sessions in the environment {environment_id}.")
    data = {
        "format_version": 1,
        "name": draft.name,
        "id": agent.id,
        "version": agent.version,
        "environment_id": environment_id,
        "copies": [{"key": key, "id": pin.id} for key, pin in copies.items()],
    }
    screen.show(data, lambda: screen.out.say(agent.id))


def show_drafts(screen: Screen, drafts: Sequence[StoredDraft]) -> None:
    items = [
        {
            "name": draft.name,
            "updated_at": draft.updated_at,
            "copies": [
                {
                    "kind": copy.kind.name,
                    "id": copy.id,
                    "name": _name(screen, copy) + draft_suffix(draft.name),
                }
                for copy in draft.copies
            ],
        }
        for draft in drafts
    ]
    screen.listing(items, "drafts", lambda: show_copies(screen, drafts))


def show_copies(screen: Screen, drafts: Sequence[StoredDraft]) -> None:
    rows = (
        (
            ("" if index else draft.name, "bold"),
            "" if index else local_time(draft.updated_at),
            copy.kind.label,
            _name(screen, copy),
            (copy.id, "dim"),
        )
        for draft in drafts
        for index, copy in enumerate(draft.copies)
    )
    show_table(screen.out, ("draft", "updated", "kind", "copy of", "id"), rows)


def _name(screen: Screen, copy: Remote) -> str:
    """A name can come from `!env`, and a discard is often in a CI log."""
    return str(conceal(without_draft_suffix(copy.name), screen.secrets().variables))
