"""What a prune refuses to remove, and what it says that a removal destroys."""

import pytest

from ant_cli.kinds import DEPLOYMENT, ENVIRONMENT, MEMORY_STORE, VAULT
from ant_cli.kinds.remote import Remote
from ant_cli.project.resources import Pin
from ant_cli.reconcile.plan.planner import plan_removal
from ant_cli.reconcile.records import entry_for
from ant_cli.reconcile.remote_state import RemoteState
from tests.support.plans import (
    ALIKE,
    DRIFTED,
    LAYOUT,
    LEAD,
    A,
    B,
    applied,
    file,
    plan,
    steps,
    stored,
    warned,
    with_entry,
)


def test_what_is_out_of_reach_is_neither_moved_nor_pruned_nor_called_left_behind():
    project = {"out_of_reach": {A.key}}

    pruned = plan(applied(A), file("./new.md"), project=project, prune=True, force=True)

    assert steps(pruned) == ["create new", "archive a (blocked)"]
    assert "partial checkout" in pruned.blocks[0].message
    assert list(plan(applied(A, B), project=project).still_live) == [B.key]


GUARDS = {
    "has the same id as ./b.md": (with_entry(applied(A), B.key, applied(A).entries[A.key]), [B], {}),
    "renamed to ./new.md": (applied(A), [], {"strays": [file("./new.md")]}),
    "renamed to ./two.md": (applied(A), [file("./one.md"), file("./two.md")], {}),
    'still used by agent "lead" (agent_lead)': (applied(A, others=[stored(LEAD)]), [], {}),
    "still used by ./lead.md": (applied(A, LEAD), [LEAD.pinned_to({A.key: Pin("agent_a", 1)})], {}),
}


@pytest.mark.parametrize("reason", GUARDS)
def test_force_lifts_no_guard_of_what_is_in_use(reason):
    known, files, how = GUARDS[reason]
    removal = plan(known, *files, prune=True, force=True, **how).changes[-1]

    assert (removal.key, removal.entry) == (A.key, known.entries[A.key])
    assert reason in removal.blocked.message


def test_what_the_plan_itself_lets_go_of_is_not_in_use():
    assert steps(plan(applied(A, B, LEAD), A, LEAD, prune=True)) == ["archive b"]
    assert steps(plan(applied(A, LEAD), prune=True)) == ["archive a", "archive lead"]
    assert steps(plan(applied(A, LEAD), file(LEAD.key), prune=True)) == ["update lead", "archive a"]


def test_a_stray_file_guards_the_drifted_resource_that_it_was():
    pruned = plan(applied(A, edited=DRIFTED), prune=True, force=True, strays=[file("./new.md")])
    assert "renamed to ./new.md" in pruned.blocks[0].message


def test_one_removal_s_fate_does_not_hide_the_next():
    known = applied(A, B, ALIKE, LEAD, edited={A.key: None}, tracked_elsewhere={"agent_alike": "other"})
    pruned = plan(known, prune=True)

    assert steps(pruned) == ["archive a", "archive alike (blocked)", "archive b", "archive lead"]
    assert [it.is_gone for it in pruned.changes] == [True, False, False, False]


@pytest.mark.parametrize(("force", "step"), [(False, "archive a (blocked)"), (True, "archive a")])
def test_what_is_not_as_it_was_recorded_is_removed_only_by_force(force, step):
    known = applied(A, edited=DRIFTED)
    destroyed = plan_removal(LAYOUT, known, "destroyed", force=force)

    assert steps(plan(known, prune=True, force=force)) == steps(destroyed) == [step]
    assert (destroyed.changes[0].because, destroyed.known, destroyed.force) == ("destroyed", known, force)


def test_removals_go_from_what_refers_to_what_is_referred_to_and_say_what_they_destroy():
    def running(name, agent):
        return Remote(
            DEPLOYMENT, {"id": f"depl_{name}", "name": name, "agent": {"type": "agent", "id": agent}}
        )

    remotes = {
        "box": Remote(ENVIRONMENT, {"id": "env_1"}),
        "notes": Remote(MEMORY_STORE, {"id": "memstore_1"}),
        "empty": Remote(VAULT, {"id": "vlt_1"}),
        "keys": Remote(VAULT, {"id": "vlt_2"}),
        "a": stored(A),
        "b": stored(B),
        "unused": stored(ALIKE),
        "nightly": running("nightly", "agent_a"),
    }
    entries = {key: entry_for(remote, "", None) for key, remote in remotes.items()}
    referrers = [remotes["nightly"], running("theirs", "agent_b")]
    known = RemoteState(entries, remotes, referrers=referrers, secret_counts={"vlt_2": 2})

    assert [(it.key, it.destroys) for it in plan_removal(LAYOUT, known, "", force=False).changes] == [
        ("nightly", ""),
        ("a", "archiving also archives the agent's deployments: nightly"),
        ("b", 'archiving also archives the agent\'s deployments: deployment "theirs" (depl_theirs)'),
        ("unused", ""),
        ("empty", ""),
        ("keys", "archiving destroys the vault's secrets, of which it holds 2"),
        ("notes", MEMORY_STORE.removal_destroys),
        ("box", ""),
    ]


def test_without_prune_an_orphan_is_only_warned_of():
    kept, gone = plan(applied(A)), plan(applied(A, edited={A.key: None}))

    assert (kept.changes, list(kept.still_live), gone.still_live) == ([], [A.key], {})
    assert "its file is gone; --prune will archive it" in warned(kept)
    assert "--prune will only drop its entry" in warned(gone)
