"""What a file's folder and name say about it."""

import re
from dataclasses import dataclass
from pathlib import Path

from ant_cli.kinds import KINDS, SKILL, Kind

SKILL_FILE = "SKILL.md"
CASES_FOLDER = "evals"
# Marks an eval's results folder, where what agents wrote may have any name.
RESULTS_MARKER = "ant-eval.json"
FILE_KINDS = {name: kind for name, kind in KINDS.items() if kind is not SKILL}

_BY_FOLDER = {kind.folder: kind for kind in FILE_KINDS.values()}
_KIND_STEM = re.compile(
    rf"({'|'.join(kind.name for kind in KINDS.values() if kind.named_by_stem)})(?:[-_.](.+))?",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Inferred:
    kind: Kind
    default_name: str


def is_in_kind_folder(path: Path) -> bool:
    return path.parent.name.lower() in _BY_FOLDER


def infer_from_path(path: Path) -> Inferred | None:
    if kind := _BY_FOLDER.get(path.parent.name.lower()):
        return Inferred(kind, path.stem)
    if match := _KIND_STEM.fullmatch(path.stem):
        return Inferred(KINDS[match[1].lower()], match[2] or path.parent.name)
    return None
