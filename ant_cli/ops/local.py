"""Running the emulator for the length of a command."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ant_cli.emulator import EmulatorError, Store, add_placeholder, create_app, serve
from ant_cli.problems import Problem, failure, notice
from ant_cli.project.loader import Project
from ant_cli.redaction import mask_value

MAX_PACE = 100


@contextmanager
def running_emulator(
    database: Path | None, port: int = 0, *, pace: float, named_frames: bool = True, rate_limits: bool = False
) -> Iterator[tuple[Store, str]]:
    try:
        with (
            Store(database) as store,
            serve(
                create_app(store, pace=pace, named_frames=named_frames, rate_limits=rate_limits), port
            ) as base_url,
        ):
            yield store, base_url
    except EmulatorError as error:
        raise failure(str(error)) from None


def local_pace(environ: Mapping[str, str]) -> float:
    with suppress(ValueError):
        if 0 <= (pace := float(environ.get("ANT_EMULATOR_PACE") or 1)) <= MAX_PACE:
            return pace
    raise failure(f"ANT_EMULATOR_PACE is not a number from 0 to {MAX_PACE}", "0 is instant, and 1 is normal")


def stand_in_for_pasted_ids(store: Store, project: Project) -> list[Problem]:
    pasted = {
        resource_id: location
        for resource in project.resources.values()
        for resource_id, location in resource.pasted_ids().items()
    }
    return [
        notice(
            f"the emulator cannot know {mask_value(resource_id)}, so a placeholder stands in for it",
            location=location,
        )
        for resource_id, location in pasted.items()
        if add_placeholder(store, resource_id)
    ]
