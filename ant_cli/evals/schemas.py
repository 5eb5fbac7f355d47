"""JSON Schema, for the `schema` test. The library is slow to import, so it waits until a case needs it."""

from collections.abc import Iterator

from ant_cli.values import Json, as_list, as_object


def fault_in_schema(schema: Json) -> str | None:
    from jsonschema import SchemaError, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    try:
        validators.Draft202012Validator.check_schema({"$schema": schema.get("$schema", "")})
        validators.validator_for(schema).check_schema(schema)
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
        for reference in _references(schema):
            resolver.lookup(reference)
    except SchemaError as error:
        return f"{error.json_path}: {error.message}"
    except Unresolvable as error:
        return f"the $ref {error.ref} is not within it"
    return None


def schema_fault(schema: Json, value: Json) -> str | None:
    """How the value fails to fit."""
    from jsonschema import exceptions, validators
    from referencing import Registry

    # With a registry of its own, the validator fetches nothing.
    validator = validators.validator_for(schema)(schema, registry=Registry())
    error = exceptions.best_match(validator.iter_errors(value))
    return None if error is None else f"{error.json_path}: {error.message}"


def _references(schema: Json) -> Iterator[str]:
    if isinstance(reference := as_object(schema).get("$ref"), str):
        yield reference
    for member in as_list(schema) or as_object(schema).values():
        yield from _references(member)
