"""Running the emulator for the length of a command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ant_cli.emulator import EmulatorError, Store, add_placeholder, create_app, serve
from ant_cli.problems import Problem, failure, notice
from ant_cli.project.loader import Project


@contextmanager
def running_emulator(database: Path | None, port: int = 0) -> Iterator[tuple[Store, str]]:
    try:
        with Store(database) as store, serve(create_app(store), port) as base_url:
            yield store, base_url
    except EmulatorError as error:
        raise failure(str(error)) from None


def stand_in_for_pasted_ids(store: Store, project: Project) -> list[Problem]:
    pasted = {
        resource_id: location
        for resource in project.resources.values()
        for resource_id, location in resource.pasted_ids().items()
    }
    return [
        notice(
            f"the emulator cannot know {resource_id}, so a placeholder stands in for it", location=location
        )
        for resource_id, location in pasted.items()
        if add_placeholder(store, resource_id)
    ]
