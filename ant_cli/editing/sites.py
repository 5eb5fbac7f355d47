"""Spelling the entries at a reference site as paths."""

import os
from pathlib import Path
from typing import TypeGuard

from ant_cli.kinds import kind_of_id
from ant_cli.kinds.types import Site
from ant_cli.project.layout import Layout, is_url
from ant_cli.values import EnvValue, Json, as_object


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


def is_path(written: Json) -> TypeGuard[str]:
    if not isinstance(written, str) or isinstance(written, EnvValue):
        return False
    text = written.strip()
    return text not in ("", "self") and not is_url(text) and kind_of_id(text) is None
