"""Hashes must equal the official tool's. `hash-vectors.json` holds files with the hash that it gives them."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ant_cli.kinds import AGENT, DEPLOYMENT, kind_of_id
from ant_cli.problems import has_errors
from ant_cli.project.hashing import body_hash, canonical_json, remote_hash, skill_hash
from ant_cli.project.layout import find_layout
from ant_cli.project.loader import read_project
from ant_cli.project.lockfile import Entry
from ant_cli.reconcile.records import recorded_pin

VECTORS = json.loads((Path(__file__).parents[1] / "data/hash-vectors.json").read_text())


@pytest.mark.parametrize("case", VECTORS, ids=lambda case: case["name"])
def test_a_file_gets_the_official_body_and_hash(case, tmp_path):
    for name, text in case["files"].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    pins = {key: recorded_pin(Entry(kind_of_id(pin["id"]), **pin)) for key, pin in case["pins"].items()}
    layout = find_layout(tmp_path, lock_file="claude-lock.json")

    project = read_project(layout, [case["key"]], [], fetch_skill=None, environ={})
    assert not has_errors(project.problems)
    resource = project.resources[case["key"]]

    if case["name"] == "bom-and-crlf-kept-inside-prose":
        # The one deliberate difference. A scenario checks that this hash still plans as unchanged.
        assert body_hash(case["body"]) == case["hash"]
        assert resource.body(pins) == case["body"] | {"system": "First line.\nSecond line."}
        return
    assert resource.hash(pins) == case["hash"]
    if "body" in case:
        assert resource.body(pins) == case["body"]


def test_escapes_and_nulls():
    body = {"n": 4, "name": "R&D <ü>", "system": "a\nb\u2028c", "tools": [], "x": None}
    assert body_hash(body) == "913fb3ea270a3b9033d66c4ea809e014"


def test_a_skill_is_hashed_by_its_files():
    files = {"ref/a.txt": b"x", "SKILL.md": b"---\nname: tidy\n---\nGo.\n"}
    assert skill_hash("tidy", "tidy", files) == "e25678243f79ff8767b42e282fe6144b"


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_no_float_loses_a_digit(number):
    assert float(canonical_json(number)) == number


def test_a_remote_hash_drops_computed_fields_and_empty_members_but_no_list_element():
    stored = {"id": "a", "type": "agent", "version": 3, "x": {"y": {"z": ""}}, "on": False, "n": 0}
    lists = {"tools": [{"a": None}, "", [{"b": None}]]}
    expected = {"on": False, "n": 0, "tools": [{}, "", [{"b": None}]]}
    assert remote_hash(AGENT, stored | lists) == body_hash(expected)


def test_a_deployments_state_and_tokens_are_not_hashed():
    stored = {
        "status": "paused",
        "paused_reason": {"type": "manual"},
        "schedule": {"type": "cron", "last_run_at": "x", "upcoming_runs_at": ["y"]},
        "resources": [{"url": "u", "authorization_token": "t"}],
    }
    assert remote_hash(DEPLOYMENT, stored) == body_hash(
        {"schedule": {"type": "cron"}, "resources": [{"url": "u"}]}
    )
