import pytest

URL = "https://docs.example.com/mcp"
BEARER = {"type": "static_bearer", "mcp_server_url": URL, "token": "hush"}
REFRESH = {
    "client_id": "app",
    "refresh_token": "hush",
    "token_endpoint": "https://example.com/token",
    "token_endpoint_auth": {"type": "client_secret_basic", "client_secret": "hush"},
}
OAUTH = {"type": "mcp_oauth", "mcp_server_url": URL, "access_token": "hush", "refresh": REFRESH}
VARIABLE = {
    "type": "environment_variable",
    "secret_name": "KEY",
    "secret_value": "hush",
    "networking": {"type": "limited", "allowed_hosts": ["*.example.com"]},
}


@pytest.fixture
def vault(api):
    return api.vaults.create(display_name="keys").id


@pytest.fixture
def credentials(api):
    return api.vaults.credentials


@pytest.mark.parametrize(
    ("auth", "rotation"),
    [
        (BEARER, {"token": "hush"}),
        (
            OAUTH,
            {"refresh": {"token_endpoint_auth": {"type": "client_secret_post", "client_secret": "hush"}}},
        ),
        (VARIABLE, {"secret_value": "hush"}),
    ],
)
def test_a_secret_is_never_returned_and_its_key_is_unique(credentials, vault, http, refused, auth, rotation):
    created = credentials.create(vault, auth=auth)

    rotated = credentials.update(created.id, vault_id=vault, auth={"type": auth["type"], **rotation})

    assert rotated.auth.model_dump() == created.auth.model_dump()
    assert rotated.updated_at > created.updated_at
    assert credentials.list(vault).data == [credentials.retrieve(created.id, vault_id=vault)] == [rotated]
    assert "hush" not in http.get(f"/v1/vaults/{vault}/credentials").text
    refused(credentials.create, vault, auth=auth, status=409)

    credentials.archive(created.id, vault_id=vault)
    refused(credentials.update, created.id, vault_id=vault, display_name="Old")
    credentials.delete(credentials.create(vault, auth=auth).id, vault_id=vault)
    assert credentials.list(vault).data == []


@pytest.mark.parametrize(
    ("auth", "change", "path"),
    [
        (BEARER, {"type": "mcp_oauth"}, "auth.type"),
        (BEARER, {"mcp_server_url": URL}, "auth.mcp_server_url"),
        (OAUTH, {"expires_at": "2020-01-01T00:00:00Z"}, "auth.expires_at"),
        (OAUTH | {"refresh": None}, {"refresh": {"scope": "read"}}, "auth.refresh"),
        (VARIABLE, {"injection_location": {"body": False, "header": False}}, "auth.injection_location"),
    ],
)
def test_bad_updates(credentials, vault, refused, auth, change, path):
    created = credentials.create(vault, auth=auth)

    error = refused(credentials.update, created.id, vault_id=vault, auth={"type": auth["type"], **change})

    assert error["message"].startswith(f"{path}: ")


def test_an_oauth_expiry_stays_until_it_is_replaced(credentials, vault):
    created = credentials.create(vault, auth=OAUTH | {"expires_at": "2998-01-01T00:00:00Z"})

    def rotated(**auth):
        auth = {"type": "mcp_oauth", "access_token": "new", **auth}
        return credentials.update(created.id, vault_id=vault, auth=auth).auth

    assert rotated().expires_at.year == 2998
    assert rotated(expires_at="2999-01-01T00:00:00Z").expires_at.year == 2999
    assert rotated(expires_at=None).expires_at is None
    assert rotated(refresh={"refresh_token": "new", "scope": "read"}).refresh.scope == "read"
    assert rotated(refresh={"scope": ""}).refresh.model_dump() == created.auth.refresh.model_dump()


def test_a_vault_holds_twenty(credentials, vault, refused):
    for index in range(20):
        credentials.create(vault, auth=VARIABLE | {"secret_name": f"KEY_{index}"})

    assert "20" in refused(credentials.create, vault, auth=BEARER)["message"]


def test_credentials_belong_to_their_vault_and_share_its_fate(api, credentials, vault, refused):
    created = credentials.create(vault, auth=BEARER)
    refused(credentials.retrieve, created.id, vault_id=api.vaults.create(display_name="other").id, status=404)

    api.vaults.archive(vault)
    assert credentials.retrieve(created.id, vault_id=vault).archived_at
    refused(credentials.create, vault, auth=VARIABLE)

    api.vaults.delete(vault)
    refused(credentials.retrieve, created.id, vault_id=vault, status=404)
