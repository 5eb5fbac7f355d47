"""Models: an agent's `model` field, who may advise whom, and the catalogue."""

import re
from dataclasses import dataclass

from ..endpoints import Call, Endpoint
from ..validators import Json, one_of, record, shorthand, switch, text


@dataclass(frozen=True)
class _Model:
    rank: int | None = None
    """An advisor must rank at least as high as the agent. None where no pairing is published."""
    effort: str | None = "high"
    """The default. It is a guess for every model that does not state its own below."""
    advises: bool = True


_MODELS = {
    "claude-opus-5-6": _Model(),
    "claude-sonnet-5-6": _Model(),
    "claude-fable-5-2": _Model(8, effort="high"),
    "claude-mythos-5-2": _Model(8),
    "claude-fable-5-1": _Model(7),
    "claude-mythos-5-1": _Model(7),
    "claude-opus-5-5": _Model(6, effort="medium"),
    "claude-opus-5": _Model(6, effort="high"),
    "claude-fable-5": _Model(6),
    "claude-mythos-5": _Model(6),
    "claude-sonnet-5-5": _Model(5),
    "claude-opus-4-8": _Model(4),
    "claude-opus-4-7": _Model(4),
    "claude-sonnet-5": _Model(3),
    "claude-haiku-5-5": _Model(3, effort="medium"),
    "claude-opus-4-6": _Model(2),
    "claude-sonnet-4-6": _Model(1),
    "claude-opus-4-5": _Model(),
    "claude-sonnet-4-5": _Model(),
    "claude-haiku-4-5": _Model(0, effort=None, advises=False),
}
_FIRST_RANK_TO_REDACT = 6  # A guess: Opus 5.5 is known to, and Opus 4.8 not to.
_EFFORTS = ("low", "medium", "high", "xhigh", "max")

MODEL = shorthand(
    text(1),
    lambda model_id: {"id": model_id},
    record(
        {"id": text(1)},
        {
            "effort": shorthand(one_of(*_EFFORTS), lambda level: {"type": level}, switch(*_EFFORTS)),
            "inference_geo": text(1),
            "speed": one_of("standard", "fast"),
        },
    ),
)


def normalized_model(stored: Json | None, sent: Json) -> Json:
    """`sent` replaces `stored`, except that an omitted effort survives while the id is the same."""
    if stored and stored["id"] == sent["id"]:
        effort = stored.get("effort")
    else:
        level = _facts(sent["id"]).effort
        effort = {"type": level} if level else None
    return {"speed": "standard", **({"effort": effort} if effort else {}), **sent}


def may_advise(advisor_id: str, agent_model_id: str) -> bool:
    advisor, agent = _facts(advisor_id), _facts(agent_model_id)
    return advisor.advises and (advisor.rank is None or agent.rank is None or advisor.rank >= agent.rank)


def redacts_advice(model_id: str) -> bool:
    return (_facts(model_id).rank or 0) >= _FIRST_RANK_TO_REDACT


def _facts(model_id: str) -> _Model:
    return _MODELS.get(re.sub(r"-[0-9]{8}$", "", model_id), _Model())


def _catalogue(call: Call) -> Json:
    size = call.page_size(1000)
    ids = list(_MODELS)
    if after := call.choice("after_id", *ids):
        ids = ids[ids.index(after) + 1 :]
    if before := call.choice("before_id", *ids):
        ids = ids[: ids.index(before)]
    shown = ids[-size:] if before else ids[:size]
    common = {"type": "model", "created_at": "1970-01-01T00:00:00Z", "lifecycle": "active"}
    return {
        "data": [{"id": model_id, "display_name": model_id, **common} for model_id in shown],
        "has_more": len(ids) > size,
        "first_id": shown[0] if shown else None,
        "last_id": shown[-1] if shown else None,
    }


ENDPOINTS = [Endpoint("GET", "/v1/models", _catalogue)]
