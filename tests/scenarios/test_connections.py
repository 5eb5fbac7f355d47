"""Proxies and certificates. Every connection goes to loopback, whichever name it is made under."""

import os
import ssl
from contextlib import ExitStack

import certifi
import pytest
import trustme
from starlette.responses import RedirectResponse, Response

from ant_cli.api import transport
from ant_cli.api.github import GitHub
from ant_cli.api.transport import proxy_for
from ant_cli.problems import Failure
from tests.support.proxies import Gateway

AUTHORITY = trustme.CA()


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    for name in os.environ:
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)
    yield
    transport._trusting.cache_clear()


@pytest.fixture
def gateway(project):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    AUTHORITY.issue_cert("localhost", "127.0.0.1").configure_cert(tls)
    with ExitStack() as stack:
        yield lambda speaks=None: stack.enter_context(
            Gateway(project.http.base_url.port, speaks, tls).running()
        )


@pytest.fixture
def authority(tmp_path):
    AUTHORITY.cert_pem.write_to_path(path := str(tmp_path / "authority.pem"))
    return path


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("localhost,fd00:1:2:3::/64", "api.example.com", False),
        ("localhost,fd00:1:2:3::/64", "[fd00:1:2:3::9]:8443", True),
        ("localhost,fd00:1:2:3::/64", "[fd00:1:2:4::9]", False),
        ("10.0.0.0/8, ::1", "10.2.3.4:8443", True),
        ("10.0.0.0/8, ::1", "[::1]:8443", True),
        ("10.0.0.0/8", "11.2.3.4", False),
        (".example.com", "API.example.com", True),
        ("example.com", "badexample.com", False),
        ("example.com:8443", "example.com:8443", True),
        ("<local>,,[,a b,*", "example.com", True),
    ],
)
def test_no_proxy_takes_names_and_ranges(no_proxy, host, direct):
    environment = {"ALL_PROXY": "127.0.0.1:3128", "NO_PROXY": no_proxy}
    assert proxy_for(f"https://{host}/v1", environment) == (None if direct else "http://127.0.0.1:3128")


@pytest.mark.parametrize(("scheme", "speaks"), [("http", "http"), ("socks5", "socks"), ("socks5h", "socks")])
def test_an_apply_goes_through_the_proxy(project, gateway, authority, monkeypatch, scheme, speaks):
    proxy = gateway(speaks)
    monkeypatch.setenv("https_proxy", f"{scheme}://127.0.0.1:{proxy.port}")
    monkeypatch.setenv("http_proxy", "unused://and:malformed")
    monkeypatch.setenv("NO_PROXY", "fd00:1:2:3::/64")
    monkeypatch.setenv("SSL_CERT_FILE", authority)
    project.agent("a")
    project.apply(".", f"--base-url=https://localhost:{proxy.port}")
    assert (set(proxy.asked_for), len(project.listed("agents"))) == ({"localhost"}, 1)


def test_each_host_of_a_download_has_its_own_route(project, gateway, authority, monkeypatch, tmp_path):
    proxy, direct = gateway("socks"), gateway()
    monkeypatch.setenv("HTTPS_PROXY", f"socks5h://127.0.0.1:{proxy.port}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.0/8")
    monkeypatch.setenv("SSL_CERT_FILE", authority)
    archive = f"https://localhost:{proxy.port}/archive"
    replies = {"/repos/o/r/tarball/c": RedirectResponse(archive), "/archive": Response(b"content")}
    project.network.app = lambda scope, *rest: replies[scope["path"]](scope, *rest)
    settings = {"ANT_GITHUB_API_URL": f"https://127.0.0.1:{direct.port}", "GITHUB_TOKEN": "token"}

    assert GitHub({**os.environ, **settings}).tarball("o", "r", "c") == b"content"

    assert (direct.connections, proxy.asked_for) == (1, ["localhost"])
    assert ["authorization" in request.headers for request in project.network.requests] == [True, False]


@pytest.mark.parametrize("proxy", ["ftp://a:hunter2@127.0.0.1", "http://a:hunter2/x@127.0.0.1", "http://"])
def test_a_malformed_proxy_is_named_and_not_quoted(project, gateway, monkeypatch, proxy):
    monkeypatch.setenv("HTTPS_PROXY", proxy)
    errors = project.ant("agents", "list", f"--base-url=https://localhost:{gateway().port}", code=1).err
    assert ("HTTPS_PROXY" in errors, "hunter2" in errors) == (True, False)


@pytest.mark.parametrize(("speaks", "said"), [("nonsense", "SOCKS5"), ("http", "timed out")])
def test_a_proxy_that_does_not_speak_socks_is_explained(project, gateway, monkeypatch, speaks, said):
    port = gateway(speaks).port
    monkeypatch.setattr("ant_cli.api.retry.MAX_FAILURES", 1)
    if said == "timed out":
        monkeypatch.setattr(transport, "CONNECT_SECONDS", 0.05)
    monkeypatch.setenv("HTTPS_PROXY", f"socks5h://127.0.0.1:{port}")
    assert said in project.ant("agents", "list", f"--base-url=https://localhost:{port}", code=1).err


@pytest.mark.parametrize("asking", ["the API", "for a token", "GitHub"])
def test_an_untrusted_certificate_fails_at_once(project, gateway, monkeypatch, asking):
    server = gateway()
    url = f"https://127.0.0.1:{server.port}"
    if asking == "for a token":
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        for name in ("FEDERATION_RULE_ID", "ORGANIZATION_ID", "IDENTITY_TOKEN"):
            monkeypatch.setenv(f"ANTHROPIC_{name}", "any")
    if asking == "GitHub":
        with pytest.raises(Failure) as caught:
            GitHub({"ANT_GITHUB_API_URL": url}).commit("o", "r", "main")
        said = caught.value.problems[0].remedy
    else:
        said = project.ant("agents", "list", "--base-url", url, code=1).err
    assert ("SSL_CERT_FILE" in said, server.connections, project.network.requests) == (True, 1, [])


def test_an_untrusted_certificate_stops_an_apply(project, gateway):
    project.agent("a")
    assert "SSL_CERT_FILE" in project.apply(".", f"--base-url=https://127.0.0.1:{gateway().port}", code=1).err


def test_the_bundled_authorities_serve_where_the_system_has_none(project, gateway, authority, monkeypatch):
    paths = ssl.get_default_verify_paths()._replace(cafile=None, capath=None)
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    monkeypatch.setattr(certifi, "where", lambda: authority)
    project.ant("agents", "list", f"--base-url=https://127.0.0.1:{gateway().port}")
    assert len(project.network.requests) == 1


def test_a_missing_certificate_file_is_named(project, gateway, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    url = f"https://127.0.0.1:{gateway().port}"
    assert "SSL_CERT_FILE" in project.ant("agents", "list", "--base-url", url, code=1).err


def test_a_silent_socks_proxy_does_not_hang_a_download(gateway, monkeypatch):
    port = gateway("http").port
    monkeypatch.setattr(transport, "CONNECT_SECONDS", 0.05)
    environment = {
        "ANT_GITHUB_API_URL": f"https://localhost:{port}",
        "HTTPS_PROXY": f"socks5h://127.0.0.1:{port}",
    }
    with pytest.raises(Failure) as caught:
        GitHub(environment).commit("o", "r", "main")
    assert "the proxy did not answer" in caught.value.problems[0].message
