"""The shell steps of the sample workflow, with a stand-in for `gh`. When jobs start is not tested."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support.git import commit, git
from tests.support.workspace import REPOSITORY

WORKFLOW = yaml.safe_load((REPOSITORY / "samples/github-actions/agents.yml").read_text())
STAND_INS = {
    "pipx": "",
    "ant-cli": f'PYTHONPATH="{REPOSITORY}" exec "{sys.executable}" -m ant_cli "$@"',
    "gh": """
        case "$*" in
          *statuses/*) echo "${!#}" | cut -d= -f2 > "$RUNNER_TEMP/status" ;;
          */pulls*) echo head ;;
          *commits/head/status*) cat "$RUNNER_TEMP/status" ;;
          "pr comment"*) cat >> "$RUNNER_TEMP/comments" ;;
        esac""",
}


def run_job(project, temp, job):
    variables = {
        **os.environ,
        "PATH": f"{temp}:{os.environ['PATH']}",
        "RUNNER_TEMP": str(temp),
        "GITHUB_ENV": str(temp / "env"),
        "DRAFT": "pr-1",
        **{name: WORKFLOW["env"][name] for name in ("RESOURCES", "LEAD")},
    }
    for step in filter(lambda step: "run" in step, WORKFLOW["jobs"][job]["steps"]):
        variables |= dict(line.split("=") for line in (temp / "env").read_text().split())
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(command, cwd=project.root, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, (step, done.stderr)


@pytest.mark.skipif(not (shutil.which("bash") and shutil.which("jq")), reason="needs bash and jq")
def test_a_projects_first_pull_request_is_previewed_evaluated_and_applied(project, tmp_path):
    temp = tmp_path / "runner"
    temp.mkdir()
    (temp / "env").touch()
    for name, script in STAND_INS.items():
        (temp / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
        (temp / name).chmod(0o755)
    project.agent("lead")
    project.resource("environment.yaml", name="box")
    project.resource("evals/hi.md", "Hi.", agent="../agents/lead.md", runs=1, checks=[{"cost": {"max": 1}}])
    commit(project)
    git(project, "clone", "--bare", ".", str(tmp_path / "origin"))
    git(project, "remote", "add", "origin", str(tmp_path / "origin"))
    git(project, "push", "--set-upstream", "origin", "main")

    run_job(project, temp, "review")
    comments = (temp / "comments").read_text()
    assert comments.count("<!-- ant -->") == 2
    project.ant(*comments.partition("Try it: `ant ")[2].partition("`")[0].split(), "Hi.")

    run_job(project, temp, "apply")
    assert (temp / "env").read_text() == f"DIGEST={(temp / 'status').read_text()}"
    assert project.id("agents/lead.md") in git(project, "show", "origin/main:claude-lock.json")
    run_job(project, temp, "discard")
    assert [agent["name"] for agent in project.listed("agents")] == ["lead"]
