import gc
import os
import signal

import httpx
import pytest
from hypothesis import HealthCheck, settings

from ant_cli.emulator import Store, create_app, serve
from ant_cli.sessions.follow.ending import Patience
from tests.support.network import Network
from tests.support.workspace import Workspace

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# As the program sets it. With the default, collecting takes a twentieth of the time.
gc.set_threshold(100_000)

# Waits that only bound a race are short. Those that a test must not outlast stay long.
IMPATIENT = Patience(
    poll=0.1,
    child_poll=0.1,
    first_retry=0.005,
    longest_retry=0.05,
    first_answer=0,
    answer=0.05,
    paused_run=0.1,
    headers=20,
    stop=20,
)

# `make test &` ignores SIGINT and nohup SIGHUP, and so would every command that a test signals.
for _number, _handler in ((signal.SIGINT, signal.default_int_handler), (signal.SIGHUP, lambda *_: None)):
    if signal.getsignal(_number) is signal.SIG_IGN:
        signal.signal(_number, _handler)

_PERSONAL = ("ANTHROPIC_", "ANT_", "GITHUB_", "GH_", "ACTIONS_", "NO_COLOR", "FORCE_COLOR", "TTY_")


def pytest_collection_finish():
    """Spares every later garbage collection a walk through all that was imported."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test sees the developer's credentials, or has any default that leaves this machine."""
    for name in os.environ:
        if name.startswith(_PERSONAL):
            monkeypatch.delenv(name)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "unset")
    monkeypatch.setenv("ANT_GITHUB_API_URL", "unset")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    # Or every process that a test starts would compile the package again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("COLUMNS", "160")
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.setenv("ANT_EMULATOR_PACE", "0")
    # It takes milliseconds, several times an apply, and matters only if the machine loses power.
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr("ant_cli.reconcile.read.lookups.LOOKS_AFTER", (0,))
    monkeypatch.setattr("ant_cli.sessions.follow.follower.PATIENCE", IMPATIENT)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project, with credentials for an emulator of its own."""
    with Store(None) as store:
        network = Network(create_app(store, pace=0))
        headers = {"x-api-key": "any", "anthropic-version": "2026-10-21", "x-test": "1"}
        with (
            serve(network) as url,
            httpx.Client(base_url=url, headers=headers, trust_env=False, verify=False) as http,
        ):
            monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
            monkeypatch.setenv("ANTHROPIC_API_KEY", "the-test-key")
            yield Workspace(tmp_path / "project", network, http, store)
