import pytest

AGENTS, MEMORY = "managed-agents-2026-04-01", "agent-memory-2026-07-22"
TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
}


def assert_error(response, status):
    body = response.json()
    assert response.status_code == status
    assert body["type"] == "error"
    assert body["error"]["type"] == TYPES.get(status, "invalid_request_error")
    assert body["request_id"] == response.headers["request-id"]


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("agents?beta=true", {}, 200),
        ("agents", {"x-api-key": None, "authorization": "Bearer any"}, 200),
        ("agents", {"x-api-key": None, "authorization": "Bearer"}, 401),
        ("agents", {"x-api-key": None}, 401),
        ("agents", {"x-api-key": ""}, 401),
        ("agents", {"anthropic-version": "2023-06-01"}, 200),
        ("agents", {"anthropic-version": "2020-01-01"}, 400),
        ("agents", {"anthropic-version": None}, 400),
        ("agents", {"anthropic-beta": f"{AGENTS}, oauth-2025-04-20"}, 200),
        ("agents", {"anthropic-beta": f"{AGENTS},made-up"}, 400),
        ("agents", {"anthropic-beta": None}, 400),
        ("skills", {"anthropic-beta": None}, 200),
        ("memory_stores", {"anthropic-beta": MEMORY}, 200),
        ("memory_stores", {"anthropic-beta": AGENTS}, 400),
        ("memory_stores", {"anthropic-beta": f"{MEMORY},{AGENTS}"}, 400),
        ("agents", {"x-api-key": "emulator-unscoped"}, 400),
        ("agents", {"x-api-key": "emulator-unscoped", "anthropic-workspace-id": "wrkspc_1"}, 200),
        ("agents", {"anthropic-workspace-id": "Default"}, 400),
        ("agents", {"host": "localhost:8787"}, 200),
        ("agents", {"host": "[::1]"}, 200),
        ("agents", {"host": "example.com"}, 403),
        ("agents", {"host": "127.0.0.1.example.com"}, 403),
        ("nothing", {}, 404),
        ("agents/", {}, 404),
        ("agents/agent_a/archive", {}, 405),
        ("skills?limit=1000", {}, 200),
        ("agents?limit=101", {}, 400),
        ("agents?limit=0", {}, 400),
        ("agents?limit=few", {}, 400),
        ("agents?page=made-up", {}, 400),
        ("agents?include_archived=maybe", {}, 400),
        ("agents?created_at[gte]=2026-01-01", {}, 400),
    ],
)
def test_headers_routes_and_queries(http, path, headers, status):
    request = http.build_request("GET", f"/v1/{path}")
    for name, value in headers.items():
        request.headers.pop(name, None)
        if value is not None:
            request.headers[name] = value

    response = http.send(request)

    assert response.headers["request-id"].startswith("req_")
    if status == 200:
        assert response.json() == {"data": [], "next_page": None}
    else:
        assert_error(response, status)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"\xff",
        b'{"a": NaN}',
        b'{"a": "\\ud800"}',
        b"[" * 9999,
        b'{"a":' * 200 + b"1" + b"}" * 200,
    ],
    ids=lambda body: repr(body[:16]),
)
def test_bodies_that_are_not_usable_json(http, body):
    response = http.post("/v1/vaults", content=body)

    assert_error(response, 400)
    assert response.json()["error"]["message"].startswith("body: ")


@pytest.mark.parametrize(
    "content_type", ["application/json", "multipart/form-data", "multipart/form-data; boundary=b"]
)
def test_bodies_that_are_not_uploads(http, content_type):
    assert_error(http.post("/v1/skills", content=b"{}", headers={"content-type": content_type}), 400)


def test_oversize_bodies_are_refused_and_the_connection_carries_on(http):
    too_much = bytes(34 * 2**20)

    assert_error(http.post("/v1/vaults", content=too_much), 413)
    assert_error(http.post("/v1/skills", files={"files[]": ("big/data", too_much)}), 413)
    assert http.get("/v1/vaults").status_code == 200


def test_an_id_of_another_kind_is_not_found(api, http):
    assert_error(http.get(f"/v1/agents/{api.vaults.create(display_name='keys').id}"), 404)


def test_models_page_and_name_the_workspace(sdk, store):
    headers = sdk.models.with_raw_response.list(limit=1).headers

    assert headers["anthropic-organization-id"] == store.organization_id
    assert headers["anthropic-workspace-id"] == store.workspace_id
    assert list(sdk.models.list(limit=7)) == sdk.models.list(limit=1000).data


def test_the_workspace_that_a_request_names_is_the_one_that_answers(api):
    headers = api.agents.with_raw_response.list(workspace_id="wrkspc_1").headers

    assert headers["anthropic-workspace-id"] == "wrkspc_1"
