"""Environments, and the work queue of one that is self-hosted."""

from starlette.responses import JSONResponse, Response

from ..endpoints import Call, Endpoint
from ..errors import Refusal, invalid
from ..formats import SECOND, shifted
from ..store import Selection, Tables
from ..validators import Json, array, boolean, one_of, record, tagged, text
from .kind import Kind, Revision, merged

_WORKERS = "worker"
_POLLING_WINDOW = 30 * SECOND
_MANAGERS = ("apt", "cargo", "gem", "go", "npm", "pip")

_LIMITED = record(
    optional={
        "allow_mcp_servers": boolean,
        "allow_package_managers": boolean,
        "allowed_hosts": array(text(1)),
    }
)
_CLOUD = record(
    optional={
        "networking": tagged({"unrestricted": record(), "limited": _LIMITED}),
        "packages": record(optional={"type": one_of("packages"), **dict.fromkeys(_MANAGERS, array(text(1)))}),
    }
)


def _normalize(_tables: Tables, revision: Revision) -> Json:
    stored = revision.before.get("config")
    sent = revision.sent.get("config") or stored or {"type": "cloud"}
    if stored and stored["type"] != sent["type"]:
        raise invalid("config.type", "cannot change after creation", "invalid_config_type_change")
    config = _cloud_config(stored or {}, sent) if sent["type"] == "cloud" else sent
    return revision.after | {"config": config}


def _cloud_config(stored: Json, sent: Json) -> Json:
    no_packages = {"type": "packages", **{manager: [] for manager in _MANAGERS}}
    packages = stored.get("packages", no_packages) | sent.get("packages", {})
    networking = stored.get("networking", {"type": "unrestricted"})
    networking = merged(networking, sent.get("networking", networking))
    if networking["type"] == "limited":
        hosts = [host.lower() for host in networking.get("allowed_hosts", [])]
        closed = {"allow_mcp_servers": False, "allow_package_managers": False}
        networking = closed | networking | {"allowed_hosts": hosts}
        if packages != no_packages and not networking["allow_package_managers"]:
            raise invalid(
                "config.packages", "limited networking needs allow_package_managers to install them"
            )
    return {"type": "cloud", "networking": networking, "packages": packages}


def _present(environment: Json) -> Json:
    # No SDK type lists `state`, but live responses carry it, and clients must put up with such fields.
    return environment | {"state": "archived" if environment["archived_at"] else "active"}


ENVIRONMENT = Kind(
    name="environment",
    prefix="env",
    required={"name": text(1)},
    optional={
        "config": tagged({"cloud": _CLOUD, "self_hosted": record()}),
        "description": text(),
        "scope": one_of("organization"),  # API organizations cannot use "account".
    },
    defaults={"description": None, "scope": "organization"},
    error_codes={"archived": "environment_archived", "metadata": "invalid_metadata"},
    metadata_erasers=(None, ""),
    normalize=_normalize,
    present=_present,
)


def _self_hosted_id(call: Call) -> str:
    environment = ENVIRONMENT.find(call)
    if environment["config"]["type"] != "self_hosted":
        raise Refusal(400, f"environment {environment['id']} is not self-hosted, so it has no work queue")
    return str(environment["id"])


def _poll(call: Call) -> Response:
    """No work is ever handed out. A poll only makes its worker count in the statistics."""
    environment_id = _self_hosted_id(call)
    if worker_id := call.headers.get("anthropic-worker-id"):
        call.tables.put(_WORKERS, f"{environment_id}/{worker_id}", {"at": call.tables.now}, environment_id)
    return JSONResponse(None)


def _work_stats(call: Call) -> Json:
    workers = call.tables.newest(Selection(_WORKERS, _self_hosted_id(call)))
    recently = shifted(call.tables.now, -_POLLING_WINDOW)
    return {
        "type": "work_queue_stats",
        "depth": 0,
        "pending": 0,
        "oldest_queued_at": None,
        "workers_polling": sum(worker["at"] > recently for worker in workers),
    }


ENDPOINTS = [
    *ENVIRONMENT.endpoints(),
    Endpoint("GET", "/v1/environments/{id}/work/poll", _poll, ENVIRONMENT.beta, moves_clock=True),
    Endpoint("GET", "/v1/environments/{id}/work/stats", _work_stats, ENVIRONMENT.beta, moves_clock=True),
]
