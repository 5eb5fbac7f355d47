"""The database file and the server around it."""

import asyncio
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import httpx
import pytest

from ant_cli.emulator import EmulatorError, Store, add_placeholder, create_app, serve
from ant_cli.emulator.formats import later_than


@pytest.fixture
def database(tmp_path):
    return tmp_path / "emulator.sqlite3"


@pytest.fixture
def opened(sdk, database):
    @contextmanager
    def opened():
        with Store(database) as store, serve(create_app(store)) as url:
            yield sdk.with_options(base_url=url).beta

    return opened


def address(url):
    return httpx.URL(url).host, httpx.URL(url).port


def run_sql(database, script):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)


def test_resources_outlive_the_server_in_a_private_file(opened, database):
    with opened() as api:
        vault = api.vaults.create(display_name="keys")

    with opened() as api:
        assert list(api.vaults.list()) == [vault]
    assert database.stat().st_mode & 0o077 == 0


def test_stores_opened_at_once_agree_on_one_workspace(database, store):
    def identity(_):
        with Store(database) as shared:
            return shared.organization_id, shared.workspace_id

    with ThreadPoolExecutor(8) as pool:
        identities = set(pool.map(identity, range(8)))

    assert len(identities) == 1
    assert (store.organization_id, store.workspace_id) not in identities


def test_two_servers_on_one_file_lose_no_update(opened):
    with opened() as one, opened() as two, ThreadPoolExecutor(4) as pool:
        agent = one.agents.create(name="triage", model="claude-opus-5")

        list(pool.map(lambda n: (one, two)[n % 2].agents.update(agent.id, system=f"{n}"), range(30)))

        history = list(two.agents.versions.list(agent.id))[::-1]
    stamps = [version.updated_at for version in history]
    assert [version.version for version in history] == list(range(1, 32))
    assert stamps == sorted(set(stamps))


def test_time_advances_when_the_clock_is_set_back():
    now = datetime(2025, 1, 1, tzinfo=UTC)

    assert later_than("2026-01-01T00:00:00.999999Z", now) == "2026-01-01T00:00:01.000000Z"


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda path: run_sql(path, "PRAGMA user_version = 2"), "has format 2"),
        (lambda path: run_sql(path, "DROP TABLE instance; PRAGMA user_version = 0"), "another program's"),
        (lambda path: path.write_text("not a database, " * 20), "corrupt"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "corrupt"),
    ],
)
def test_an_unusable_file_is_explained_and_left_alone(database, spoil, reason):
    with Store(database):
        pass
    spoil(database)
    before = database.read_bytes()

    with pytest.raises(EmulatorError, match=reason) as caught:
        Store(database)

    assert str(database) in str(caught.value)
    assert database.read_bytes() == before


@pytest.mark.parametrize("name", [".", "missing/emulator.sqlite3"])
def test_an_unusable_path_is_explained(tmp_path, name):
    with pytest.raises(EmulatorError, match="Cannot"):
        Store(tmp_path / name)


def test_a_database_that_breaks_while_in_use_is_explained(opened, database, refused):
    with opened() as api, Store(database) as store:
        run_sql(database, "DROP TABLE records")

        assert str(database) in refused(api.vaults.list, status=500)["message"]
        with pytest.raises(EmulatorError):
            add_placeholder(store, "vlt_a")


def test_a_port_in_use_is_explained(store, url):
    _, port = address(url)

    with (
        pytest.raises(EmulatorError, match=f"{port}: Address already in use"),
        serve(create_app(store), port),
    ):
        pass


def test_stopping_does_not_wait_for_a_request_and_leaves_nothing_behind():
    arrived = threading.Event()

    async def never_answers(scope, receive, send):
        arrived.set()
        await asyncio.Event().wait()

    threads, on_interrupt = set(threading.enumerate()), signal.getsignal(signal.SIGINT)
    with serve(never_answers) as url:
        connection = socket.create_connection(address(url))
        connection.sendall(b"GET / HTTP/1.1\r\nhost: localhost\r\n\r\n")
        arrived.wait()
        assert signal.getsignal(signal.SIGINT) is on_interrupt

    with connection:
        assert connection.recv(1) == b""
    assert set(threading.enumerate()) <= threads


QUIET_RUN = """
import socket, sys
from ant_cli.emulator import Store, create_app, serve

with Store(None) as store, serve(create_app(store)) as url:
    for request in (b"GET /v1/models HTTP/1.1\\r\\nhost: localhost\\r\\n\\r\\n", b"not HTTP\\r\\n\\r\\n"):
        with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as connection:
            connection.sendall(request)
            assert connection.recv(4) == b"HTTP"
assert not {"anthropic", "httpx", "rich", "ant_cli.cli"} & set(sys.modules)
"""


def test_it_prints_nothing_and_loads_none_of_the_clients_libraries():
    result = subprocess.run([sys.executable, "-c", QUIET_RUN], capture_output=True, text=True, check=False)

    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
