"""Servers, projects and timed processes."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.baselines import client

REPOSITORY = Path(__file__).parents[1]
ANT = (str(Path(sys.executable).with_name("ant")),)
BASELINE = (sys.executable, "-m", "benchmarks.baselines")
PROMPT = "Read the change, then its callers, and report what would break. " * 30


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def plus(self, seconds: float) -> "Cost":
        return Cost(self.seconds + seconds, self.megabytes)


@dataclass(frozen=True)
class Bench:
    """An empty project, and an emulator of its own."""

    root: Path
    url: str
    # The file of certificates to trust, if the server has TLS.
    trusted: Path | None = None

    @property
    def environment(self) -> dict[str, str]:
        # Bytecode is cached, as it is in any installed copy.
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("ANTHROPIC_", "PYTHONDONTWRITE"))}
        return kept | {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "any",
            "PYTHONPATH": str(REPOSITORY),
            "no_proxy": "127.0.0.1",
            **({"SSL_CERT_FILE": str(self.trusted)} if self.trusted else {}),
        }

    def start(
        self, *command: str, stdout: int = subprocess.PIPE, stderr: int = subprocess.DEVNULL
    ) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            cwd=self.root,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
        )

    def cost(self, *command: str, stderr: int = subprocess.DEVNULL) -> Cost:
        started = time.perf_counter()
        with self.start(*command, stdout=subprocess.DEVNULL, stderr=stderr) as process:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        if status:
            raise SystemExit(f"failed: {' '.join(command)}")
        # macOS counts bytes, and Linux kilobytes.
        return Cost(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))

    def python(self, code: str) -> Cost:
        return self.cost(sys.executable, "-c", code)

    def output(self, *command: str) -> str:
        return self.start(*command).communicate()[0].decode().strip()

    def save(self, name: str, *command: str) -> Path:
        """Not through this process, whose peak memory every later child would inherit as its own."""
        with (self.root / name).open("wb") as file:
            self.start(*command, stdout=file.fileno()).wait()
        return self.root / name

    def write(self, name: str, fields: str, prose: str = PROMPT) -> None:
        path = self.root / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"---\n{fields}\n---\n{prose}\n")

    def write_agent(self, name: str, more: str = "") -> None:
        self.write(
            f"agents/{name}.md",
            f"model: claude-sonnet-5-5\ntools: [{{type: agent_toolset_20260401}}]\n{more}",
        )

    def write_teams(self, leads: int, members: int = 19) -> None:
        for lead in range(leads):
            names = [f"member-{lead}-{number}" for number in range(members)]
            for name in names:
                self.write_agent(name)
            subagents = (
                f"{{type: enabled, predefined_agents: [{', '.join(f'./{name}.md' for name in names)}]}}"
            )
            block = f"{{type: multiagent_20261001, subagents: {subagents}, workflows: {{type: disabled}}}}"
            self.write_agent(f"lead-{lead}", f"multiagent: {block}")

    def apply(self) -> Cost:
        return self.cost(*ANT, "apply", "--yes", ".")

    def add_other_agents(self, number: int) -> None:
        with client(self.url) as http, ThreadPoolExecutor(64) as pool:
            bodies = ({"name": f"other-{each}", "model": "claude-sonnet-5-5"} for each in range(number))
            for response in pool.map(lambda body: http.post("/v1/agents", json=body), bodies):
                response.raise_for_status()


@contextmanager
def bench(
    delay: float = 0, pace: float = 0, *, distant: bool = False, limited: bool = False
) -> Iterator[Bench]:
    """A `distant` server is reached over TLS, through the relay. A `limited` one has rate limits."""
    with TemporaryDirectory() as folder:
        root, trusted = Path(folder, "project"), Path(folder, "trusted.pem")
        (root / ".git").mkdir(parents=True)
        if distant:
            with (
                _serving("server", delay, pace, int(limited), trusted) as port,
                _serving("relay", port) as relay,
            ):
                yield Bench(root, f"https://127.0.0.1:{relay}", trusted)
        else:
            with _serving("server", delay, pace, int(limited)) as port:
                yield Bench(root, f"http://127.0.0.1:{port}")


@contextmanager
def _serving(module: str, *arguments: object) -> Iterator[int]:
    """The port of a process that serves until its stdin is closed."""
    command = [sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)]
    with subprocess.Popen(command, cwd=REPOSITORY, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        yield int(process.stdout.readline())


def seconds_of(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def medians(runs: int, ours: Callable[[], Cost], baseline: Callable[[], Cost]) -> tuple[Cost, Cost]:
    """The two take turns, so that a busy moment on the machine falls on both."""
    pairs = [(ours(), baseline()) for _ in range(runs)]
    first, second = (
        Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
        for costs in zip(*pairs, strict=True)
    )
    return first, second
