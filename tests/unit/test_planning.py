"""Whole plans, on values alone: claims, the guards of a prune, and what a digest covers."""

from dataclasses import replace
from pathlib import Path

import pytest

from ant_cli.kinds import AGENT, DEPLOYMENT, ENVIRONMENT, MEMORY_STORE, VAULT
from ant_cli.kinds.agent import AGENT_FORM
from ant_cli.kinds.remote import Remote
from ant_cli.problems import Location, Severity
from ant_cli.project.layout import Layout
from ant_cli.project.loader import Project
from ant_cli.project.resources import Pin, Reference, Resource
from ant_cli.reconcile.changes import Claim
from ant_cli.reconcile.journal import Recovery
from ant_cli.reconcile.plan.claims import Duplicates
from ant_cli.reconcile.plan.planner import NEXT, make_plan, plan_removal
from ant_cli.reconcile.records import entry_for, name_of
from ant_cli.reconcile.remote_state import RemoteState

ROOT = Path("/no/such/project")
LAYOUT = Layout(ROOT, ROOT / "claude-lock.json", ROOT)
MODEL = {"id": "claude-opus-5-5", "speed": "standard", "effort": {"type": "medium"}}
ADOPT = Duplicates(adopt=True)


def file(key, *members, is_named=False, **fields):
    """An agent, which is named after its file unless `is_named`."""
    at = Location(ROOT / key)
    template = {"name": key[2:-3], "model": MODEL["id"], "system": "Work.", **fields}
    if members:
        agents = [Reference(member, AGENT_FORM, at, floating=False, extra={}) for member in members]
        template["multiagent"] = {"type": "coordinator", "agents": agents}
    return Resource(key, AGENT, at.file, template, has_default_name=not is_named)


def stored(resource, id="", /, **fields):
    pins = {key: Pin(f"agent_{key[2:-3]}", 1) for key in resource.dependencies}
    server_side = {"id": id or f"agent_{resource.key[2:-3]}", "version": 1, "model": MODEL}
    return Remote(AGENT, resource.body(pins) | server_side | fields)


def applied(*resources, edited=None, others=(), **more):
    """As an apply of the files left things, but for the server's `edited` copies and untracked `others`."""
    pins = {it.key: Pin(stored(it).id, 1) for it in resources}
    entries = {it.key: entry_for(stored(it), it.hash(pins), None) for it in resources}
    remotes = {it.key: stored(it) for it in resources} | (edited or {})
    live = [*filter(None, remotes.values()), *others]
    namesakes = {name_of(it): [other for other in live if other.name == it.name] for it in live}
    return RemoteState(
        entries, {key: it for key, it in remotes.items() if it}, namesakes, referrers=live, **more
    )


def plan(known, *resources, prune=False, project=None, **how):
    files = Project(LAYOUT, {it.key: it for it in resources}, (), **project or {})
    return make_plan(files, known, prune=prune, **how)


def steps(plan):
    return [f"{it.action} {it.key[2:-3]}{' (blocked)' * bool(it.blocked)}" for it in plan.changes]


def warned(plan):
    return " ".join(f"{it.message}; {it.remedy}" for it in plan.warnings)


def claim(resource, remote):
    return Claim(resource.key, entry_for(remote, resource.hash({}), None), remote, "recovered")


A, B, LEAD = file("./a.md"), file("./b.md", system="Rest."), file("./lead.md", "./a.md")
EDITED = file("./a.md", system="Think.")
DRIFTED = {A.key: stored(A, version=2, system="Theirs.")}


def test_an_edit_moves_the_pins_of_what_refers_to_it():
    edit = plan(applied(A, B, LEAD), EDITED, B, LEAD)

    assert steps(edit) == ["update a", "update lead"]
    assert (edit.pins[A.key], edit.pins[B.key]) == (Pin("agent_a", NEXT), Pin("agent_b", 1))
    assert [it.key for it in edit.untouched] == [B.key]
    assert plan(applied(), A).pins == {A.key: Pin(A.key, NEXT)}


def test_overwriting_drift_that_changed_no_setting_makes_no_version():
    forced = plan(applied(A, edited={A.key: stored(A, version=2)}), A, force=True)
    assert (steps(forced), forced.pins) == (["update a"], {A.key: Pin("agent_a", 2)})


def test_only_warns_of_the_pins_that_it_leaves_behind():
    def partial(known, resource):
        return plan(known, resource, project={"only": {A.key}, "left_out": {LEAD.key: LEAD}}, prune=True)

    assert steps(partial(applied(A, B, LEAD), EDITED)) == ["update a"]
    assert "leaves ./lead.md with its old pin of ./a.md" in warned(partial(applied(A, LEAD), EDITED))
    assert warned(partial(applied(A, LEAD), A)) == warned(partial(applied(A), EDITED)) == ""


def test_an_entry_is_outdated_by_an_edit_that_changes_nothing_or_by_a_later_record():
    assert not plan(applied(A), A).outdated_entries
    assert plan(applied(A), file(A.key, tools=[])).outdated_entries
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


@pytest.mark.parametrize(
    ("others", "how", "expected"),
    [
        ([stored(A)], {}, ["create a (blocked)"]),
        ([stored(A)], {"duplicates": Duplicates(allow=True)}, ["create a"]),
        ([stored(A)], {"duplicates": ADOPT}, ["adopt a"]),
        ([stored(A)], {"duplicates": Duplicates(adopt=True, allow=True)}, ["adopt a"]),
        ([stored(EDITED)], {"duplicates": ADOPT}, ["adopt a (blocked)"]),
        ([stored(EDITED)], {"duplicates": ADOPT, "force": True}, ["adopt a", "update a"]),
        ([stored(EDITED)], {"duplicates": Duplicates(adopt=True, allow=True)}, ["create a"]),
        ([stored(A), stored(A, "agent_2")], {"duplicates": ADOPT, "force": True}, ["create a (blocked)"]),
    ],
)
def test_a_namesake_is_adopted_only_if_it_is_alone_and_alike_or_forced(others, how, expected):
    assert steps(plan(applied(others=others), A, **how)) == expected


def test_one_resource_is_adopted_by_one_file():
    twin = file("./twin.md", name="a")
    assert steps(plan(applied(others=[stored(A)]), A, twin, duplicates=ADOPT)) == ["adopt a", "create twin"]
    assert steps(plan(applied(A), A, twin, duplicates=ADOPT)) == ["create twin"]


def test_a_team_is_adopted_member_first():
    lead_alone = applied(others=[stored(LEAD)])
    team = plan(applied(others=[stored(A), stored(LEAD)]), A, LEAD, duplicates=ADOPT)

    assert (steps(team), team.untouched, team.outdated_entries) == (["adopt a", "adopt lead"], [], [])
    assert steps(plan(lead_alone, A, LEAD, duplicates=ADOPT)) == ["create a", "adopt lead (blocked)"]
    assert steps(plan(applied(A, others=[stored(LEAD)]), A, LEAD, duplicates=ADOPT)) == ["adopt lead"]


def test_a_file_whose_resource_is_gone_adopts_another_only_by_force():
    known = applied(A, edited={A.key: None}, others=[stored(A, "agent_2")])

    assert steps(plan(known, A, duplicates=ADOPT)) == ["create a (blocked)"]
    assert steps(plan(known, A, duplicates=ADOPT, force=True)) == ["adopt a"]


ALIKE = file("./alike.md")
RENAMES = {
    "the same content": (applied(A), [file("./new.md")], {"./new.md": A.key}),
    "the same name": (applied(A), [file("./new.md", name="a", system="New.")], {"./new.md": A.key}),
    "neither": (applied(A), [file("./new.md", system="New.")], {}),
    "the same content under a name of its own": (applied(A), [file("./new.md", is_named=True)], {}),
    "two files that fit": (applied(A), [file("./new.md"), ALIKE], {}),
    "two entries that fit": (applied(A, ALIKE), [file("./new.md")], {}),
    "a name among two that are alike": (applied(A, ALIKE), [file("./new.md", name="a")], {"./new.md": A.key}),
    "content among two of one name": (
        applied(file("./first.md", name="a", system="Other."), A),
        [file("./new.md", name="a")],
        {"./new.md": A.key},
    ),
    "the content from before it drifted": (
        applied(A, edited=DRIFTED),
        [file("./new.md")],
        {"./new.md": A.key},
    ),
    "other content after drift": (applied(A, edited=DRIFTED), [file("./new.md", system="New.")], {}),
    "drift that changed no setting": (
        applied(A, edited={A.key: stored(A, version=2)}),
        [file("./new.md")],
        {"./new.md": A.key},
    ),
    "an entry that is gone": (applied(A, edited={A.key: None}), [file("./new.md")], {}),
    "a member and its lead": (
        applied(A, LEAD),
        [file("./new.md"), file("./boss.md", "./new.md")],
        {"./new.md": A.key, "./boss.md": LEAD.key},
    ),
    "a lead alone": (applied(A, LEAD), [A, file("./boss.md", A.key)], {"./boss.md": LEAD.key}),
    "a lead of another member": (applied(A, LEAD), [A, B, file("./boss.md", B.key)], {}),
}


@pytest.mark.parametrize(("known", "files", "moves"), RENAMES.values(), ids=RENAMES)
def test_a_file_is_taken_for_a_renamed_one_only_if_nothing_else_fits(known, files, moves):
    assert {it.key: it.old_key for it in plan(known, *files).changes if isinstance(it, Claim)} == moves


def test_what_is_out_of_reach_is_neither_moved_nor_pruned_nor_called_left_behind():
    project = {"out_of_reach": {A.key}}

    pruned = plan(applied(A), file("./new.md"), project=project, prune=True, force=True)

    assert steps(pruned) == ["create new", "archive a (blocked)"]
    assert "partial checkout" in pruned.blocks[0].message
    assert list(plan(applied(A, B), project=project).still_live) == [B.key]


def with_entry(known, key, entry):
    return replace(known, entries={**known.entries, key: entry})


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
    assert steps(plan(applied(A, LEAD), prune=True)) == ["archive a", "archive lead"]
    assert steps(plan(applied(A, LEAD), file(LEAD.key), prune=True)) == ["update lead", "archive a"]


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
    assert destroyed.changes[0].because == "destroyed"


def test_removals_go_from_what_refers_to_what_is_referred_to_and_say_what_they_destroy():
    def deployment(name, agent):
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
        "nightly": deployment("nightly", "agent_a"),
    }
    entries = {key: entry_for(remote, "", None) for key, remote in remotes.items()}
    referrers = [remotes["nightly"], deployment("theirs", "agent_b")]
    known = RemoteState(entries, remotes, referrers=referrers, secret_counts={"vlt_2": 2})

    assert [(it.key, it.destroys) for it in plan_removal(LAYOUT, known, "", force=False).changes] == [
        ("nightly", ""),
        ("a", "archiving also archives the agent's deployments: nightly"),
        ("b", 'archiving also archives the agent\'s deployments: deployment "theirs" (depl_theirs)'),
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
        plan(applied(A, edited={A.key: None}), prune=True),
    ]

    assert len({it.digest(scope) for it in plans for scope in ("here", "there")}) == 2 * len(plans)
    assert plan(applied(A, B), EDITED, B).digest() == plan(applied(A), EDITED).digest()
