"""What `ant` is compared with, each run as a process: python -m benchmarks.baselines NAME [ARGUMENT...].

The first two reproduce the official tool's pattern of requests, not its program. They read no resource files.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

HEADERS = {
    "x-api-key": "any",
    "anthropic-version": "2026-10-21",
    "anthropic-beta": "managed-agents-2026-04-01",
}


def client(url: str) -> httpx.Client:
    # The server is plain HTTP on loopback, for which ant loads no certificates either.
    return httpx.Client(base_url=url, headers=HEADERS, trust_env=False, verify=False, timeout=600)


def create_one_at_a_time(http: httpx.Client, count: str) -> None:
    http.get("/v1/models?limit=1").raise_for_status()
    for number in range(int(count)):
        http.post("/v1/agents", json={"name": f"a{number}", "model": "claude-sonnet-5-5"}).raise_for_status()


def read_eight_at_a_time(http: httpx.Client, lockfile: str) -> None:
    http.get("/v1/models?limit=1").raise_for_status()
    entries = json.loads(Path(lockfile).read_text())["resources"].values()
    with ThreadPoolExecutor(8) as pool:
        for response in pool.map(http.get, (f"/v1/agents/{entry['id']}" for entry in entries)):
            response.raise_for_status()


def loop_with_the_sdk(http: httpx.Client, session: str) -> None:
    import anthropic

    sessions = anthropic.Anthropic().beta.sessions
    for thread in sessions.threads.list(session, limit=1000):
        for event in sessions.threads.events.list(thread.id, session_id=session, limit=1000):
            print(event.to_json(indent=None))


def read_one_stream(http: httpx.Client, session: str) -> None:
    """Waits for the session's first child, and prints its events until it ends."""
    path = f"/v1/sessions/{session}"
    with http.stream("GET", f"{path}/events/stream") as response:
        created = next(line for line in response.iter_lines() if '"session.thread_created"' in line)
    thread = json.loads(created.removeprefix("data:"))["session_thread_id"]
    with http.stream("GET", f"{path}/threads/{thread}/stream") as response:
        for line in response.iter_lines():
            if line.startswith("data:") and "processed_at" in line:
                print(f'{{"event": {line.removeprefix("data:")}}}', flush=True)
                if "thread_status_terminated" in line:
                    return


if __name__ == "__main__":
    globals()[sys.argv[1]](client(os.environ["ANTHROPIC_BASE_URL"]), *sys.argv[2:])
