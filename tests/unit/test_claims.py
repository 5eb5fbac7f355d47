"""Which existing resource a file may take: a namesake, or the one that it had before a rename."""

import pytest

from ant_cli.project.resources import Pin
from ant_cli.reconcile.changes import Claim
from ant_cli.reconcile.plan.claims import Duplicates
from tests.support.plans import (
    ADOPT,
    ALIKE,
    DRIFTED,
    EDITED,
    LEAD,
    A,
    B,
    applied,
    deployment,
    file,
    plan,
    steps,
    stored,
)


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


@pytest.mark.parametrize(
    ("ids", "elsewhere", "said"),
    [
        (["1"], {}, "not tracked: 1"),
        (["1", "2"], {"1": "other"}, "not tracked: 2"),
        (["1", "2"], {}, "2 untracked"),
    ],
)
def test_a_name_that_is_taken_names_those_that_could_be_adopted(ids, elsewhere, said):
    [create] = plan(applied(others=[stored(A, id) for id in ids], tracked_elsewhere=elsewhere), A).changes

    assert said in create.blocked.message
    assert create.namesakes == len(ids) - len(elsewhere)


def test_a_namesake_that_differs_shows_how_and_holds_up_nothing_else():
    planned = plan(applied(others=[stored(EDITED)]), A, LEAD, duplicates=ADOPT)
    adopt, create = planned.changes

    assert [(edit.before, edit.after) for edit in adopt.edits] == [("Think.", "Work.")]
    assert (create.key, create.blocked) == (LEAD.key, None)
    assert planned.pins[A.key] == Pin("agent_a", 1)


@pytest.mark.parametrize(
    ("mount", "expected"), [({}, ["adopt d"]), ({"authorization_token": "t"}, ["adopt d", "update d"])]
)
def test_an_adopted_resource_is_sent_the_token_that_could_not_be_compared(mount, expected):
    resource, remote = deployment(**mount)
    assert steps(plan(applied(others=[remote]), resource, duplicates=ADOPT)) == expected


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


def test_a_lead_whose_resource_is_gone_is_adopted_beside_its_tracked_member():
    known = applied(A, LEAD, edited={LEAD.key: None}, others=[stored(LEAD, "agent_2")])
    assert steps(plan(known, A, LEAD, duplicates=ADOPT, force=True)) == ["adopt lead"]


def test_a_file_whose_resource_is_gone_adopts_another_only_by_force():
    known = applied(A, edited={A.key: None}, others=[stored(A, "agent_2")])

    assert steps(plan(known, A, duplicates=ADOPT)) == ["create a (blocked)"]
    assert steps(plan(known, A, duplicates=ADOPT, force=True)) == ["adopt a"]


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
    "drift before another entry": (applied(A, B, edited=DRIFTED), [file("./new.md")], {"./new.md": A.key}),
    "a name of its own from before it drifted": (
        applied(
            file(A.key, name="Ours"),
            file(B.key, name="Ours", system="Rest."),
            edited={A.key: stored(A, name="Ours", version=2, system="Theirs.")},
        ),
        [file("./new.md", name="Ours", is_named=True)],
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
    "a lead that drifted, beside another that did": (
        applied(A, B, LEAD, edited={it.key: stored(it, version=2, system="Theirs.") for it in (LEAD, B)}),
        [A, file("./boss.md", A.key)],
        {"./boss.md": LEAD.key},
    ),
    "a lead alone": (applied(A, LEAD), [A, file("./boss.md", A.key)], {"./boss.md": LEAD.key}),
    "a lead of another member": (applied(A, LEAD), [A, B, file("./boss.md", B.key)], {}),
}


@pytest.mark.parametrize(("known", "files", "moves"), RENAMES.values(), ids=RENAMES)
def test_a_file_is_taken_for_a_renamed_one_only_if_nothing_else_fits(known, files, moves):
    assert {it.key: it.old_key for it in plan(known, *files).changes if isinstance(it, Claim)} == moves
