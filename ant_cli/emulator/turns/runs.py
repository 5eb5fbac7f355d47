"""A workflow run: one phase in which its agents work, and one in which the plan works alone."""

from typing import Any

from ..validators import Json
from .stage import Stage
from .state import Part, Run, Thread
from .steps import step
from .team_steps import assign, heard_from

MAX_AGENTS = 1000

_MAX_AT_ONCE = 64
_PHASES = {"Investigate": "Each agent looks at one part.", "Combine": "The plan merges what they found."}
_COMBINING_SECONDS = 0.4
_TOO_MANY = {"type": "thread_limit_error", "message": f"A run can create at most {MAX_AGENTS} threads."}


@step
def start_run(stage: Stage, _primary: Thread, parts: list[Part], agents: int) -> None:
    phases = [
        {"id": stage.new_id("wrph"), "name": name, "description": text} for name, text in _PHASES.items()
    ]
    run = stage.state.run = Run(stage.new_id("wrun"), parts, agents, [phase["id"] for phase in phases])
    stage.state.awaited.append(run.id)
    _announce(stage, run, "created", name="Survey the project", description="A scripted run.", phases=phases)
    _announce(stage, run, "status_running")
    _next_phase(stage, run)
    _carry_on(stage, run)


@step
def finish_work(stage: Stage, worker: Thread) -> None:
    stage.primary.learn(*worker.findings)
    stage.idle(worker, "end_turn")
    dismiss_worker(stage, worker)


def dismiss_worker(stage: Stage, worker: Thread) -> None:
    stage.terminate(worker)
    if run := stage.state.run:
        run.working -= 1
        _carry_on(stage, run)


def complete_run(stage: Stage, run: Run) -> None:
    _end(stage, run, {"type": "completed"})
    heard_from(stage, run.id)


def set_run_idle(stage: Stage, idle: bool) -> None:
    run = stage.state.run
    if run and run.idle != idle:
        run.idle = idle
        _announce(stage, run, "status_idle" if idle else "status_running")


def stop_run(stage: Stage, run: Run) -> None:
    for thread in list(stage.state.threads.values()):
        if thread.role == "worker":
            stage.terminate(thread)
    _end(stage, run, {"type": "stopped"})


def _carry_on(stage: Stage, run: Run) -> None:
    while run.working < _MAX_AT_ONCE and run.started < min(run.agents, MAX_AGENTS):
        part = run.parts[run.started % len(run.parts)]
        run.started, run.working = run.started + 1, run.working + 1
        worker = Thread(stage.new_id("sthr"), part["agent"]["name"], "worker")
        assign(stage, stage.add_thread(worker, part["agent"], run.id), part)
    if run.working:
        return
    if run.agents > MAX_AGENTS:
        _announce(stage, run, "error", error=_TOO_MANY)
        _end(stage, run, {"type": "error", "error": _TOO_MANY})
        heard_from(stage, run.id)
    else:
        _next_phase(stage, run)
        stage.schedule(run.id, _COMBINING_SECONDS)


def _next_phase(stage: Stage, run: Run) -> None:
    _close_phase(stage, run)
    phase = {"workflow_run_phase_id": run.phases_ahead.pop(0)}
    run.open_phase = phase | {"phase_started_id": _announce(stage, run, "phase_started", **phase)["id"]}


def _close_phase(stage: Stage, run: Run) -> None:
    if run.open_phase:
        _announce(stage, run, "phase_ended", **run.open_phase)


def _end(stage: Stage, run: Run, result: Json) -> None:
    _close_phase(stage, run)
    _announce(stage, run, "status_ended", result=result)
    stage.state.run = None
    stage.publish_session()


def _announce(stage: Stage, run: Run, what: str, /, **fields: Any) -> Json:
    return stage.announce(f"workflow_run.{what}", workflow_run_id=run.id, **fields)
