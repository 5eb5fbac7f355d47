"""Writes ant_cli/validation/schemas/ from the request types of the installed `anthropic` SDK.

`ant_cli/validation/schema.py` reads only the part of JSON Schema that is written here, so a type that does
not fit it stops the script rather than go unchecked.
"""

import ast
import inspect
import json
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Required, Union, get_args, get_origin

from anthropic.types import beta
from typing_extensions import NoExtraItems, get_type_hints, is_typeddict

Schema = dict[str, Any]

FOLDER = Path(__file__).parents[1] / "ant_cli" / "validation" / "schemas"
REQUESTS = {
    "agent": beta.AgentCreateParams,
    "deployment": beta.DeploymentCreateParams,
    "environment": beta.EnvironmentCreateParams,
    "memory_store": beta.MemoryStoreCreateParams,
    "vault": beta.VaultCreateParams,
}

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
# The SDK takes these beside the body's fields, and sends them as headers.
_HEADERS = ("betas", "workspace_id")
_SCALARS = {str: "string", int: "integer", bool: "boolean", NoneType: "null"}


class Unsupported(Exception):
    """A type that the validator could not check."""


def generate(request: Any) -> str:
    """The schema as text, with a line for each definition so that an SDK upgrade gives a readable diff."""
    converter = _Converter()
    root = {"$schema": _DIALECT, **converter.record(request, without=_HEADERS)}
    lines = (f"\n{_compact(name)}:{_compact(schema)}" for name, schema in sorted(converter.defined.items()))
    return f'{_compact(root).removesuffix("}")},\n"$defs":{{{",".join(lines)}}}}}\n'


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


class _Converter:
    def __init__(self) -> None:
        self.defined: dict[str, Schema] = {}

    def record(self, typed_dict: Any, without: Iterable[str] = ()) -> Schema:
        if getattr(typed_dict, "__extra_items__", NoExtraItems) is not NoExtraItems:
            raise Unsupported(f"{typed_dict.__name__} takes fields that it does not name")
        properties, required, descriptions = {}, [], _descriptions(typed_dict)
        for name, hint in get_type_hints(typed_dict, include_extras=True).items():
            if name in without:
                continue
            qualifier: object = get_origin(hint)
            if qualifier is Required:
                required.append(name)
                [hint] = get_args(hint)
            properties[name] = self._schema(hint)
            if name in descriptions:
                properties[name]["description"] = descriptions[name]
        return {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }

    def _schema(self, hint: Any) -> Schema:
        options = list(dict.fromkeys(_options(hint)))
        # Any mapping will do, so the named ones add nothing.
        if any(get_origin(option) is dict and get_args(option)[1] is object for option in options):
            options = [option for option in options if not is_typeddict(option)]
        words = [word for option in options if get_origin(option) is Literal for word in get_args(option)]
        schemas = [self._single(option) for option in options if get_origin(option) is not Literal]
        if not all(isinstance(word, str) for word in words):
            raise Unsupported(f"{hint} has a literal that is not a string")
        if words and str in options:
            schemas[schemas.index({"type": "string"})]["examples"] = words
        elif words:
            schemas.insert(0, {"type": "string", "enum": words})
        if len(schemas) == 1:
            return schemas[0]
        if not self._can_tell_apart(schemas):
            raise Unsupported(f"neither a JSON type, `type` nor `name` picks one of {hint}")
        return {"anyOf": schemas}

    def _single(self, hint: Any) -> Schema:
        origin, arguments = get_origin(hint), get_args(hint)
        if hint in _SCALARS:
            return {"type": _SCALARS[hint]}
        if origin in (list, Iterable, Sequence):
            return {"type": "array", "items": self._schema(arguments[0])}
        if origin is dict and arguments == (str, object):
            return {"type": "object"}
        if origin is dict and arguments[0] is str:
            return {"type": "object", "additionalProperties": self._schema(arguments[1])}
        if is_typeddict(hint):
            name = hint.__name__.removeprefix("Beta").removeprefix("ManagedAgents")
            record = self.record(hint)
            if self.defined.setdefault(name, record) != record:
                raise Unsupported(f"two different types are called {name}")
            return {"$ref": f"#/$defs/{name}"}
        raise Unsupported(f"{hint} has no JSON Schema here")

    def _can_tell_apart(self, schemas: list[Schema]) -> bool:
        records = [self.defined[schema["$ref"].rpartition("/")[2]] for schema in schemas if "$ref" in schema]
        types = [schema["type"] for schema in schemas if "type" in schema] + ["object"] * bool(records)
        if len(set(types)) < len(types):
            return False
        tags = {_tag(record) for record in records}
        return len(records) < 2 or any(
            len({tag for tag in tags if tag and tag[0] == field}) == len(records)
            for field in ("type", "name")
        )


def _descriptions(typed_dict: Any) -> dict[str, str]:
    """For editors. The SDK has them as a string below each field, which only its source keeps."""
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(typed_dict))).body
    assert isinstance(definition, ast.ClassDef)
    descriptions = {}
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                descriptions[name] = " ".join(text.split())
    return descriptions


def _options(hint: Any) -> Iterator[Any]:
    if get_origin(hint) in (Union, UnionType):
        for argument in get_args(hint):
            yield from _options(argument)
    else:
        yield hint


def _tag(record: Schema) -> tuple[str, str] | None:
    """The required field that has one possible value, and that value."""
    for field in ("type", "name"):
        if field in record["required"] and len(words := record["properties"][field].get("enum", ())) == 1:
            return field, words[0]
    return None


def main() -> None:
    for kind, request in REQUESTS.items():
        (FOLDER / f"{kind}.json").write_text(generate(request), encoding="utf-8")


if __name__ == "__main__":
    main()
