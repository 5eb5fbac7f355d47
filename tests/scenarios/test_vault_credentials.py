"""OAuth credentials, and revoking a credential."""

import time

import pytest

from ant_cli.values import parse_time

SERVER = "--mcp-server=https://mcp.example/v1"
REFRESH = ("--refresh-token-env=REFRESH", "--token-endpoint=https://id.example/token", "--client-id=app")


@pytest.fixture
def keys(project, monkeypatch):
    project.resource("vaults/keys.yaml", display_name="Keys")
    project.apply()
    monkeypatch.setenv("REFRESH", "refresh-hush")
    monkeypatch.setenv("CLIENT", "client-hush")

    def keys(verb, *flags, code=0):
        result = project.ant("vaults", verb, "keys", *flags, "--debug", stdin="access-hush", code=code)
        assert "hush" not in result.text
        return result

    return keys


def test_an_oauth_credential_is_created_and_rotated_by_the_same_command(project, keys):
    flags = (SERVER, *REFRESH, "--client-secret-env=CLIENT", "--client-auth=post", "--format=json")
    for lifetime in (3600, 7200):
        auth = keys("set-credential", *flags, f"--expires={lifetime}").json()["auth"]
        assert parse_time(auth["expires_at"]) == pytest.approx(time.time() + lifetime, abs=600)
        sent = project.network.writes[-1].json["auth"]
        assert (sent["type"], sent["access_token"]) == ("mcp_oauth", "access-hush")
        assert sent["refresh"]["refresh_token"] == "refresh-hush"
        assert sent["refresh"]["token_endpoint_auth"] == {
            "type": "client_secret_post",
            "client_secret": "client-hush",
        }
    assert "refreshed" in keys("credentials").out


def test_a_new_token_does_not_inherit_the_old_expiry(keys):
    keys("set-credential", SERVER, "--expires=2999-01-01")
    assert "2999-01-01" in keys("credentials").out
    assert keys("set-credential", SERVER, "--format=json").json()["auth"].get("expires_at") is None


@pytest.mark.parametrize(
    ("created", "flags", "said"),
    [
        (None, (SERVER, "--expires=2001-01-01"), "has passed"),
        (None, (SERVER, "--refresh-token-env=REFRESH"), "needs three flags"),
        (None, (SERVER, *REFRESH, "--client-secret-env=typed-hush"), "--client-secret-env names is not set"),
        (None, ("--variable=KEY", "--host=*", "--oauth"), "only for --mcp-server"),
        ((), (SERVER, "--oauth"), "remove-credential"),
        (("--oauth",), (SERVER, *REFRESH), "cannot add refreshing"),
        (REFRESH, (SERVER, "--client-id=other"), "cannot change what --client-id"),
    ],
)
def test_what_the_api_would_refuse_is_not_sent(project, keys, created, flags, said):
    if created is not None:
        keys("set-credential", SERVER, *created)
    project.network.requests.clear()
    assert (said in keys("set-credential", *flags, code=1).err, project.network.writes) == (True, [])


def test_a_credential_is_removed_by_what_it_is_for_or_its_name(keys):
    keys("set-credential", SERVER)
    keys("set-credential", "--variable=A", "--host=*", "--name=First")
    last = keys("set-credential", "--variable=B", "--host=*", "--format=json").json()["id"]

    assert "add --yes" in keys("remove-credential", SERVER, code=1).err
    assert "no such credential" in keys("remove-credential", "--variable=C", "--yes", code=1).err
    assert "say which" in keys("remove-credential", "--yes", code=1).err
    for left, which in zip((2, 1, 0), (SERVER, "First", last), strict=True):
        keys("remove-credential", which, "--yes")
        assert len(keys("credentials", "--format=json").json()) == left


@pytest.mark.parametrize(
    ("url", "credentials"),
    [("https://MCP.example/v1", 1), ("https://mcp.example:443/v1/", 1), ("https://mcp.example/V1", 2)],
)
def test_another_spelling_of_a_server_replaces_its_credential(keys, url, credentials):
    keys("set-credential", SERVER)
    keys("set-credential", f"--mcp-server={url}")
    assert len(keys("credentials", "--format=json").json()) == credentials
