"""Comparing and deciding, on values alone."""

from dataclasses import replace
from pathlib import Path

import pytest

from ant_cli.kinds import AGENT, ENVIRONMENT
from ant_cli.kinds.agent import AGENT_FORM
from ant_cli.kinds.remote import Remote
from ant_cli.kinds.types import Unset
from ant_cli.problems import Location
from ant_cli.project.resources import Pin, Reference, Resource
from ant_cli.reconcile.changes import Create, Unchanged, Update
from ant_cli.reconcile.diff.compare import compare
from ant_cli.reconcile.diff.defaults import full_settings
from ant_cli.reconcile.plan.decide import decide
from ant_cli.reconcile.records import entry_for
from ant_cli.reconcile.remote_state import RemoteState

FILE = {"name": "a", "model": "claude-opus-5-5", "system": "Work."}
MODEL = {"id": "claude-opus-5-5", "speed": "standard", "effort": {"type": "medium"}}
STORED = {**FILE, "id": "agent_1", "version": 1, "model": MODEL, "tools": [], "only_the_servers": 1}


def edits(wanted, stored, kind=AGENT):
    found = compare(kind, full_settings(kind, wanted, "agent_1"), full_settings(kind, stored, "agent_1"), {})
    return [(edit.label({}), edit.before, edit.after, *filter(None, [edit.unset])) for edit in found]


def servers(*names):
    return {"mcp_servers": [{"name": name, "url": f"https://{name}"} for name in names]}


@pytest.mark.parametrize(
    ("wanted", "stored", "expected"),
    [
        ({}, {}, []),
        ({"system": "a\nb"}, {"system": "a\r\nb"}, []),
        ({}, {"description": ""}, []),
        ({}, {"description": "Old."}, [("description", "Old.", None)]),
        ({"metadata": {"n": True}}, {"metadata": {"n": 1}}, [("metadata.n", 1, True)]),
        ({}, {"metadata": {"gone": ""}}, [("metadata.gone", "", None)]),
        (servers("a", "b"), servers("b"), [("mcp_servers[a]", None, {"name": "a", "url": "https://a"})]),
        (servers("a", "b"), servers("b", "a"), [("mcp_servers", ["b", "a"], ["a", "b"])]),
        (
            {"model": "new"},
            {"model": {"id": "new", "effort": "low"}},
            [("model.effort", {"type": "low"}, None, Unset.KEPT)],
        ),
    ],
)
def test_only_real_differences_are_edits(wanted, stored, expected):
    assert edits(FILE | wanted, STORED | stored) == expected


def test_what_the_server_normalizes_is_no_difference():
    def limited(host):
        return {"config": {"type": "cloud", "networking": {"type": "limited", "allowed_hosts": [host]}}}

    assert edits(limited("Example.COM"), limited("example.com"), ENVIRONMENT) == []


def resource(kind=AGENT, **fields):
    return Resource("./a.md", kind, Path("a.md"), FILE | fields)


def decision(file, stored=STORED, *, force=False, is_behind=False):
    entry = entry_for(Remote(AGENT, STORED), resource().hash({}), None)
    remotes = {"./a.md": Remote(AGENT, stored, is_behind=is_behind)} if stored else {}
    return decide(file, RemoteState({"./a.md": entry}, remotes), {}, force=force)


@pytest.mark.parametrize(
    ("file", "stored", "expected", "blocked", "blocked_with_force"),
    [
        (resource(), STORED, Unchanged, False, False),
        (resource(tools=[]), STORED, Unchanged, False, False),
        (resource(system="Rest."), STORED, Update, False, False),
        (resource(), STORED | {"version": 2}, Update, True, False),
        (resource(), STORED | {"archived_at": "2026-01-01"}, Create, True, False),
        (resource(), None, Create, True, False),
        (resource(ENVIRONMENT), STORED, Create, True, True),
        (resource(system="Rest."), STORED | {"version": None}, Update, True, True),
    ],
)
def test_the_decision_and_what_force_lifts(file, stored, expected, blocked, blocked_with_force):
    for force, is_blocked in ((False, blocked), (True, blocked_with_force)):
        decided = decision(file, stored, force=force)
        assert (type(decided), bool(getattr(decided, "blocked", None))) == (expected, is_blocked)


def test_an_update_resets_a_deleted_line_and_names_the_version_that_it_read():
    update = decision(replace(resource(), template={"name": "a", "model": FILE["model"]}))
    assert update.request == {"name": "a", "model": FILE["model"], "system": None, "version": 1}


def test_a_copy_that_is_behind_is_never_called_someones_change():
    assert "pull" not in decision(resource(), STORED | {"version": 2}, is_behind=True).blocked.remedy


def test_a_dependencys_new_version_is_a_repin():
    member = Reference("./b.md", AGENT_FORM, Location(Path("a.md")), floating=False, extra={})
    lead = resource(multiagent={"type": "coordinator", "agents": [member]})
    old = {"./b.md": Pin("agent_2", 1)}
    remote = Remote(AGENT, STORED | {"multiagent": lead.body(old)["multiagent"]})
    entries = {
        "./a.md": entry_for(remote, lead.hash(old), None),
        "./b.md": entry_for(Remote(AGENT, {"id": "agent_2", "version": 1}), "", None),
    }
    known = RemoteState(entries, {"./a.md": remote})

    assert isinstance(decide(lead, known, old, force=False), Unchanged)
    assert decide(lead, known, {"./b.md": Pin("agent_2", 2)}, force=False).repins == ["./b.md"]
