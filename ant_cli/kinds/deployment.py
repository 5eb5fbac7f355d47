"""Deployments: an agent, an environment and a first message, run on a schedule or on demand."""

from ant_cli.kinds.agent import AGENT_FORM, AGENT_PIN
from ant_cli.kinds.types import (
    MANAGED_AGENTS_BETA,
    METADATA,
    PLAIN,
    STRINGS,
    Kind,
    Prose,
    ReferenceForm,
    Setting,
    Site,
    Unset,
    plain,
)
from ant_cli.values import Json


def _first_message(text: str) -> Json:
    return [{"type": "user.message", "content": [{"type": "text", "text": text}]}]


def _with_default_mount_path(resource: Json) -> Json:
    match resource:
        case {"mount_path": str()}:
            return resource
        case {"type": "file", "file_id": str(file_id)}:
            return {**resource, "mount_path": f"/mnt/session/uploads/{file_id}"}
        case {"type": "github_repository", "url": str(url)}:
            repository = url.rstrip("/").rpartition("/")[2].removesuffix(".git")
            return {**resource, "mount_path": f"/workspace/{repository}"}
    return resource


_CONTENT = Setting(item=Setting(members=plain("text", "source", "context", "title")))
_EVENT = Setting(
    members={"content": _CONTENT},
    variants={
        "user.define_outcome": {
            "description": PLAIN,
            "rubric": Setting(members=plain("content", "file_id")),
            "max_iterations": Setting(default=3),
        }
    },
)
_RESOURCE = Setting(
    variants={
        "memory_store": {**plain("memory_store_id", "instructions"), "access": Setting(default="read_write")},
        "file": plain("file_id", "mount_path"),
        "github_repository": {
            **plain("url", "checkout", "mount_path"),
            "authorization_token": Setting(unset=Unset.SECRET),
        },
    },
    normalize=_with_default_mount_path,
)

DEPLOYMENT = Kind(
    name="deployment",
    id_prefix="depl",
    beta=MANAGED_AGENTS_BETA,
    settings=Setting(
        members={
            **plain("name", "description"),
            "agent": AGENT_PIN,
            "environment_id": PLAIN,
            "initial_events": Setting([], item=_EVENT),
            "schedule": Setting(members=plain("expression", "timezone")),
            "budget": Setting(members=plain("max_list_cost")),
            "resources": Setting([], item=_RESOURCE),
            "vault_ids": STRINGS,
            "async_tools": Setting({"type": "disabled"}),
            "metadata": METADATA,
        }
    ),
    prose=Prose("initial_events", _first_message),
    sites=(
        Site(("agent",), "agent", AGENT_FORM, many=False),
        Site(("environment_id",), "environment", ReferenceForm(), many=False),
        Site(("vault_ids",), "vault", ReferenceForm(), many=True),
        Site(("resources",), "memory_store", ReferenceForm("memory_store", "memory_store_id"), many=True),
    ),
    unhashed=(
        ("status",),
        ("paused_reason",),
        ("schedule", "last_run_at"),
        ("schedule", "upcoming_runs_at"),
        ("resources", "authorization_token"),
    ),
)
