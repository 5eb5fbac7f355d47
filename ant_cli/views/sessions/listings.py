"""How sessions, threads and their files stand: as rows, as fields, and as the line that ends a turn."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ant_cli.kinds.remote import trial_of
from ant_cli.ops.sessions.finding import Found
from ant_cli.ops.sessions.running import TurnResult
from ant_cli.quantities import count, money
from ant_cli.redaction import Secrets
from ant_cli.sessions.follow.ending import ARCHIVED, Ending, ending_for, state_word, stop_of
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.threads import WORKING, Thread
from ant_cli.sessions.follow.usage import Usage
from ant_cli.values import Json, JsonObject, as_list, as_object, number, value_at
from ant_cli.views.screen import Screen, Stream
from ant_cli.views.tables import Cell, branches, show_fields, show_table
from ant_cli.views.text import duration, harmless, local_time

HEADINGS = ("id", "state", "agent", "started", "cost", "title", "match")
ENDINGS: dict[Ending, tuple[str, str]] = {
    Ending.FINISHED: ("finished", "green"),
    Ending.WAITING: ("waiting for an answer", "yellow"),
    Ending.OVER_BUDGET: ("over budget", "yellow"),
    Ending.FAILED: ("failed", "red"),
    Ending.REFUSED: ("refused", "red"),
    Ending.UNSATISFIED: ("unsatisfied", "red"),
    Ending.TIMED_OUT: ("timed out", "red"),
    Ending.INTERRUPTED: ("interrupted", "red"),
    Ending.TERMINATED: ("terminated", "red"),
    Ending.DELETED: ("deleted", "red"),
}


def state_cell(word: str) -> tuple[str, str]:
    """A state as it is printed, and its colour."""
    plain = word, "cyan" if word in WORKING else "dim" if word == ARCHIVED else ""
    return next((worded for ending, worded in ENDINGS.items() if ending == word), plain)


def show_session(
    out: Stream, state: SessionState, names: Mapping[str, str], overridden: Sequence[str]
) -> None:
    session, threads = state.session, list(state.threads)
    working = sum(thread.status in WORKING for thread in threads)
    mounts = (
        value_at(item, "mount_path") or value_at(item, "type") for item in as_list(session.get("resources"))
    )
    fields: list[tuple[str, Cell]] = [
        ("id", str(session.get("id"))),
        ("title", str(session.get("title") or "")),
        ("state", state_cell(state_word(state))),
        (
            "reason",
            state.stop_detail
            if stop_of(state) in (Ending.FAILED, Ending.REFUSED, Ending.UNSATISFIED)
            else "",
        ),
        *_agent_fields(as_object(session.get("agent")), names, overridden),
        ("environment", _named(session.get("environment_id"), names)),
        ("deployment", _named(session.get("deployment_id"), names)),
        ("vaults", ", ".join(_named(vault, names) for vault in as_list(session.get("vault_ids")))),
        ("mounts", ", ".join(map(str, mounts))),
        ("threads", f"{len(threads)}, {working} working"),
        ("open runs", ", ".join(run.name for run in state.runs.values() if run.is_open)),
        *_usage_fields(session),
        ("budget", money(number(value_at(session, "budget", "max_list_cost", "amount")))),
    ]
    show_fields(out, fields)


def show_thread(out: Stream, thread: Thread, resource: JsonObject, names: Mapping[str, str]) -> None:
    fields: list[tuple[str, Cell]] = [
        ("id", thread.id),
        ("status", thread_state_cell(thread)),
        ("role", thread.role),
        *_agent_fields({"name": thread.agent, **as_object(resource.get("agent"))}, names),
        ("parent", thread.parent),
        ("run", thread.run),
        *_usage_fields(resource),
    ]
    show_fields(out, fields)


def show_thread_tree(out: Stream, state: SessionState) -> None:
    children = defaultdict(list)
    for thread in state.threads:
        if thread is not state.threads.primary:
            children[state.threads[thread.parent].id].append(thread)

    rows = (
        (
            branch + thread.label,
            thread_state_cell(thread),
            thread.role,
            state.runs[thread.run].name if thread.run in state.runs else thread.run,
            _tokens(thread.usage),
            thread.id,
        )
        for branch, thread in branches(state.threads.primary, lambda thread: children[thread.id])
    )
    show_table(out, ("agent", "status", "role", "run", "tokens in/out", "id"), rows)


def show_files(out: Stream, files: list[JsonObject]) -> None:
    rows = (
        (
            str(file.get("filename")),
            f"{number(file.get('size_bytes')) or 0:,}",
            local_time(file.get("created_at")),
            file["id"],
        )
        for file in files
    )
    show_table(out, ("name", "bytes", "created", "id"), rows)


def thread_state_cell(thread: Thread) -> tuple[str, str]:
    if thread.status == "idle" and thread.stop_reason:
        return ENDINGS[ending_for(thread.stop_reason)]
    return thread.status, "cyan" if thread.status in WORKING else "dim"


def _agent_fields(
    agent: JsonObject, names: Mapping[str, str], overridden: Sequence[str] = ()
) -> Iterator[tuple[str, Cell]]:
    pin = f" ({_named(agent['id'], names)} v{agent.get('version')})" if agent.get("id") else ""
    yield "agent", f"{agent.get('name')}{pin}"
    model = str(value_at(agent, "model", "id") or agent.get("model") or "")
    yield "model", (f"{model} (overridden)", "yellow") if "model" in overridden else model
    yield from ((name, ("(overridden)", "yellow")) for name in overridden if name != "model")


def _usage_fields(resource: JsonObject) -> Iterator[tuple[str, Cell]]:
    usage, active = Usage.read(resource.get("usage")), value_at(resource, "stats", "active_seconds")
    yield "started", local_time(resource.get("created_at"))
    yield "active", duration(active) if isinstance(active, int | float) else ""
    yield "tokens in/out", _tokens(usage)
    yield "cost", money(usage.cents)


def _tokens(usage: Usage) -> str:
    return "" if usage.output_tokens is None else f"{usage.all_input_tokens:,}/{usage.output_tokens:,}"


def _named(resource_id: Json, names: Mapping[str, str]) -> str:
    return names.get(str(resource_id), str(resource_id or ""))


def session_row(secrets: Secrets, found: Found) -> list[Cell]:
    state, session = found.state, found.state.session
    return [
        str(session.get("id")),
        state_cell(state_word(state)),
        state.threads.primary.agent + (" (eval)" if trial_of(session) == "eval" else ""),
        local_time(session.get("created_at")),
        money(Usage.read(session.get("usage")).cents),
        secrets.scrub(str(session.get("title") or "")),
        (found.match, "dim"),
    ]


def session_as_json(state: SessionState) -> JsonObject:
    waiting = [
        {
            "id": call.id,
            "name": call.label,
            "input": call.input,
            "needs": call.need,
            "thread_id": call.thread,
            "agent": state.threads[call.thread].agent,
        }
        for call in ([] if state.session.get("archived_at") else state.calls.waiting)
    ]
    ours = {"state": state_word(state), "waiting": waiting, "trial": trial_of(state.session)}
    return state.session | {"ant": ours}


def show_ending(out: Stream, state: SessionState, ending: Ending) -> None:
    words, style = ENDINGS[ending]
    cost, cap = (
        money(state.cents),
        money(number(value_at(state.session, "budget", "max_list_cost", "amount"))),
    )
    if ending is Ending.OVER_BUDGET and cap:
        cost = f"{cost} of a {cap} cap" if cost else f"a {cap} cap"
    sizes = () if state.focus else (count(len(list(state.threads)), "thread"), cost)
    out.say(
        " · ".join(filter(None, (f"{state.focus or state.session.get('id')} {words}", *sizes))),
        f"bold {style}",
    )


def show_result(screen: Screen, turn: TurnResult) -> None:
    if screen.format == "json":
        screen.out.json({"format_version": 1, **vars(turn)})
    # At a terminal that shows both streams, the log has just shown it.
    elif turn.answer and screen.wants_text and not (screen.out.is_terminal and screen.err.is_terminal):
        screen.out.write(harmless(turn.answer).rstrip("\n") + "\n")
