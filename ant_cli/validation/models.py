"""An agent's model and its advisor's: whether they are known, and whether they may be paired."""

import re
from collections.abc import Iterator

from ant_cli.kinds import AGENT
from ant_cli.validation.findings import Finding, did_you_mean, doubt, field, quoted, refusal, remark
from ant_cli.validation.schema import request_record
from ant_cli.values import FieldPath, JsonObject, as_list, value_at

# Weakest first. An advisor comes from its agent's tier or a later one, and never from the first.
_TIERS = (
    ("haiku-4-5",),
    ("sonnet-4-6",),
    ("opus-4-6",),
    ("sonnet-5", "haiku-5-5"),
    ("opus-4-8", "opus-4-7"),
    ("sonnet-5-5",),
    ("opus-5-5", "opus-5", "fable-5", "mythos-5"),
    ("fable-5-1", "mythos-5-1"),
    ("fable-5-2", "mythos-5-2"),
)
_RANKS = {f"claude-{name}": rank for rank, names in enumerate(_TIERS) for name in names}
# Agents run on it, although neither the table nor the SDK's list for agents has it.
_OLDER_MODELS = ("claude-sonnet-4-5",)
# The last day of each model that the SDK calls deprecated.
RETIRING = {"claude-opus-4-5": "2027-01-22"}
_SNAPSHOT_DATE = re.compile(r"-\d{8}$")


def check_models(agent: JsonObject) -> Iterator[Finding]:
    written = agent.get("model")
    path, model = (("model", "id"), written["id"]) if isinstance(written, dict) else (("model",), written)
    if isinstance(model, str):
        yield from _doubtful(path, model)
    for advisor_path, advisor in advisors(agent):
        if isinstance(advisor, str):
            yield from _doubtful(advisor_path, advisor)
            yield from _mispaired(advisor_path, advisor, model)
            if isinstance(model, str):
                yield from _unchecked_pairing(advisor_path, advisor, model)


def advisors(agent: JsonObject) -> Iterator[tuple[FieldPath, object]]:
    """Each advisor's model and its path, in either form of `multiagent`."""
    advisor = value_at(agent, "multiagent", "advisor")
    if value_at(advisor, "type") == "enabled":
        yield ("multiagent", "advisor", "model"), advisor["model"]
    for index, entry in enumerate(as_list(value_at(agent, "multiagent", "agents"))):
        if value_at(entry, "type") == "advisor":
            yield ("multiagent", "agents", index, "model"), entry["model"]


def newest_model(family: str) -> str:
    """Such as `sonnet`. Empty if there is no such family."""
    return next((name for name in _sdk_models() if name.startswith(f"claude-{family}-")), "")


def _sdk_models() -> tuple[str, ...]:
    return request_record(AGENT).fields["model"].examples


def _is_known(model: str) -> bool:
    return _SNAPSHOT_DATE.sub("", model) in (*_sdk_models(), *_RANKS, *_OLDER_MODELS)


def _doubtful(path: FieldPath, model: str) -> Iterator[Finding]:
    if last_day := RETIRING.get(_SNAPSHOT_DATE.sub("", model)):
        message = f"{quoted(model)} is deprecated, and its end of life is {last_day}"
        yield doubt(path, message, f"move to a newer model, such as `{_sdk_models()[0]}`")
    if _is_known(model):
        return
    sdk_models = _sdk_models()
    full_id = f"write a model's full id, such as `{sdk_models[0]}`"
    if not model:
        yield refusal(path, f"{field(path)} is empty", full_id)
    elif newest := newest_model(model.lower()):
        yield doubt(path, f"{quoted(model)} is not a model's full id", f"did you mean `{newest}`?")
    else:
        yield doubt(path, f"{quoted(model)} is not a known model", did_you_mean(model, sdk_models) or full_id)


def _mispaired(path: FieldPath, advisor: str, model: object) -> Iterator[Finding]:
    rank, least = _rank(advisor), max(_rank(model) or 0, 1)
    if rank is None or rank >= least:
        return
    if rank > 0 and isinstance(model, str):
        message = f"{quoted(advisor)} cannot advise {quoted(model)}, which is more capable"
    else:
        message = f"{quoted(advisor)} cannot be an advisor"
    yield refusal(path, message, f"use `claude-{_TIERS[least][0]}` or a more capable model")


def _unchecked_pairing(path: FieldPath, advisor: str, model: str) -> Iterator[Finding]:
    unranked = next((name for name in (model, advisor) if _rank(name) is None), None)
    # The first tier is refused and the last advises any model, whatever the other's rank.
    is_settled = advisor == model or _rank(advisor) in (0, len(_TIERS) - 1)
    if unranked and not is_settled and _is_known(model) and _is_known(advisor):
        message = f"this pairing is unchecked: the table of advisors does not rank {quoted(unranked)}"
        yield remark(path, message, "the API refuses an advisor that is less capable than its agent")


def _rank(model: object) -> int | None:
    return _RANKS.get(_SNAPSHOT_DATE.sub("", model)) if isinstance(model, str) else None
