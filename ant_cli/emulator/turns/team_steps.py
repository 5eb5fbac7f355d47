"""Steps between threads: delegating, reporting back, consulting the advisor, and workflow runs."""

from typing import Any

from ..resources.multiagent import ADVISOR_NAME
from ..validators import Json
from .simulation import Simulation, text_blocks
from .state import Assignment, Run, Script, Thread
from .steps import pause, step

MAX_AGENTS = 1000

_MAX_AT_ONCE = 64
_PHASES = {"Investigate": "Each agent looks at one part.", "Combine": "The plan merges what they found."}
_COMBINING_SECONDS = 0.4
_TOO_MANY = {"type": "thread_limit_error", "message": f"A run can create at most {MAX_AGENTS} threads."}


@step
def delegate(sim: Simulation, _primary: Thread, seat: int, part: Assignment) -> None:
    child = next((thread for thread in sim.state.threads.values() if thread.seat == seat), None)
    if child is None:
        child = Thread(sim.new_id("sthr"), part["agent"]["name"], "subagent", seat)
        sim.add_thread(child, part["agent"])
    sim.announce(
        "agent.thread_message_sent",
        to_session_thread_id=child.id,
        to_agent_name=child.name,
        content=text_blocks(part["task"]),
    )
    sim.state.awaited.append(child.id)
    _assign(sim, child, part)


def _assign(sim: Simulation, child: Thread, part: Assignment) -> None:
    child.script, child.findings = list(part["script"]), []
    sim.wake(child)
    sim.emit(
        child,
        "agent.thread_message_received",
        from_session_thread_id=sim.primary.id,
        content=text_blocks(part["task"]),
    )


@step
def report(sim: Simulation, child: Thread, text: str, cued: bool = False) -> None:
    """A report that a cue gave stands in place of the child's findings."""
    content = text_blocks(text if cued else "\n\n".join((text, *child.findings)))
    sim.primary.learn(*([f"{child.name} reported: {text}"] if cued else child.findings))
    sim.emit(child, "agent.thread_message_sent", to_session_thread_id=sim.primary.id, content=content)
    sim.idle(child, "end_turn")
    sim.announce("agent.thread_message_received", **_from(child), content=content)
    _heard_from(sim, child.id)


def _heard_from(sim: Simulation, sender_id: str) -> None:
    give_up_on(sim, sender_id)
    if not sim.state.awaited:
        sim.wake(sim.primary)


def give_up_on(sim: Simulation, sender_id: str) -> None:
    """Only news wakes the primary, so if no other is due it sits idle with its turn unfinished."""
    sim.state.awaited = [other for other in sim.state.awaited if other != sender_id]


@step
def consult(sim: Simulation, primary: Thread, model: str, script: Script) -> None:
    advisor = Thread(sim.new_id("sthr"), ADVISOR_NAME, "advisor", script=list(script))
    sim.wake(sim.add_thread(advisor, {"type": "advisor", "model": model}))
    primary.acting = False  # Still running, until `dismiss_advisor`.


@step
def advise(sim: Simulation, advisor: Thread, content: list[Json] | None) -> None:
    """None is a consultation that failed."""
    if content and sim.primary.busy:
        sim.emit(advisor, "agent.thread_message_sent", to_session_thread_id=sim.primary.id, content=content)
        sim.primary.script[:0] = [_hear_advice(_from(advisor) | {"content": content}), pause(0.1)]
    sim.idle(advisor, "end_turn" if content else "retries_exhausted")
    dismiss_advisor(sim, advisor)


def dismiss_advisor(sim: Simulation, advisor: Thread) -> None:
    sim.terminate(advisor)
    if sim.primary.busy:
        sim.schedule(sim.primary.id, 0.1)


@step
def _hear_advice(sim: Simulation, primary: Thread, fields: Json) -> None:
    sim.emit(primary, "agent.thread_message_received", **fields)


def _from(sender: Thread) -> Json:
    return {"from_session_thread_id": sender.id, "from_agent_name": sender.name}


@step
def start_run(sim: Simulation, _primary: Thread, parts: list[Assignment], agents: int) -> None:
    """A workflow run has one phase in which its agents work, and one in which the plan works alone."""
    phases = [{"id": sim.new_id("wrph"), "name": name, "description": text} for name, text in _PHASES.items()]
    run = sim.state.run = Run(sim.new_id("wrun"), parts, agents, [phase["id"] for phase in phases])
    sim.state.awaited.append(run.id)
    _announce(sim, run, "created", name="Survey the project", description="A scripted run.", phases=phases)
    _announce(sim, run, "status_running")
    _next_phase(sim, run)
    _carry_on(sim, run)


@step
def finish_work(sim: Simulation, worker: Thread) -> None:
    sim.primary.learn(*worker.findings)
    sim.idle(worker, "end_turn")
    dismiss_worker(sim, worker)


def dismiss_worker(sim: Simulation, worker: Thread) -> None:
    sim.terminate(worker)
    if run := sim.state.run:
        run.working -= 1
        _carry_on(sim, run)


def complete_run(sim: Simulation, run: Run) -> None:
    _end(sim, run, {"type": "completed"})
    _heard_from(sim, run.id)


def set_run_idle(sim: Simulation, idle: bool) -> None:
    run = sim.state.run
    if run and run.idle != idle:
        run.idle = idle
        _announce(sim, run, "status_idle" if idle else "status_running")


def stop_run(sim: Simulation, run: Run) -> None:
    for thread in list(sim.state.threads.values()):
        if thread.role == "worker":
            sim.terminate(thread)
    _end(sim, run, {"type": "stopped"})


def _carry_on(sim: Simulation, run: Run) -> None:
    while run.working < _MAX_AT_ONCE and run.started < min(run.agents, MAX_AGENTS):
        part = run.parts[run.started % len(run.parts)]
        run.started, run.working = run.started + 1, run.working + 1
        worker = Thread(sim.new_id("sthr"), part["agent"]["name"], "worker")
        _assign(sim, sim.add_thread(worker, part["agent"], run.id), part)
    if run.working:
        return
    if run.agents > MAX_AGENTS:
        _announce(sim, run, "error", error=_TOO_MANY)
        _end(sim, run, {"type": "error", "error": _TOO_MANY})
        _heard_from(sim, run.id)
    else:
        _next_phase(sim, run)
        sim.schedule(run.id, _COMBINING_SECONDS)


def _next_phase(sim: Simulation, run: Run) -> None:
    _close_phase(sim, run)
    phase = {"workflow_run_phase_id": run.phases_ahead.pop(0)}
    run.open_phase = phase | {"phase_started_id": _announce(sim, run, "phase_started", **phase)["id"]}


def _close_phase(sim: Simulation, run: Run) -> None:
    if run.open_phase:
        _announce(sim, run, "phase_ended", **run.open_phase)


def _end(sim: Simulation, run: Run, result: Json) -> None:
    _close_phase(sim, run)
    _announce(sim, run, "status_ended", result=result)
    sim.state.run = None
    sim.publish_session()


def _announce(sim: Simulation, run: Run, what: str, /, **fields: Any) -> Json:
    return sim.announce(f"workflow_run.{what}", workflow_run_id=run.id, **fields)
