"""Agents."""

from functools import partial

from ..endpoints import Call, Endpoint
from ..errors import Refusal
from ..queries import number, page
from ..tables import Selection, Tables
from ..validators import Json, array, id_with, integer, record, tagged, text
from . import deployments, multiagent, skills, verbs
from .agent_versions import AGENTS, VERSIONS, as_read, find_version, keep_version
from .kind import Kind, Revision
from .models import MODEL, settled_model
from .tools import MCP_SERVERS, TOOLS, check_tools, filled_in

_SKILL = tagged(
    {
        "anthropic": record({"skill_id": text(1)}, {"version": text(1)}),
        "custom": record({"skill_id": id_with("skill")}, {"version": text(1)}),
    }
)
_IDENTITY = tagged({"service_account": record(), "aws_role": record({"role_arn": text(1, 2048)})})


def _settle(tables: Tables, revision: Revision) -> Json:
    after = revision.after
    agent: Json = after | {
        "description": after["description"] or None,
        "system": after["system"] or None,
        "model": settled_model(revision.before.get("model"), after["model"]),
        "tools": [filled_in(tool) for tool in after["tools"]],
        "skills": [{"version": "latest"} | skill for skill in after["skills"]],
    }
    check_tools(agent["tools"], agent["mcp_servers"])
    for index, skill in enumerate(agent["skills"] if "skills" in revision.sent else []):
        skills.referenced_version(tables, skill, f"skills[{index}]")
    return agent | {"multiagent": _settled_team(tables, revision, agent)}


def _settled_team(tables: Tables, revision: Revision, owner: Json) -> Json | None:
    def find(entry: Json) -> multiagent.Member | None:
        agent = find_version(tables, entry["id"], entry.get("version"))
        return multiagent.Member(agent, tables.is_placeholder(agent["id"])) if agent else None

    block = owner["multiagent"]
    if block is None:
        return None
    if "multiagent" in revision.sent:
        block = multiagent.settled_block(revision.before["multiagent"], block, find)
    multiagent.check_team(owner | {"multiagent": block}, find)
    # Reordered only now, so that refusals number the entries as they were sent.
    return multiagent.with_advisor_last(block)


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
    settle=_settle,
    present=lambda agent: agent | {"multiagent": multiagent.with_self_resolved(agent)},
    on_create=keep_version,
)


def _retrieve(kind: Kind, call: Call) -> Json:
    agent_id, version = verbs.find(kind, call)["id"], number(call.query, "version")
    agent = find_version(call.tables, agent_id, version)
    if agent is None:
        raise Refusal(404, f"agent {agent_id} version {version} not found")
    return kind.present(agent)


def _update(kind: Kind, call: Call) -> Json:
    before = verbs.find_live(kind, call)
    body = dict(call.body)
    expected = body.pop("version", None)
    revision = kind.update(before, body)
    if expected is not None and integer(1)(expected, "version") != before["version"]:
        problem = f"version: the agent is at version {before['version']}; read it again and retry"
        raise Refusal(409, problem, kind="invalid_request_error")  # As live responses are reported to be.
    after = kind.settle(call.tables, revision)
    if not verbs.differs(before, after):
        return kind.present(before)
    saved = verbs.save(kind, call.tables, after | {"version": before["version"] + 1})
    keep_version(call.tables, saved)
    return kind.present(saved)


def _archive(kind: Kind, call: Call) -> Json:
    agent = verbs.archive(kind, call)
    deployments.archive_all_of(call.tables, agent["id"])
    return agent


def _versions(kind: Kind, call: Call) -> Json:
    latest = verbs.find(kind, call)
    versions = Selection(VERSIONS, parent=latest["id"])
    return page(call, versions, verbs.MAX_PAGE, lambda version: kind.present(as_read(version, latest)))


ENDPOINTS = [
    *verbs.endpoints(AGENT, retrieve=_retrieve, update=_update, archive=_archive, delete=None),
    Endpoint("GET", "/v1/agents/{id}/versions", partial(_versions, AGENT), AGENT.beta),
]
