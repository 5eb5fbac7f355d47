"""What changed between two versions of a stored agent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ant_cli.kinds import AGENT
from ant_cli.kinds.types import Unset
from ant_cli.reconcile.diff.compare import Edit, compare
from ant_cli.reconcile.diff.defaults import full_settings, known_part
from ant_cli.reconcile.diff.masking import Concealer
from ant_cli.reconcile.diff.widening import Settings, widenings
from ant_cli.values import JsonObject, as_object


@dataclass(frozen=True)
class Revision:
    agent_id: str
    versions: tuple[int, int]
    edits: Sequence[Edit]
    widenings: list[str]


def stored_settings(agent: JsonObject) -> JsonObject:
    return as_object(known_part(AGENT.settings, full_settings(AGENT, agent, agent["id"])))


def between(old: JsonObject, new: JsonObject, names: Mapping[str, str], concealer: Concealer) -> Revision:
    before, after = stored_settings(old), stored_settings(new)
    edits = [edit for edit in compare(AGENT, after, before, {}) if edit.unset is not Unset.KEPT]
    return Revision(
        new["id"],
        (old["version"], new["version"]),
        concealer.edits(edits),
        widenings(AGENT, Settings(before, after, new, names, concealer)),
    )
