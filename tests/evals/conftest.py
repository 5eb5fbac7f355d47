import json
from dataclasses import replace

import pytest

from ant_cli.sessions.follow import follower
from tests.support.gateway import reply
from tests.support.workspace import ASKING, OFF, TOOLSET, roster

LOOKUP = {
    "type": "custom",
    "name": "lookup",
    "description": "Looks up an order.",
    "input_schema": {"type": "object", "properties": {"order": {"type": "string"}}},
}


class Evals:
    def __init__(self, project):
        self.project = project

    def case(self, name, message="Go.", /, *checks, agent="solo", **fields):
        checks = list(checks or [{"answer": {"matches": "."}}])
        fields = {"agent": f"../agents/{agent}.md", "runs": 1, "checks": checks, **fields}
        return self.project.resource(f"evals/{name}.md", message, **fields)

    def run(self, *flags, code=0):
        """The cases by name. The whole is in `self.results`, and what was printed in `self.last`."""
        self.last = self.project.ant("eval", "--yes", "--format=json", *flags, code=code)
        self.results = self.last.json()
        return {case["name"]: case for case in self.results["cases"]}

    def verdicts(self, *flags, code=0):
        return {name: case["verdict"] for name, case in self.run(*flags, code=code).items()}

    def checks(self, *flags, code=0):
        """Those of the only run."""
        [case] = self.run(*flags, code=code).values()
        [run] = case["runs"]
        return run["checks"]

    @property
    def creates(self):
        return [request.json for request in self.project.network.seen("POST /v1/sessions")]

    @property
    def drafts(self):
        return self.project.ant("drafts", "list", "--format=json").json()

    def judge(self, answer, path=""):
        """Serves the Messages API with `answer(request)`, a status and a body. Returns its requests."""
        app, asked = self.project.network.app, []

        async def server(scope, receive, send):
            if scope["path"] != f"/v1/messages{path}":
                return await app(scope, receive, send)
            asked.append(json.loads((await receive())["body"]))
            status, body = answer(asked[-1])
            return await reply(send, status, json.dumps(body).encode())

        self.project.network.app = server
        return asked


@pytest.fixture
def evals(project, monkeypatch):
    """An applied project: an agent that works alone, and a lead with a clerk and a reviewer."""
    monkeypatch.setattr(follower, "PATIENCE", replace(follower.PATIENCE, lag=0.5, late=0.5, advice=0.1))
    project.agent("solo", name="Solo")
    project.agent("clerk", name="Clerk", tools=[LOOKUP])
    project.agent("reviewer", name="Reviewer", tools=[ASKING])
    project.agent(
        "lead", name="Lead", tools=[TOOLSET], multiagent=roster("./clerk.md", "./reviewer.md", workflows=OFF)
    )
    project.resource("environments/box.yaml", name="box")
    project.resource("memory_stores/notes.yaml", description="Notes.")
    project.start_applied()
    return Evals(project)
