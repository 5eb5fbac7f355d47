"""Edits, applies, faults, switches of branch, merges and rebases, in any order. SEQUENCES=1000 runs more."""

import itertools
import json
import os
import re
from collections import Counter
from contextlib import suppress
from subprocess import CalledProcessError

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from ant_cli.emulator import Store, create_app
from tests.support.gateway import Gateway
from tests.support.git import commit, conflicts, git, join
from tests.support.network import Fault
from tests.support.workspace import MODEL, TOOLSET, Workspace, roster

ALL_NAMES = ["agent-a", "agent-b", "lead", "environment", "skill"]
NAMES = st.sampled_from(ALL_NAMES)
FOLDERS = {"agent-a": "agents", "agent-b": "agents", "lead": "agents"}
LOCKFILE = "claude-lock.json"
STATE = (LOCKFILE, ".ant/claude-lock.json.journal")
FAULTS = st.one_of(
    st.tuples(st.just("none")),
    st.tuples(st.just("kill"), st.booleans(), st.booleans()),
    st.tuples(st.just("lost"), st.sampled_from([None, 500, 504]), st.booleans(), st.booleans()),
    st.tuples(st.just("late"), st.sampled_from([502, 503]), st.sampled_from([0, 1, 99])),
    st.tuples(st.just("stale"), st.sampled_from([1, 99])),
)


class Team(RuleBasedStateMachine):
    def __init__(self, project, number, tally):
        super().__init__()
        self.tally = tally
        self.store = Store(None).__enter__()
        self.network, self.gateway = project.network, Gateway(create_app(self.store))
        self.network.app = self.gateway
        self.project = Workspace(project.root / str(number), self.network, project.http)
        self.revisions = itertools.count()
        self.project.resource("vaults/keys.yaml", display_name="keys")
        self.edit("agent-a")
        self.project.apply()
        commit(self.project)
        git(self.project, "branch", "other")
        self.elsewhere = "other"

    def teardown(self):
        self.store.__exit__(None, None, None)

    def places(self, name):
        folder, suffix = FOLDERS.get(name, f"{name}s"), "" if name == "skill" else ".md"
        return [self.project.root / folder / f"{stem}{suffix}" for stem in (name, f"{name}-renamed")]

    def place(self, name):
        return next(filter(os.path.exists, self.places(name)), None)

    @rule(name=NAMES)
    def edit(self, name):
        path, text = self.place(name) or self.places(name)[0], f"Revision {next(self.revisions)}."
        fields = {"name": name, **({"model": MODEL, "tools": [TOOLSET]} if name in FOLDERS else {})}
        if name == "lead":
            members = filter(None, map(self.place, ("agent-a", "agent-b")))
            fields["multiagent"] = roster(*(f"./{member.name}" for member in members))
        elif name == "skill":
            path, fields["description"] = path / "SKILL.md", "Helps."
        self.project.resource(str(path), text, **fields)

    @rule(name=NAMES, keep=st.booleans())
    def rename_or_delete(self, name, keep):
        if path := self.place(name):
            other = next(place for place in self.places(name) if place != path)
            path.rename(other if keep else self.project.root / f".git/{next(self.revisions)}")
            if self.place("lead"):
                self.edit("lead")

    @rule(folder=st.sampled_from(["agents", "environments"]))
    def edit_in_the_console(self, folder):
        for stored in self.project.listed(folder)[:1]:
            body = {"description": f"Console {next(self.revisions)}."}
            self.project.call("POST", f"/v1/{folder}/{stored['id']}", body)

    @rule()
    def switch_branch(self):
        commit(self.project)
        git(self.project, "switch", self.elsewhere)
        self.elsewhere = "main" if self.elsewhere == "other" else "other"

    @rule(here=NAMES, there=NAMES, how=st.sampled_from(["merge", "rebase"]), side=st.sampled_from("23"))
    def apply_on_both_branches_and_join(self, here, there, how, side):
        self.edit(here)
        self.apply_cleanly()
        self.switch_branch()
        self.edit(there)
        self.apply_cleanly()
        self.join_branches(how, side)

    @rule(how=st.sampled_from(["merge", "rebase"]), side=st.sampled_from("23"))
    def join_branches(self, how, side):
        commit(self.project)
        unmerged = join(self.project, how, self.elsewhere)
        while unmerged:
            self.keep_one_side_of_files(set(unmerged) - {LOCKFILE}, side)
            if LOCKFILE in unmerged:
                self.tally[f"lockfile conflicts in a {how}"] += 1
                self.save_merged_lockfile()
            git(self.project, "add", "--all")
            with suppress(CalledProcessError):
                git(self.project, "-c", "core.editor=true", how, "--continue")
            unmerged = conflicts(self.project)
        self.keep_one_side_of_files((), side)

    def keep_one_side_of_files(self, unmerged, side):
        for name in unmerged:
            (self.project.root / name).unlink(missing_ok=True)
            with suppress(CalledProcessError):
                self.project.write(name, git(self.project, "show", f":{side}:{name}"))
        for name in ALL_NAMES:
            first, second = self.places(name)
            if name == "skill":
                for folder in (first, second):
                    with suppress(OSError):
                        folder.rmdir()
            if first.exists() and second.exists():
                second.rename(self.project.root / f".git/{next(self.revisions)}")
        if self.place("lead"):
            self.edit("lead")

    def save_merged_lockfile(self):
        ours, theirs = (self.ids_in(git(self.project, "show", f":{stage}:{LOCKFILE}")) for stage in "23")
        live = {stored["id"] for stored in self.live()}
        self.network.requests.clear()
        saved = self.project.ant("apply", "--yes", "--only", LOCKFILE, code=None)
        # Two ids for one file: nothing exists twice, so at least one of them was pruned.
        if disputes := re.findall(r"two ids: (\w+) and (\w+)", saved.out):
            self.tally["files with two ids"] += len(disputes)
            for first, second in disputes:
                unwanted = second if first in live else first
                self.project.replace(LOCKFILE, f'"id": "{unwanted}",', "")
            saved = self.project.ant("apply", "--yes", "--only", LOCKFILE, code=None)
        assert (saved.code, self.network.writes) == (0, []), saved.text
        merged = self.ids_in(self.project.read(LOCKFILE))
        assert (ours | theirs) & live <= merged <= ours | theirs

    @staticmethod
    def ids_in(lockfile):
        return {entry["id"] for entry in json.loads(lockfile)["resources"].values()}

    @rule(prune=st.booleans(), force=st.booleans(), fault=FAULTS, skip=st.integers(0, 1))
    def apply(self, prune, force, fault, skip):
        self.network.requests.clear()
        tracked = {entry["id"] for entry in self.project.lock["resources"].values()}
        left_by_kill = self.arrange(fault, skip)
        self.project.apply(".", *["--prune"] * prune, *["--force"] * force, code=None)

        self.network.before, self.network.faults = None, []
        self.gateway.holds_write, self.gateway.stale_reads = None, 0
        self.gateway.deliver(self.project)
        for name, content in left_by_kill.items():
            self.project.write(name, content)
        removals = self.network.seen("DELETE .*|POST .*/archive")
        assert {request.path.split("/")[3] for request in removals} <= (tracked if prune else set())

    def arrange(self, fault, skip):
        """Returns what a kill leaves on disk, which is filled in at the moment that it strikes."""
        network, left = self.network, {}

        async def strike(request):
            if request.method == "GET" or len(network.writes) != skip + 1:
                return
            match fault:
                case ("kill", has_landed, is_saved):
                    # If the lockfile was saved, the journal alone is as it was.
                    paths = (self.project.root / name for name in STATE[is_saved:])
                    left.update({str(path): path.read_bytes() for path in paths if path.exists()})
                    outage = [Fault(".*", None, after_acting=has_landed), Fault(".*", None, times=999)]
                    network.faults = [] if is_saved else outage
                case ("lost", status, has_landed, looks_fail):
                    looks = Fault("GET .*/content" if status else "GET .*", 503, times=999 * looks_fail)
                    network.faults = [Fault(re.escape(str(request)), status, after_acting=has_landed), looks]
                case ("late", status, requests):
                    self.gateway.holds_write, self.gateway.holds_for = status, requests

        self.gateway.stale_reads = fault[1] if fault[0] == "stale" else 0
        network.before = strike
        return left

    @rule()
    def apply_cleanly(self):
        """Another branch, or the Console, may have written too, so this takes what is there."""
        self.project.apply(".", "--adopt", "--force")
        live = {stored["id"] for stored in self.live()}
        for name in ALL_NAMES:
            if path := self.place(name):
                assert self.project.id(path.relative_to(self.project.root).as_posix()) in live
        # What has lost its file is still listed as live, since this does not prune.
        assert self.project.ant("plan", ".", "--format=json").json()["changes"] == []

    @invariant()
    def nothing_exists_twice(self):
        names = Counter(stored.get("name") or stored["display_name"] for stored in self.live())
        assert set(names.values()) <= {1}, names

    def live(self):
        return [s for folder in ("agents", "environments", "skills") for s in self.project.listed(folder)]


def test_any_sequence_leaves_one_resource_for_each_file(project, monkeypatch):
    monkeypatch.setattr("ant_cli.api.retry.MAX_FAILURES", 1)
    numbers, tally = itertools.count(), Counter()
    # Shrinking a failure would take many minutes, and its steps are printed without.
    examples = int(os.environ.get("SEQUENCES", 3))
    length = settings(max_examples=examples, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Team(project, next(numbers), tally), settings=length)
    print(dict(tally))  # noqa: T201


@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_the_machine_does_reach_a_conflicted_lockfile(project, how):
    team = Team(project, 0, Counter())
    team.apply_on_both_branches_and_join("agent-a", "agent-a", how, "2")
    team.teardown()

    assert team.tally == {f"lockfile conflicts in a {how}": 1}
