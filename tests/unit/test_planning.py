"""Whole plans, on values alone: pins, writes in doubt, warnings, and what a digest covers."""

from dataclasses import replace

import pytest

from ant_cli.kinds import SKILL
from ant_cli.problems import Severity
from ant_cli.project.layout import Layout
from ant_cli.project.loader import Project
from ant_cli.project.resources import Bundle, Pin, Resource
from ant_cli.reconcile.changes import Claim
from ant_cli.reconcile.journal import Recovery
from ant_cli.reconcile.plan.planner import NEXT, make_plan, plan_removal
from ant_cli.reconcile.records import entry_for
from ant_cli.reconcile.remote_state import RemoteState
from tests.support.plans import (
    ADOPT,
    DRIFTED,
    EDITED,
    LAYOUT,
    LEAD,
    ROOT,
    A,
    B,
    applied,
    deployment,
    file,
    plan,
    steps,
    stored,
    warned,
    with_entry,
)


def claim(resource, remote):
    return Claim(resource.key, entry_for(remote, resource.hash({}), None), remote, "recovered")


def test_an_edit_moves_the_pins_of_what_refers_to_it():
    edit = plan(applied(A, B, LEAD), EDITED, B, LEAD)

    assert steps(edit) == ["update a", "update lead"]
    assert (edit.pins[A.key], edit.pins[B.key]) == (Pin("agent_a", NEXT), Pin("agent_b", 1))
    assert [it.key for it in edit.untouched] == [B.key]
    assert plan(applied(), A).pins == {A.key: Pin(A.key, NEXT)}


def test_an_edit_of_a_lead_alone_is_no_repin():
    [update] = plan(applied(A, LEAD), A, file(LEAD.key, A.key, system="Lead.")).changes
    assert update.repins == []


def test_a_kind_without_versions_is_pinned_by_its_id_alone():
    resource, _ = deployment()
    assert plan(applied(), resource).pins == {resource.key: Pin(resource.key)}


def test_a_setting_that_an_earlier_apply_left_behind_is_reset_only_by_force():
    known = applied(A, edited={A.key: stored(A, description="Left behind.")})
    assert (steps(plan(known, A)), steps(plan(known, A, force=True))) == ([], ["update a"])


def test_a_file_that_became_another_kind_is_blocked_even_with_force():
    resource = replace(deployment()[0], key=A.key)
    assert (
        "applied as an agent and is now a deployment"
        in plan(applied(A), resource, force=True).blocks[0].message
    )


def test_overwriting_drift_that_changed_no_setting_makes_no_version():
    forced = plan(applied(A, edited={A.key: stored(A, version=2)}), A, force=True)
    assert (steps(forced), forced.pins) == (["update a"], {A.key: Pin("agent_a", 2)})


@pytest.mark.parametrize(
    ("remote", "said"),
    [
        (DRIFTED[A.key], "(version 1 is now 2)"),
        (replace(DRIFTED[A.key], is_behind=True), "is older than the lockfile's"),
        (stored(A, archived_at="2026-01-01"), "agent_a was archived"),
        (None, "agent_a does not exist"),
    ],
)
def test_a_block_says_what_became_of_the_server_s_copy(remote, said):
    [block] = plan(applied(A, edited={A.key: remote}), A).blocks
    assert said in block.message


def test_a_forced_create_says_why_the_id_changes():
    [create] = plan(applied(A, edited={A.key: None}), A, force=True).changes
    assert create.because == "agent_a does not exist on the server"


def test_only_warns_of_the_pins_that_it_leaves_behind():
    def partial(known, resource):
        return plan(known, resource, project={"only": {A.key}, "left_out": {LEAD.key: LEAD}}, prune=True)

    assert steps(partial(applied(A, B, LEAD), EDITED)) == ["update a"]
    assert "leaves ./lead.md with its old pin of ./a.md" in warned(partial(applied(A, LEAD), EDITED))
    assert warned(partial(applied(A, LEAD), A)) == warned(partial(applied(A), EDITED)) == ""


def test_an_entry_is_outdated_by_an_edit_that_changes_nothing_or_by_a_later_record():
    assert not plan(applied(A), A).outdated_entries
    assert plan(applied(A), file(A.key, tools=[])).outdated_entries
    once_secret = replace(applied(A).entries[A.key], env_fields=("system",))
    assert not plan(with_entry(applied(A), A.key, once_secret), A).outdated_entries
    assert plan(applied(A, recorded_later={A.key: "abc"}), A).outdated_entries


def test_a_later_record_is_a_rollback_if_the_file_went_back_and_otherwise_a_warning():
    behind = applied(A, recorded_later={A.key: "abc"})
    merged, reverted = plan(behind, EDITED), plan(replace(behind, reverted={A.key}), EDITED)

    assert (merged.changes[0].rolls_back, reverted.changes[0].rolls_back) == ("", "abc")
    assert "commit abc has a later record of ./a.md" in warned(merged)
    assert warned(reverted) == ""


def test_what_another_lockfile_tracks_is_never_written_removed_or_adopted():
    elsewhere = {"agent_a": "other-lock.json"}
    shared = applied(A, tracked_elsewhere=elsewhere)
    untracked = applied(others=[stored(A)], tracked_elsewhere=elsewhere)

    assert steps(plan(shared, EDITED, force=True)) == ["update a (blocked)"]
    assert steps(plan(shared, prune=True, force=True)) == ["archive a (blocked)"]
    assert [it.severity for it in plan(shared, A).warnings] == [Severity.WARNING]
    [create] = plan(untracked, A, duplicates=ADOPT, force=True).changes
    assert (create.namesakes, "belongs to other-lock.json" in create.blocked.message) == (0, True)


@pytest.mark.parametrize(("error", "is_news"), [({"type": "agent_archived"}, True), (None, False)])
def test_a_pause_is_reported_only_if_the_server_chose_it(error, is_news):
    resource, remote = deployment()
    paused = replace(remote, body=remote.body | {"paused_reason": {"error": error}})
    known = RemoteState({resource.key: entry_for(paused, resource.hash({}), None)}, {resource.key: paused})

    assert ("paused ./d.md because of" in warned(plan(known, resource))) is is_news


def test_what_a_lost_create_made_is_tracked_only_where_its_file_is():
    known = applied(recovery=Recovery([claim(A, stored(A))]))

    assert steps(plan(known, A)) == steps(plan(known, project={"left_out": {A.key: A}})) == ["adopt a"]
    assert steps(plan(known, file("./new.md", name="a"))) == ["adopt a", "move new"]
    assert warned(plan(known, A)) == ""
    for fileless in (plan(known, prune=True), plan_removal(LAYOUT, known, "", force=True)):
        assert steps(fileless) == []
        assert "created agent_a for ./a.md, which is not tracked" in warned(fileless)


def test_nothing_is_recovered_and_pruned_in_one_run():
    pruned = plan(applied(A, recovery=Recovery([claim(EDITED, stored(EDITED, version=2))])), prune=True)

    assert (steps(pruned), list(pruned.still_live)) == (["adopt a"], [A.key])
    assert "still tracked" in warned(pruned)
    assert "left alone" not in warned(pruned)


def test_a_write_in_doubt_blocks_a_create_always_and_an_update_unless_forced():
    doubt = Recovery(unsure={A.key: stored(A)})

    assert "--adopt --force" in plan(applied(recovery=doubt), A, force=True).blocks[0].remedy
    assert "yours, --force" in plan(applied(A, recovery=doubt), EDITED).blocks[0].remedy
    assert steps(plan(applied(A, recovery=doubt), EDITED, force=True)) == ["update a"]
    assert steps(plan(applied(A, recovery=doubt), A)) == []


@pytest.mark.parametrize("field", ["dropped", "recovery"])
def test_each_live_resource_that_nothing_tracks_is_named(field):
    lost = {A.key: stored(A), B.key: stored(B, "agent_lost")}
    known = applied(A, B, **{field: lost if field == "dropped" else Recovery(twins=list(lost.items()))})

    [warning] = plan(known, A, B).warnings

    assert "`ant import agent_lost`" in warning.remedy


def test_a_lost_entry_whose_file_is_there_is_to_be_adopted_and_not_removed(tmp_path):
    project = Project(Layout(tmp_path, tmp_path / "claude-lock.json", tmp_path), {}, ())
    (tmp_path / A.key).touch()

    lost, deleted = make_plan(
        project, applied(dropped={A.key: stored(A), B.key: stored(B)}), prune=False
    ).warnings

    assert ("entry of ./a.md" in lost.message, "--adopt" in lost.remedy) == (True, True)
    assert "`ant import agent_b`" in deleted.remedy


def test_a_digest_ignores_a_checkout_s_line_endings():
    def digest(text):
        bundle = Bundle("s", "s", {"SKILL.md": text, "run.sh": text})
        return plan(applied(), Resource("./s", SKILL, ROOT / "s", {"display_name": "s"}, bundle)).digest()

    assert digest(b"One.\n") == digest(b"One.\r\n") != digest(b"Two.\n")


def test_plans_that_would_write_differently_have_different_digests():
    other_id = {A.key: stored(A, "agent_2")}
    moved = with_entry(applied(A, edited=other_id), A.key, entry_for(other_id[A.key], "", None))
    plans = [
        plan(applied(), A),
        plan(applied(), EDITED),
        plan(applied(others=[stored(A)]), A),
        plan(applied(others=[stored(A)]), A, duplicates=ADOPT),
        plan(applied(others=[stored(A, "agent_2")]), A, duplicates=ADOPT),
        plan(applied(A), A),
        plan(applied(A), EDITED),
        plan(applied(A), file(A.key, system="Else.")),
        plan(applied(A, edited=DRIFTED), EDITED),
        plan(applied(A, edited=DRIFTED), EDITED, force=True),
        plan(applied(A), prune=True),
        plan(moved, prune=True),
        plan(applied(A, edited=DRIFTED), prune=True),
        plan(applied(A), A, LEAD),
        plan(moved, A, LEAD),
        plan(applied(A, edited={A.key: None}), prune=True),
    ]

    assert len({it.digest(scope) for it in plans for scope in ("here", "there")}) == 2 * len(plans)
    assert plan(applied(A, B), EDITED, B).digest() == plan(applied(A), EDITED).digest()
