"""Making a case of a long session."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import ANT, bench
from benchmarks.rows import Row

_CALLS = 25_000
_MOST_SECONDS = 5


def capture() -> Iterator[Row]:
    with bench() as project:
        project.write_teams(1, members=2)
        project.write("environment.md", "config: {type: cloud}", "")
        project.apply()
        session = project.output(*ANT, "sessions", "create", "lead-0", "[emulate: threads=24 steps=1335]")
        with project.save("team.jsonl", *ANT, "sessions", "export", session).open("rb") as lines:
            events = sum(line.startswith(b'{"thread_id"') for line in lines)
        _write_export_of_calls(project.root / "calls.jsonl")
        sources = {
            f"a session of {events:,} events": session,
            "its export": "team.jsonl",
            f"an export of {4 * _CALLS:,} events with {_CALLS:,} different results": "calls.jsonl",
        }
        tries = [[project.cost(*ANT, "sessions", "to-case", it) for _ in range(3)] for it in sources.values()]
    for work, costs in zip(sources, tries, strict=True):
        _, cost, _ = sorted(costs, key=lambda it: it.seconds)
        figures = f"{cost.seconds:.3f} s", "", f"{cost.megabytes:.0f} MB"
        yield f"Make a case of {work}", *figures, f"under {_MOST_SECONDS} s", cost.seconds < _MOST_SECONDS


def _write_export_of_calls(path: Path) -> None:
    """The emulator gives a tool the same input throughout a turn, which would make a case of one entry."""

    def events() -> Iterator[dict[str, object]]:
        yield {"type": "user.message", "content": "Check every order."}
        for order in range(_CALLS):
            result = [{"type": "text", "text": json.dumps({"order_id": order, "status": "shipped"})}]
            yield {"type": "span.model_request_start"}
            yield {
                "type": "agent.custom_tool_use",
                "id": f"call_{order}",
                "name": "lookup",
                "input": {"id": order},
            }
            yield {"type": "span.model_request_end"}
            yield {
                "type": "user.custom_tool_result",
                "custom_tool_use_id": f"call_{order}",
                "content": result,
            }

    with path.open("w") as file:
        print(json.dumps({"format": "ant-session-export", "format_version": 1}), file=file)
        print(json.dumps({"session": {"id": "sesn_1", "agent": {"name": "lead-0"}}}), file=file)
        for number, event in enumerate(events()):
            stamped = {"id": f"sevt_{number}", "processed_at": "2026-03-04T09:30:00Z", **event}
            print(json.dumps({"thread_id": "sesn_1", "event": stamped}), file=file)
        print(json.dumps({"end": {}}), file=file)
