"""Adding up what many sessions cost."""

import json
import subprocess
from collections.abc import Iterator

from benchmarks.baselines import client
from benchmarks.harness import ANT, bench
from benchmarks.rows import Row

_SESSIONS = 10_000


def usage() -> Iterator[Row]:
    with bench() as project:
        project.write_agent("worker")
        project.write("environment.md", "config: {type: cloud}", "")
        project.apply()
        agent, environment = (project.output(*ANT, "id", name) for name in ("worker", "environment.md"))
        message = {"type": "user.message", "content": [{"type": "text", "text": "[emulate: steps=1]"}]}
        body = {"agent": agent, "environment_id": environment, "initial_events": [message]}
        with client(project.url) as http:
            for _ in range(_SESSIONS):
                http.post("/v1/sessions", json=body).raise_for_status()
        command = (*ANT, "usage", "--by", "day", "--format", "json")
        cost = max((project.cost(*command) for _ in range(3)), key=lambda cost: cost.megabytes)
        logged = subprocess.run(
            [*command, "--debug"], cwd=project.root, env=project.environment, capture_output=True, check=True
        )
    sessions, requests = json.loads(logged.stdout)["sessions"], logged.stderr.count(b"debug: GET")
    yield (
        f"`ant usage --by day`, {sessions:,} sessions",
        f"{cost.seconds:.3f} s",
        "",
        f"{requests} requests; {cost.megabytes:.0f} MB",
        "about 100 requests; under 100 MB",
        requests <= 105 and cost.megabytes < 100,
    )
