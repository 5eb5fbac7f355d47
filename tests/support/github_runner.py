"""Runs the sample workflow's jobs through action.yml, with a stand-in for `gh` that serves files."""

import json
import os
import re
import subprocess
import sys

import yaml

from tests.support.workspace import REPOSITORY, Result

WORKFLOW = REPOSITORY / "samples/github-actions/agents.yml"
ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
_PROGRAMS = {
    "pipx": 'test -f "$2/pyproject.toml"',
    "ant-cli": f"""
        echo "$1 ${{GH_TOKEN:-}}" >> "$RUNNER_TEMP/tokens"
        PYTHONPATH="{REPOSITORY}" exec "{sys.executable}" -m ant_cli "$@"
    """,
    "gh": """
        cd "$RUNNER_TEMP" && test -n "$GH_TOKEN" || exit 1
        case "$*" in
          */statuses/*) jq -n --arg context "${5#*=}" --arg state "${7#*=}" --arg description "${9#*=}" \\
                          '{statuses: [$ARGS.named]}' > "status-${2##*/}" ;;
          */commits/*) head=${2%/*}; cat "status-${head##*/}" || echo '{"statuses": []}' ;;
          *"/pulls "*base=main*) cat closed ;;
          */pulls/*) jq "(.[] | select(.number == ${2##*/})) // {}" closed ;;
          "pr view"*) echo '{"comments": []}' ;;
          "pr comment"*) cat >> comments ;;
          *) exit 1 ;;
        esac
    """,
}


class Runner:
    def __init__(self, checkout, temp):
        self.checkout, self.temp, self._closed = checkout, temp, []
        temp.mkdir()
        (temp / "closed").write_text("[]")
        for name, script in _PROGRAMS.items():
            (temp / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
            (temp / name).chmod(0o755)

    def read(self, name):
        return (self.temp / name).read_text()

    def status(self, number):
        return json.loads(self.read(f"status-head{number}"))["statuses"][0]

    def close(self, number, *, merged=True):
        pull = {"number": number, "state": "closed", "merged_at": "2026-03-04" if merged else None}
        self._closed.insert(0, pull | {"head": {"sha": f"head{number}"}})
        (self.temp / "closed").write_text(json.dumps(self._closed))

    def review(self, number, source="acme/shop", **inputs):
        head = {"sha": f"head{number}", "repo": {"full_name": source}}
        return self._job("review", "pull_request", {"pull_request": {"number": number, "head": head}}, inputs)

    def apply(self, digest="", **inputs):
        return self._job("apply", "workflow_dispatch" if digest else "push", {}, inputs, digest)

    def _job(self, name, event_name, event, inputs, digest=""):
        (self.temp / "event").write_text(json.dumps(event))
        written = yaml.safe_load(WORKFLOW.read_text())["jobs"][name]["steps"][-1]["with"]
        inputs = {key: each.get("default") for key, each in ACTION["inputs"].items()} | written | inputs
        outer = {"github.token": "job-token", "inputs.digest": digest}
        known = {f"inputs.{key}": _filled(value, outer) for key, value in inputs.items()}
        variables = os.environ | {
            "PATH": f"{self.temp}:{os.environ['PATH']}",
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_ACTION_PATH": str(REPOSITORY),
            "GITHUB_ACTOR": "someone",
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_EVENT_PATH": str(self.temp / "event"),
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_REPOSITORY_ID": "7",
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
        }
        variables.pop("GH_TOKEN", None)
        job = Result(0, "", "")
        for step in ACTION["runs"]["steps"]:
            outcome = "skipped"
            if _holds(step.get("if", ""), known, has_failed=bool(job.code)):
                done = subprocess.run(
                    ["bash", "-eo", "pipefail", "-c", step["run"]],
                    cwd=self.checkout / _filled(step["working-directory"], known),
                    env=variables | {key: _filled(text, known) for key, text in step.get("env", {}).items()},
                    capture_output=True,
                    text=True,
                )
                job = Result(job.code or done.returncode, job.out + done.stdout, job.err + done.stderr)
                outcome = "failure" if done.returncode else "success"
            known[f"steps.{step.get('id')}.outcome"] = outcome
        return job


def _filled(text, known):
    return re.sub(r"\$\{\{ (.*?) \}\}", lambda match: known[match[1]], str(text))


def _holds(condition, known, *, has_failed):
    terms = set(filter(None, condition.strip("${} ").split(" && ")))
    comparisons = terms - {"always()", "!cancelled()"}
    if has_failed and comparisons == terms:
        return False
    return all(f"'{known[name]}'" == value for name, value in (term.split(" == ") for term in comparisons))
