"""What changed between two versions of a stored agent."""

from collections.abc import Mapping
from dataclasses import dataclass

from ant_cli.kinds import AGENT
from ant_cli.kinds.types import Unset
from ant_cli.reconcile.diff.compare import Edit, compare
from ant_cli.reconcile.diff.defaults import full_settings, known_part
from ant_cli.reconcile.diff.masking import without_other_values
from ant_cli.reconcile.diff.widening import Settings, widenings
from ant_cli.values import JsonObject


@dataclass(frozen=True)
class Revision:
    edits: list[Edit]
    widenings: list[str]


def between(old: JsonObject, new: JsonObject, names: Mapping[str, str]) -> Revision:
    before, after = (
        known_part(AGENT.settings, full_settings(AGENT, side, side["id"])) for side in (old, new)
    )
    edits = [edit for edit in compare(AGENT, after, before, {}) if edit.unset is not Unset.KEPT]
    # Either version may be the one that has a variable's present value.
    edits = [without_other_values(without_other_values(edit, before), after) for edit in edits]
    return Revision(edits, widenings(AGENT, Settings(before, after, new, names)))
