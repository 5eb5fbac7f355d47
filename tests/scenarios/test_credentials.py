"""Profiles and federation, against stand-ins on loopback."""

import asyncio
import errno
import json
import stat
import time
from types import SimpleNamespace

import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse

from ant_cli.api import tokens
from ant_cli.ops.options import Options
from ant_cli.problems import Failure, failure


class Issuer:
    """Mints tokens in front of the emulator, and stands in for GitHub's identity service."""

    def __init__(self, app):
        self.app, self.grants, self.valid, self.lifetime = app, [], {"stored-access-token"}, 3600
        self.identities = 0

    async def __call__(self, scope, receive, send):
        request = Request(scope, receive)
        if request.url.path == "/identity":
            self.identities += 1
            reply = JSONResponse({"value": f"jwt-{self.identities}-for-{request.query_params['audience']}"})
        elif request.url.path == "/v1/oauth/token":
            self.grants.append(await request.json())
            self.valid = {token := f"minted-token-{len(self.grants)}"}
            granted = {
                "access_token": token,
                "refresh_token": f"{token}-refresh",
                "expires_in": self.lifetime,
            }
            reply = JSONResponse(granted)
        elif (
            "x-test" in request.headers
            or request.headers["authorization"].removeprefix("Bearer ") in self.valid
        ):
            reply = self.app
        else:
            reply = JSONResponse({}, 401)
        await reply(scope, receive, send)


@pytest.fixture
def issuer(project, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    project.agent("a")
    project.agent("b")
    project.network.app = Issuer(project.network.app)
    return project.network.app


@pytest.fixture
def profile(tmp_path):
    def profile(name="default", expires_in=3600, **config):
        token = {
            "access_token": "stored-access-token",
            "refresh_token": "stored-refresh-token",
            "other": "kept",
        }
        files = {
            "configs": {"authentication": {"type": "user_oauth", "client_id": "client"}, **config},
            "credentials": token | {"expires_at": int(time.time() + expires_in)},
        }
        for folder, content in files.items():
            path = tmp_path / "config" / folder / f"{name}.json"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(content))
            path.chmod(0o600)
        return path

    return profile


def test_the_active_profile_is_used_as_it_is_while_its_token_lasts(project, issuer, profile, tmp_path):
    profile("work", expires_in=60, workspace_id="wrkspc_1")
    (tmp_path / "config/active_config").write_text("work\n")

    assert "using the profile work" in project.apply().err

    headers = project.network.writes[0].headers
    assert (headers["anthropic-workspace-id"], issuer.grants) == ("wrkspc_1", [])
    assert headers["anthropic-beta"] == "managed-agents-2026-04-01,oauth-2025-04-20"


@pytest.mark.parametrize("how", ["expired", "rejected"])
def test_a_spent_token_is_refreshed_once_and_saved_privately(project, issuer, profile, how):
    path = profile(expires_in=-1 if how == "expired" else 3600)
    issuer.valid = set()

    result = project.apply(".", "--debug")

    assert issuer.grants == [
        {"grant_type": "refresh_token", "refresh_token": "stored-refresh-token", "client_id": "client"}
    ]
    saved = json.loads(path.read_text())
    assert (saved["refresh_token"], saved["other"]) == ("minted-token-1-refresh", "kept")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert ("POST /v1/agents → 200" in result.err, "-token" in result.text) == (True, False)


def test_the_flag_beats_a_key_which_beats_the_variable(project, issuer, profile, monkeypatch):
    profile("staging")
    issuer.valid.add("a-key")
    monkeypatch.setenv("ANTHROPIC_PROFILE", "missing")
    assert "no profile called missing" in project.plan(".", code=1).err
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key")
    assert "using ANTHROPIC_API_KEY" in project.plan(".").err
    assert "using the profile staging" in project.plan(".", "--profile", "staging").err
    assert "did you mean staging?" in project.plan(".", "--profile", "stagin", code=1).err


@pytest.mark.parametrize(
    ("folder", "mode", "said"), [("credentials", 0o644, "can read"), ("configs", 0o666, "can write")]
)
def test_a_file_that_others_can_use_is_refused(project, issuer, profile, tmp_path, folder, mode, said):
    profile()
    (tmp_path / "config" / folder / "default.json").chmod(mode)
    assert f"other users {said} this file" in project.apply(code=1).err
    assert project.network.requests == []


@pytest.fixture
def federated(project, issuer, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_FEDERATION_RULE_ID", "rule")
    monkeypatch.setenv("ANTHROPIC_ORGANIZATION_ID", "org")
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_URL", f"{project.http.base_url}/identity?api-version=2")
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "runner-token")


def test_github_actions_needs_no_key_and_gets_a_new_identity_for_each_exchange(project, issuer, federated):
    project.network.fail("POST /v1/agents", 401)

    project.apply(".", "--concurrency=1")

    assert [grant.pop("assertion") for grant in issuer.grants] == [
        f"jwt-{n}-for-https://api.anthropic.com" for n in (1, 2)
    ]
    grant_type = "urn:ietf:params:oauth:grant-type:jwt-bearer"
    assert issuer.grants[0] == {
        "grant_type": grant_type,
        "federation_rule_id": "rule",
        "organization_id": "org",
    }
    assert project.network.seen("GET /identity")[0].headers["authorization"] == "Bearer runner-token"
    assert (
        project.network.seen("POST /v1/oauth/token")[0]
        .headers["anthropic-beta"]
        .endswith("oidc-federation-2026-04-01")
    )


def test_a_denied_exchange_is_explained_once_and_quotes_nothing(project, issuer, federated):
    project.network.fail("POST /v1/oauth/token", 401, times=9, message="jwt-1")
    errors = project.apply(code=1).err
    assert (errors.count("workspace:developer"), "jwt-1" in errors, issuer.identities) == (1, False, 1)


def test_a_federated_profile_renews_early_but_uses_its_token_if_that_fails(project, issuer, profile):
    token_file = project.write("identity.txt", "jwt-from-file\n")
    source = {"source": "file", "path": str(token_file)}
    authentication = {"type": "oidc_federation", "federation_rule_id": "rule", "identity_token": source}
    profile(expires_in=100, organization_id="org", authentication=authentication)
    project.network.fail("POST /v1/oauth/token", 500)
    project.plan(".")
    assert issuer.grants == []

    project.plan(".")
    project.plan(".")
    assert [grant["assertion"] for grant in issuer.grants] == ["jwt-from-file"]


ONE, OTHER = (f"wrkspc_{letter * 24}" for letter in "AB")


@pytest.mark.parametrize("variable", ["API_KEY", "AUTH_TOKEN", "CUSTOM_HEADERS", "PROFILE"])
def test_the_workspace_is_the_flag_or_else_the_variable(project, issuer, profile, monkeypatch, variable):
    profile()
    values = {"CUSTOM_HEADERS": "Authorization: Bearer stored-access-token", "PROFILE": "default"}
    monkeypatch.setenv(f"ANTHROPIC_{variable}", values.get(variable, "stored-access-token"))
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", f" {ONE}\n")
    project.ant("agents", "list")
    project.ant("--workspace-id", OTHER, "agents", "list")
    project.ant("agents", "list", "--workspace-id", OTHER)
    sent = [request.headers["anthropic-workspace-id"] for request in project.network.requests]
    assert sent == [ONE, OTHER, OTHER]


@pytest.mark.parametrize(
    "command", ["apply --yes .", "plan .", "agents list", "sessions list", "import --all"]
)
def test_a_missing_workspace_names_the_flag_and_the_variable(project, command):
    project.agent("a")
    project.network.fail(".*", 400, times=99, message="anthropic-workspace-id: this header is required")
    errors = project.ant(*command.split(), code=1).err
    assert ("--workspace-id" in errors, "ANTHROPIC_WORKSPACE_ID" in errors) == (True, True)


def test_a_suggested_command_keeps_the_workspace():
    assert Options(workspace_id=ONE).command("pull") == f"ant pull --workspace-id {ONE}"


@pytest.fixture
def federated_profile(profile, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_IDENTITY_TOKEN", "jwt")
    authentication = {"type": "oidc_federation", "federation_rule_id": "rule"}
    return lambda **more: profile(organization_id="org", authentication=authentication, **more)


def test_another_workspace_neither_uses_nor_replaces_a_cached_token(project, issuer, federated_profile):
    path = federated_profile(workspace_id=ONE)
    cached = path.read_text()
    project.ant("agents", "list", "--workspace-id", ONE)
    project.ant("agents", "list", "--workspace-id", OTHER)
    assert ([grant["workspace_id"] for grant in issuer.grants], path.read_text()) == ([OTHER], cached)


def test_a_read_only_folder_fails_only_a_login(project, issuer, profile, federated_profile, monkeypatch):
    def read_only(*arguments, **named):
        raise OSError(errno.EROFS, "Read-only file system")

    # Permissions would not stop root.
    monkeypatch.setattr("ant_cli.api.tokens.write_atomically", read_only)
    federated_profile(expires_in=-1)
    assert len(project.apply().rows("created")) == 2
    assert len(issuer.grants) == 1

    profile(expires_in=-1)
    assert "cannot be saved" in project.plan(code=1).err


@pytest.mark.parametrize("failures", [1, 3])
def test_a_failed_renewal_is_tried_again_and_the_old_token_serves_meanwhile(monkeypatch, failures):
    now, asked_at = [0], []
    monkeypatch.setattr(tokens, "time", SimpleNamespace(time=lambda: now[0], monotonic=lambda: now[0]))

    async def grant(http, stored):
        asked_at.append(now[0])
        if 1 < len(asked_at) <= 1 + failures:
            raise failure("the issuer is down", "wait")
        return {"access_token": f"from-{now[0]}", "expires_in": 600}

    async def used_at(*moments):
        held, used = tokens.Tokens(grant, None, federated=True), []
        for now[0] in moments:
            try:
                used.append(await held.current(None))
            except Failure:
                used.append(None)
        return used

    used = asyncio.run(used_at(0, 481, 482, 590, 601, 602, 615))
    later = ["from-590"] * 4 if failures == 1 else ["from-0", None, None, "from-615"]
    assert used == ["from-0"] * 3 + later
    assert 482 not in asked_at
