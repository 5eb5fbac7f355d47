from typing import Literal, Required

import pytest
from typing_extensions import TypedDict

from scripts.generate_schemas import FOLDER, REQUESTS, Unsupported, generate


def test_the_committed_schemas_are_those_of_the_installed_sdk():
    committed = {path.stem: path.read_text(encoding="utf-8") for path in FOLDER.iterdir()}

    generated = {kind: generate(request) for kind, request in REQUESTS.items()}

    assert committed == generated, "run `python scripts/generate_schemas.py`"


class Tagged(TypedDict):
    type: Required[Literal["a"]]


class Untagged(TypedDict):
    size: int


class Open(TypedDict, extra_items=int):
    size: int


@pytest.mark.parametrize(
    "hint",
    [
        float,
        Literal[1],
        dict[int, str],
        list[str] | list[int],
        Tagged | Untagged,
        Tagged | dict[str, str],
        Open,
    ],
)
def test_a_type_that_the_validator_could_not_check_stops_the_generator(hint):
    class Request(TypedDict):
        value: hint

    with pytest.raises(Unsupported):
        generate(Request)
