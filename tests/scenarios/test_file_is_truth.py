"""After any sequence of edits, the stored resources equal a fresh create, and the next plan is empty."""

import itertools
import json
import re

import pytest
from hypothesis import Phase, given, seed, settings

from tests.support.definitions import histories, write_files
from tests.support.workspace import Workspace

_NUMBERS = itertools.count()
_HISTORY = ("created_at", "updated_at", "version", "latest_version_id")


def snapshot(workspace):
    """Every stored resource, with ids replaced by keys, and each pin by whether it is the current version."""
    entries = workspace.lock["resources"]
    current = {entry["id"]: entry.get("version") for entry in entries.values()}

    def comparable(value):
        if isinstance(value, list):
            return [comparable(item) for item in value]
        if not isinstance(value, dict):
            return value
        result = {key: comparable(member) for key, member in value.items() if key != "upcoming_runs_at"}
        target = str(value.get("id") or value.get("skill_id"))
        if target in current and value.get("version") not in (None, "latest"):
            result["version"] = str(value["version"]) == current[target]
        return result

    stored = {key: workspace.stored(key[2:]) for key in entries}
    text = json.dumps(
        {
            key: comparable({k: v for k, v in body.items() if k not in _HISTORY})
            for key, body in stored.items()
        }
    )
    keys = {entry["id"]: key for key, entry in entries.items()}
    return json.loads(re.sub("|".join(keys), lambda match: keys[match[0]], text))


@pytest.mark.parametrize("batch", range(6))
def test_edits_end_where_a_fresh_create_would(project, batch):
    # Each batch starts with the same, simplest history. Shrinking an example of this size takes minutes.
    @seed(batch)
    @settings(max_examples=6, phases=[Phase.generate])
    @given(histories())
    def check(revisions):
        assert_edits_end_as_created(project, revisions)

    check()


def assert_edits_end_as_created(project, revisions):
    def workspace():
        return Workspace(project.root / str(next(_NUMBERS)), project.network, project.http)

    edited, fresh = workspace(), workspace()
    for files in revisions:
        write_files(edited, files)
        edited.apply(".", "--allow-duplicates")
        assert edited.plan().out.startswith("No changes.")
    write_files(fresh, revisions[-1])
    fresh.apply(".", "--allow-duplicates")

    assert snapshot(edited) == snapshot(fresh)
    # With --force, a setting that was left behind would be planned.
    assert edited.plan("--force").out.startswith("No changes.")
