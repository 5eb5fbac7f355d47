"""After any sequence of edits, the stored resources equal a fresh create, and the next plan is empty.

HISTORIES=1000 runs it for longer.
"""

import itertools
import json
import os
import re

from hypothesis import Phase, given, settings

from tests.support.definitions import histories, write_files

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


# Shrinking an example of this size takes minutes.
@settings(max_examples=int(os.environ.get("HISTORIES", 16)), phases=[Phase.generate])
@given(histories())
def test_edits_end_where_a_fresh_create_would(project, revisions):
    with project.another(str(next(_NUMBERS))) as fresh:
        write_files(fresh, revisions[-1])
        fresh.apply()
        created = snapshot(fresh)

    with project.another(str(next(_NUMBERS))) as edited:
        for files in revisions:
            write_files(edited, files)
            edited.apply()
            assert edited.plan().out.startswith("No changes.")

        assert snapshot(edited) == created
        # With --force, a setting that was left behind would be planned.
        assert edited.plan("--force").out.startswith("No changes.")
