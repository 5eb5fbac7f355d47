"""Agents."""

from ..endpoints import Call, Endpoint
from ..errors import Refusal, found
from ..store import Selection, Tables
from ..validators import Json, array, id_with, integer, record, tagged, text
from . import multiagent, skills
from .kind import MAX_PAGE, Kind, Revision, differs
from .models import MODEL, normalized_model
from .references import AGENT_VERSIONS, AGENTS, as_read, find_version, keep_version
from .tools import MCP_SERVERS, TOOLS, check_tools, filled_in

_SKILL = tagged(
    {
        "anthropic": record({"skill_id": text(1)}, {"version": text(1)}),
        "custom": record({"skill_id": id_with("skill")}, {"version": text(1)}),
    }
)
_IDENTITY = tagged({"service_account": record(), "aws_role": record({"role_arn": text(1, 2048)})})


def _normalize(tables: Tables, revision: Revision) -> Json:
    after = revision.after
    agent: Json = after | {
        "description": after["description"] or None,
        "system": after["system"] or None,
        "model": normalized_model(revision.before.get("model"), after["model"]),
        "tools": [filled_in(tool) for tool in after["tools"]],
        "skills": [{"version": "latest"} | skill for skill in after["skills"]],
    }
    check_tools(agent["tools"], agent["mcp_servers"])
    for index, skill in enumerate(agent["skills"] if "skills" in revision.sent else []):
        skills.referenced_version(tables, skill, f"skills[{index}]")
    return agent | {"multiagent": multiagent.normalized_team(tables, revision, agent)}


AGENT = Kind(
    name=AGENTS,
    prefix="agent",
    required={"name": text(1, 256), "model": MODEL},
    optional={
        "description": text(most=2048),
        "execution_identity": _IDENTITY,
        "mcp_servers": MCP_SERVERS,
        "multiagent": multiagent.MULTIAGENT,
        "skills": array(_SKILL),
        "system": text(most=100_000),
        "tools": TOOLS,
    },
    defaults={
        "description": None,
        "execution_identity": {"type": "service_account"},
        "mcp_servers": [],
        "multiagent": None,
        "skills": [],
        "system": None,
        "tools": [],
        "version": 1,
    },
    not_null=("name", "model"),
    filters_by_date=True,
    normalize=_normalize,
    present=lambda agent: agent | {"multiagent": multiagent.with_self_resolved(agent)},
    on_create=keep_version,
    archives_children=("deployment",),
)


def _retrieve(call: Call) -> Json:
    agent_id, version = AGENT.find(call)["id"], call.number("version")
    agent = find_version(call.tables, agent_id, version)
    return AGENT.present(found(agent, f"agent {agent_id} version {version}"))


def _update(call: Call) -> Json:
    before = AGENT.find_live(call)
    body = dict(call.body)
    expected = body.pop("version", None)
    revision = AGENT.revision(before, body)
    if expected is not None and integer(1)(expected, "version") != before["version"]:
        problem = f"version: the agent is at version {before['version']}; read it again and retry"
        raise Refusal(409, problem, kind="invalid_request_error")  # As live responses are reported to be.
    after = AGENT.normalize(call.tables, revision)
    if not differs(before, after):
        return AGENT.present(before)
    saved = AGENT.save(call.tables, after | {"version": before["version"] + 1})
    keep_version(call.tables, saved)
    return AGENT.present(saved)


def _versions(call: Call) -> Json:
    latest = AGENT.find(call)
    versions = Selection(AGENT_VERSIONS, parent=latest["id"])
    return call.page(versions, MAX_PAGE, lambda version: AGENT.present(as_read(version, latest)))


ENDPOINTS = [
    *AGENT.endpoints(retrieve=_retrieve, update=_update, deletable=False),
    Endpoint("GET", "/v1/agents/{id}/versions", _versions, AGENT.beta),
]
