"""The sample workflow and the action behind it. When GitHub starts a job is not tested."""

import json
import re
import shutil
import subprocess
from datetime import datetime, timedelta

import pytest

from tests.support.git import commit, git
from tests.support.github_runner import WORKFLOW, Runner
from tests.support.workspace import MODEL, REPOSITORY

pytestmark = pytest.mark.skipif(not all(map(shutil.which, ("bash", "jq"))), reason="needs bash and jq")


@pytest.fixture
def runner(project, tmp_path):
    commit(project)
    git(project, "clone", "--bare", ".", str(tmp_path / "origin"))
    git(project, "remote", "add", "origin", str(tmp_path / "origin"))
    git(project, "push", "--set-upstream", "origin", "main")
    return Runner(project.root, tmp_path / "runner")


def team(project, folder=".", check=None):
    project.resource(f"{folder}/agents/lead.md", "Work.", model=MODEL)
    project.resource(f"{folder}/environment.yaml", name="box")
    if check:
        case = {"agent": "../../../agents/lead.md", "runs": 1, "checks": [check]}
        project.resource(f"{folder}/teams/a/evals/hi.md", "Hi.", **case)
    commit(project)


def names(project):
    return sorted(agent["name"] for agent in project.listed("agents"))


def test_a_project_in_a_folder_is_previewed_evaluated_and_applied(project, runner):
    team(project, "bots", {"cost": {"max": 1}})

    review = runner.review(1, directory="bots", preview="lead")
    assert review.code == 0, review.text
    comments = runner.read("comments")
    assert comments.count("<!-- ant/plan bots/ -->") == 3
    assert {line for line in runner.read("tokens").splitlines() if line.startswith("eval")} == {"eval "}
    project.ant(*re.search("Try it: `ant (.*)`", comments)[1].split(), "Hi.", cwd="bots")
    [preview] = project.ant("drafts", "list", "--format=json", cwd="bots").json()
    kept = ["pr-1-another-repository", preview["name"].replace("pr-1-", "pr-3-")]
    for name in kept:
        project.ant("drafts", "push", "lead", f"--draft-name={name}", cwd="bots")

    # Its own run was dropped for that of a later merge.
    runner.close(1)
    runner.close(2)
    applied = runner.apply(directory="bots")
    assert applied.code == 0, applied.text
    assert names(project) == ["lead", *(f"lead (draft {name})" for name in kept)]
    assert "./agents/lead.md" in git(project, "show", "origin/main:bots/claude-lock.json")


def test_failed_evals_withdraw_the_digest_so_that_only_a_person_can_apply(project, runner):
    team(project)
    assert runner.review(1).code == 0
    digest = runner.status(1)["description"]
    team(project, check={"answer": {"contains": "never said"}})
    assert (runner.review(1).code, runner.status(1)["state"]) == (8, "failure")
    assert "never said" in runner.read("comments")

    runner.close(1)
    assert (runner.apply().code, names(project)) == (1, [])
    assert digest in runner.read("summary")
    assert (runner.apply(digest).code, names(project)) == (0, ["lead"])
    assert project.id("agents/lead.md") in git(project, "show", "origin/main:claude-lock.json")
    assert runner.apply().code == 0, "a push that changes no resource needs no review"


def test_only_the_very_plan_of_a_merged_pull_request_counts(project, runner):
    team(project)
    digest = project.ant("plan", ".", "--format=json").json()["digest"]
    for number, passed_with in ((1, "0123456789abcdef"), (2, digest)):
        status = {"context": "ant/plan", "state": "success", "description": passed_with}
        (runner.temp / f"status-head{number}").write_text(json.dumps({"statuses": [status]}))
        runner.close(number, merged=number == 1)

    for job in (runner.apply(), runner.apply("0123456789abcdef")):
        assert (job.code, "nothing was applied" in job.text.lower(), names(project)) == (1, True, [])


def test_a_fork_is_validated_and_gets_no_digest(project, runner):
    team(project)
    job = runner.review(1, "stranger/shop")
    assert (job.code, "Only validated" in job.out) == (0, True)
    project.agent("lead", skills=["../gone"])
    assert runner.review(1, "stranger/shop").code == 1
    assert (project.network.requests, list(runner.temp.glob("status-*"))) == ([], [])


def test_only_the_old_drafts_of_evals_are_swept(project, runner, monkeypatch):
    class LastWeek(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) - timedelta(days=7)

    team(project)
    with monkeypatch.context() as patch:
        patch.setattr("ant_cli.emulator.store.datetime", LastWeek)
        for name in ("eval-0123abcd", "eval-ideas"):
            project.ant("drafts", "push", "lead", f"--draft-name={name}")
    project.ant("drafts", "push", "lead", "--draft-name=eval-4567cdef")

    runner.apply()

    assert names(project) == ["lead (draft eval-4567cdef)", "lead (draft eval-ideas)"]


def test_a_misspelt_command_fails(runner):
    assert runner.review(1, command="reveiw").code == 1


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflow_and_its_inputs_pass_actionlint(project, runner):
    shutil.copy(REPOSITORY / "action.yml", project.root)
    project.write(".github/workflows/a.yml", WORKFLOW.read_text().replace("OWNER/ant-cli@COMMIT", "./"))
    subprocess.run(["actionlint"], cwd=project.root, check=True)


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
def test_the_action_s_script_passes_shellcheck():
    subprocess.run(["shellcheck", REPOSITORY / "scripts/action.sh"], check=True)
