"""Adding up what many sessions used, by the server's own figures."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import NamedTuple

from ant_cli.kinds.remote import trial_of, without_draft_suffix
from ant_cli.problems import failure
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.threads import WORKING
from ant_cli.sessions.follow.usage import Usage, sum_known
from ant_cli.values import Json, JsonObject, parse_time, value_at

_NONE = "(none)"
_METADATA = "metadata."


class Grouping(StrEnum):
    AGENT = auto()
    VERSION = auto()
    DEPLOYMENT = auto()
    MODEL = auto()
    DAY = auto()


class Reading(NamedTuple):
    """A listed session, and what further requests found out about it."""

    session: JsonObject
    threads: list[JsonObject]
    state: str = ""
    # Its value for the key of metadata that rows stand for.
    label: str = ""


class Group(NamedTuple):
    # Tells apart two agents of one name, and keeps a renamed one together.
    key: str
    name: str
    agent_id: str = ""

    def apart(self, trial: str | None) -> "Group":
        """By name, since every eval makes copies of its own, whose rows would soon bury the rest."""
        name = f"{self.name} ({trial}s)".removeprefix(f"{_NONE} ")
        return Group(name, name) if trial else self


class Share(NamedTuple):
    group: Group
    cents: int | None
    tokens: int | None


@dataclass
class Row:
    name: str
    agent_id: str = ""
    sessions: int = 0
    # The sums of what is known, and None if nothing is.
    cents: int | None = None
    tokens: int | None = None
    sessions_without_cost: int = 0
    # A turn's usage may not be reported until it ends.
    sessions_running: int = 0
    states: Counter[str] = field(default_factory=Counter)
    # Of the sessions whose cost is known in full.
    _cents_for_mean: int = 0

    @property
    def mean_cents(self) -> float | None:
        priced = self.sessions - self.sessions_without_cost
        return round(self._cents_for_mean / priced, 2) if priced else None

    def add(self, shares: list[Share], reading: Reading) -> None:
        """One session's."""
        self.sessions += 1
        self.sessions_running += reading.session.get("status") in WORKING
        if reading.state:
            self.states[reading.state] += 1
        self.cents = sum_known([self.cents, *(share.cents for share in shares)])
        self.tokens = sum_known([self.tokens, *(share.tokens for share in shares)])
        if any(share.cents is None for share in shares):
            self.sessions_without_cost += 1
        else:
            self._cents_for_mean += sum(share.cents or 0 for share in shares)


class Spending:
    """Keeps a row for each group, and nothing of the sessions."""

    def __init__(self, by: str, names: Mapping[str, str]) -> None:
        """`by` is a `Grouping`, or `metadata.KEY`."""
        self.by, self._names = by, names
        self.metadata_key = by.removeprefix(_METADATA) if by.startswith(_METADATA) else ""
        if not self.metadata_key and by not in list(Grouping):
            raise failure(f"--by cannot be {by}", f"use {', '.join(Grouping)} or {_METADATA}KEY")
        self.total = Row("total")
        self._rows: dict[str, Row] = {}

    def needs_threads(self, session: JsonObject) -> bool:
        """Whether the session's spend may belong to several rows."""
        return self.by in (Grouping.AGENT, Grouping.MODEL) and bool(value_at(session, "agent", "multiagent"))

    def add(self, reading: Reading) -> None:
        session, threads, trial = reading.session, reading.threads, trial_of(reading.session)
        whole = _share(self._group_of(session, reading.label), session.get("usage"))
        self.total.add([whole], reading)
        shares = list(_split(whole, SessionState(session, threads), self.by)) if threads else [whole]
        shares = [share._replace(group=share.group.apart(trial)) for share in shares]
        for key, group in {share.group.key: share.group for share in shares}.items():
            row = self._rows.setdefault(key, Row(group.name, group.agent_id))
            row.add([share for share in shares if share.group.key == key], reading)

    def rows(self) -> list[Row]:
        """Days and versions in their order, and otherwise the dearest first."""
        uses = Counter(row.name for row in self._rows.values())
        rows = [
            replace(row, name=f"{row.name} ({row.agent_id or 'inline'})") if uses[row.name] > 1 else row
            for row in self._rows.values()
        ]
        if self.by in (Grouping.DAY, Grouping.VERSION):
            # Numbers are padded, so that v9 comes before v10.
            return sorted(rows, key=lambda row: re.sub(r"\d+", lambda it: it[0].zfill(9), row.name))
        return sorted(rows, key=lambda row: (-(row.cents or 0), row.name))

    def _group_of(self, session: JsonObject, label: str) -> Group:
        if self.metadata_key:
            return Group(label or _NONE, label or _NONE)
        if self.by == Grouping.DAY:
            started = parse_time(session.get("created_at"))
            day = "unknown" if started is None else time.strftime("%Y-%m-%d", time.localtime(started))
            return Group(day, day)
        if self.by == Grouping.DEPLOYMENT:
            deployment = str(session.get("deployment_id") or _NONE)
            return Group(deployment, self._names.get(deployment, deployment))
        return _agent_group(session.get("agent"), str(value_at(session, "agent", "name")), self.by)


def _agent_group(agent: Json, name: str, by: str) -> Group:
    if by == Grouping.MODEL:
        model = str(value_at(agent, "model", "id") or value_at(agent, "model") or "unknown")
        return Group(model, model)
    if (original := without_draft_suffix(name)) != name:
        return Group(original, original)
    agent_id = str(value_at(agent, "id") or "")
    version = f" v{value_at(agent, 'version')}" if by == Grouping.VERSION else ""
    return Group(f"{agent_id or name}{version}", f"{name}{version}", agent_id)


def _split(whole: Share, state: SessionState, by: str) -> Iterator[Share]:
    """Running time is in the session's cost and in no thread's, so the lead gets what the others leave."""
    primary = state.threads.primary
    others = [
        _share(_agent_group(thread.resource.get("agent"), thread.full_name, by), thread.resource.get("usage"))
        for thread in state.threads
        if thread is not primary
    ]
    own = _share(whole.group, primary.resource.get("usage"))
    yield Share(
        whole.group,
        _rest(whole.cents, [other.cents for other in others], own.cents),
        _rest(whole.tokens, [other.tokens for other in others], own.tokens),
    )
    yield from others


def _rest(whole: int | None, parts: list[int | None], fallback: int | None) -> int | None:
    return fallback if whole is None or None in parts else max(whole - (sum_known(parts) or 0), 0)


def _share(group: Group, raw: Json) -> Share:
    usage = Usage.read(raw)
    counts = usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens
    return Share(group, usage.cents, sum_known(counts))
