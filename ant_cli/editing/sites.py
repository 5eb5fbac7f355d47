"""Reading and replacing the values at a kind's reference sites, and spelling them as paths."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeGuard

from ant_cli.kinds import Kind, kind_of_id
from ant_cli.kinds.types import Site
from ant_cli.project.layout import Layout, is_url
from ant_cli.values import EnvValue, Json, JsonObject, as_list, as_object, value_at


def with_value(holder: JsonObject, path: tuple[str, ...], value: Json) -> JsonObject:
    """A copy, since YAML aliases share values."""
    key, rest = path[0], path[1:]
    return {**holder, key: with_value(holder[key], rest, value) if rest else value}


def entries_at(site: Site, body: Json) -> list[Json]:
    value = value_at(body, *site.path)
    return as_list(value) if site.many or value is None else [value]


def with_entries(site: Site, body: JsonObject, entries: list[Json]) -> JsonObject:
    return with_value(body, site.path, entries if site.many else entries[0]) if entries else body


def map_entries(kind: Kind, body: JsonObject, change: Callable[[Site, Json], Json]) -> JsonObject:
    for site in kind.sites:
        body = with_entries(site, body, [change(site, entry) for entry in entries_at(site, body)])
    return body


def target_id(site: Site, entry: Json) -> str | None:
    """The id in an entry as the API has it. An advisor, `self` or one of Anthropic's skills has none."""
    if site.form.id_key is not None:
        entry = entry.get(site.form.id_key) if as_object(entry).get("type") == site.form.type else None
    return entry if isinstance(entry, str) else None


def targets(kind: Kind, body: JsonObject) -> Iterator[tuple[Site, str, Json]]:
    """Each reference's site, id and version."""
    for site in kind.sites:
        for entry in entries_at(site, body):
            if found := target_id(site, entry):
                yield site, found, as_object(entry).get("version")


def relative_path(target: Path, file: Path) -> str:
    relative = Path(os.path.relpath(target, file.parent)).as_posix()
    return relative if relative.startswith("../") else f"./{relative}"


def path_to(key: str, file: Path, layout: Layout) -> str:
    return key if is_url(key) else relative_path(layout.path_for(key), file)


def by_path(site: Site, entry: Json, path: str, *, floating: bool) -> Json:
    """How a file writes an entry whose target is at `path`."""
    generated = ("type", site.form.id_key, "version")
    extra = {key: value for key, value in as_object(entry).items() if key not in generated}
    extra = {"version": "latest", **extra} if floating else extra
    return {"path": path, **extra} if extra else path


def is_floating(site: Site, entry: Json) -> bool:
    return site.form.versioned and as_object(entry).get("version") in (None, "latest")


def is_path(written: Json) -> TypeGuard[str]:
    if not isinstance(written, str) or isinstance(written, EnvValue):
        return False
    text = written.strip()
    return text not in ("", "self") and not is_url(text) and kind_of_id(text) is None
