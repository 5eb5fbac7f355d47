"""A project folder and its server, as a user has them."""

import asyncio
import io
import json
import os
import re
import subprocess
import sys
import textwrap
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import yaml

from ant_cli.cli.main import main
from ant_cli.emulator import Store, create_app

REPOSITORY = Path(__file__).parents[2]
# Format version 1, as released. It must open unchanged in every later release.
SAVED_SESSION = REPOSITORY / "tests/data/export-v1.jsonl"
MODEL = "claude-opus-5-5"
TOOLSET = {"type": "agent_toolset_20260401"}
ASKING = {
    **TOOLSET,
    "default_config": {"enabled": False},
    "configs": [{"name": "bash", "enabled": True, "permission_policy": {"type": "always_ask"}}],
}
OFF = {"type": "disabled"}
ONE_CALL = "Go. [emulate: steps=1]"
# By a project's files, what its first apply left: the server's URL, its database, and the files.
_FIRST_APPLIES = {}


def roster(*members, **more):
    subagents = {"type": "enabled", "predefined_agents": list(members)}
    return {"type": "multiagent_20261001", "subagents": subagents, **more}


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    def rows(self, verb):
        """The keys of the plan's or the apply's rows that have this verb."""
        return re.findall(rf"^  \S (.+?) +{verb}(?: |$)", self.out, re.MULTILINE)

    def json(self):
        return json.loads(self.out)

    def jsonl(self):
        return [json.loads(line) for line in self.out.splitlines()]


class Workspace:
    def __init__(self, root, network, http, store=None):
        self.root, self.network, self.http, self.store = root, network, http, store
        (root / ".git").mkdir(parents=True)

    @contextmanager
    def another(self, folder):
        """An empty project inside this one, and from now on an empty server at the same address."""
        with Store(None) as store:
            self.network.app = create_app(store, pace=0)
            yield Workspace(self.root / folder, self.network, self.http, store)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def resource(self, name, prose="", /, **fields):
        text = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True) if fields else ""
        return self.write(name, (f"---\n{text}---\n{prose}\n" if name.endswith(".md") else text).encode())

    def agent(self, name, prose="Work.", /, **fields):
        return self.resource(f"agents/{name}.md", prose, **{"model": MODEL, **fields})

    def skill(self, name, prose="Steps.", /, **fields):
        return self.resource(
            f"skills/{name}/SKILL.md", prose, **{"name": name, "description": "Helps.", **fields}
        )

    def replace(self, name, old, new):
        text = self.read(name)
        assert old in text
        self.write(name, text.replace(old, new).encode())

    def delete(self, name):
        (self.root / name).unlink()

    def ant(self, *arguments, cwd=".", code=0, stdin=""):
        """Runs the command in this process, with no terminal."""
        out, err = io.StringIO(), io.StringIO()
        real_stdin, sys.stdin = sys.stdin, io.TextIOWrapper(io.BytesIO(stdin.encode()))
        # Playwright leaves its own loop marked as running between its calls.
        browser_loop = asyncio._get_running_loop()
        asyncio._set_running_loop(None)
        try:
            with chdir(self.root / cwd), redirect_stdout(out), redirect_stderr(err):
                result = Result(main(arguments), out.getvalue(), err.getvalue())
        finally:
            sys.stdin = real_stdin
            asyncio._set_running_loop(browser_loop)
        assert code in (None, result.code), result.text
        return result

    def start(self, *arguments, **streams):
        """Runs the command in a process of its own."""
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            **streams,
        }
        command = [sys.executable, "-m", "ant_cli", *arguments]
        environment = {**os.environ, "PYTHONPATH": str(REPOSITORY)}
        return subprocess.Popen(command, cwd=self.root, env=environment, text=True, **streams)

    def apply(self, *arguments, **how):
        return self.ant("apply", "--yes", *(arguments or ["."]), **how)

    def start_applied(self):
        """For set-up, on an empty server: the first apply of the same files is made once, and then copied."""
        url, store = os.environ["ANTHROPIC_BASE_URL"].encode(), self.store
        assert store._connection.execute("SELECT count(*) FROM records").fetchone() == (0,)
        if (key := self._files()) not in _FIRST_APPLIES:
            self.apply()
            ids = store.organization_id, store.workspace_id
            _FIRST_APPLIES[key] = url, ids, store._connection.serialize(), self._files() - key
        else:
            first_url, ids, database, written = _FIRST_APPLIES[key]
            store.organization_id, store.workspace_id = ids
            store._connection.deserialize(database)
            for name, content, mode in written:
                self.write(name, content.replace(first_url, url)).chmod(mode)
        self.network.requests.clear()

    def _files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file())
        return frozenset((it.relative_to(self.root), it.read_bytes(), it.stat().st_mode) for it in paths)

    def plan(self, *arguments, **how):
        return self.ant("apply", "--dry-run", *arguments, **how)

    def assert_converged(self):
        plan = self.plan()
        assert plan.out.startswith("No changes."), plan.text
        assert plan.err == ""

    @property
    def lock(self):
        return json.loads(self.read("claude-lock.json"))

    def edit_lock(self, change):
        lock = self.lock
        change(lock)
        self.write("claude-lock.json", json.dumps(lock, indent=2))

    def entry(self, name):
        return self.lock["resources"][name if "//" in name or name.startswith("../") else f"./{name}"]

    def id(self, name):
        return self.entry(name)["id"]

    def call(self, method, path, body=None):
        """A request from someone else, such as the Console."""
        beta = "agent-memory-2026-07-22" if "memory_stores" in path else "managed-agents-2026-04-01"
        response = self.http.request(method, path, json=body, headers={"anthropic-beta": beta})
        assert response.is_success, response.text
        return response.json()

    def route(self, name):
        entry = self.entry(name)
        return f"/v1/{entry['kind']}s/{entry['id']}"

    def stored(self, name):
        return self.call("GET", self.route(name))

    def change_on_server(self, name, /, **fields):
        return self.call("POST", self.route(name), fields)

    def play_at(self, pace, **how):
        self.network.app = create_app(self.store, pace=pace, **how)

    def listed(self, folder):
        return self.call("GET", f"/v1/{folder}?limit=100")["data"]
