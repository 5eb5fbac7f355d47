"""Steps between threads: delegating, reporting back, and consulting the advisor."""

from ..resources.multiagent import ADVISOR_NAME
from ..validators import Json
from .stage import Stage, text_blocks
from .state import Part, Script, Thread
from .steps import pause, step


@step
def delegate(stage: Stage, _primary: Thread, seat: int, part: Part) -> None:
    child = next((thread for thread in stage.state.threads.values() if thread.seat == seat), None)
    if child is None:
        child = Thread(stage.new_id("sthr"), part["agent"]["name"], "subagent", seat)
        stage.add_thread(child, part["agent"])
    stage.announce(
        "agent.thread_message_sent",
        to_session_thread_id=child.id,
        to_agent_name=child.name,
        content=text_blocks(part["task"]),
    )
    stage.state.awaited.append(child.id)
    assign(stage, child, part)


def assign(stage: Stage, child: Thread, part: Part) -> None:
    child.script, child.findings = list(part["script"]), []
    stage.wake(child)
    stage.emit(
        child,
        "agent.thread_message_received",
        from_session_thread_id=stage.primary.id,
        content=text_blocks(part["task"]),
    )


@step
def report(stage: Stage, child: Thread, text: str, cued: bool = False) -> None:
    """A report that a cue gave stands in place of the child's findings."""
    content = text_blocks(text if cued else "\n\n".join((text, *child.findings)))
    stage.primary.learn(*([f"{child.name} reported: {text}"] if cued else child.findings))
    stage.emit(child, "agent.thread_message_sent", to_session_thread_id=stage.primary.id, content=content)
    stage.idle(child, "end_turn")
    stage.announce("agent.thread_message_received", **_from(child), content=content)
    heard_from(stage, child.id)


def heard_from(stage: Stage, sender_id: str) -> None:
    give_up_on(stage, sender_id)
    if not stage.state.awaited:
        stage.wake(stage.primary)


def give_up_on(stage: Stage, sender_id: str) -> None:
    """Only news wakes the primary, so if no other is due it sits idle with its turn unfinished."""
    stage.state.awaited = [other for other in stage.state.awaited if other != sender_id]


@step
def consult(stage: Stage, primary: Thread, model: str, script: Script) -> None:
    advisor = Thread(stage.new_id("sthr"), ADVISOR_NAME, "advisor", script=list(script))
    stage.wake(stage.add_thread(advisor, {"type": "advisor", "model": model}))
    primary.acting = False  # Still running, until `dismiss_advisor`.


@step
def advise(stage: Stage, advisor: Thread, content: list[Json] | None) -> None:
    """None is a consultation that failed."""
    if content and stage.primary.busy:
        stage.emit(
            advisor, "agent.thread_message_sent", to_session_thread_id=stage.primary.id, content=content
        )
        stage.primary.script[:0] = [_hear_advice(_from(advisor) | {"content": content}), pause(0.1)]
    stage.idle(advisor, "end_turn" if content else "retries_exhausted")
    dismiss_advisor(stage, advisor)


def dismiss_advisor(stage: Stage, advisor: Thread) -> None:
    stage.terminate(advisor)
    if stage.primary.busy:
        stage.schedule(stage.primary.id, 0.1)


@step
def _hear_advice(stage: Stage, primary: Thread, fields: Json) -> None:
    stage.emit(primary, "agent.thread_message_received", **fields)


def _from(sender: Thread) -> Json:
    return {"from_session_thread_id": sender.id, "from_agent_name": sender.name}
