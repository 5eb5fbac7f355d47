"""JSON Schemas for editors: a kind's request schema, widened to what the loader takes in a file."""

from ant_cli.kinds import AGENT, KINDS, SKILL, VAULT, Kind
from ant_cli.kinds.agent import ROSTERS
from ant_cli.kinds.types import Site
from ant_cli.project.documents import VAULT_ANNOTATIONS
from ant_cli.validation.schema import request_schema
from ant_cli.validation.skills import FRONTMATTER_SCHEMA
from ant_cli.values import Json, JsonObject

# A file is a resource of a kind, or is included in one of these lists.
SCHEMA_NAMES = (*KINDS, *AGENT.includes)

# The newest draft that every editor reads.
_DIALECT = "http://json-schema.org/draft-07/schema#"
_ANNOTATIONS: JsonObject = {"patternProperties": {r"^\$": {}}}
_INCLUDE = {
    "type": "string",
    "pattern": r"[*?\[]|\.([yY][aA]?[mM][lL]|[jJ][sS][oO][nN])\s*$",
    "description": "A path or glob of YAML or JSON files, whose entries take its place.",
}
_SHARED_TEXT = {
    "type": "array",
    "items": {"type": "string"},
    "description": "The paths of Markdown or text files, which come before the agent's own text.",
}


def editor_schema(name: str) -> JsonObject:
    """The schema for one of `SCHEMA_NAMES`. For Markdown, it describes the frontmatter."""
    if name in AGENT.includes:
        title, schema = f"A file to include in an agent's {name}", _included_file(name)
    else:
        kind = KINDS[name]
        title = f"The file of {kind.with_article}"
        schema = FRONTMATTER_SCHEMA if kind is SKILL else _resource_file(kind)
    return {"$schema": _DIALECT, "title": title, **schema}


def _resource_file(kind: Kind) -> JsonObject:
    schema = _expanded_request(kind)
    fields = schema["properties"]
    for site in kind.sites:
        for field in _fields_at(schema, site.path):
            _widen_site(field, site)
    for name in kind.includes:
        fields[name]["items"] = {"anyOf": [_INCLUDE, *_options(fields[name]["items"])]}
    if kind is AGENT:
        system = fields["system"]
        fields["system"] = {"description": system.pop("description", ""), "anyOf": [system, _SHARED_TEXT]}
        [roster] = _fields_at(schema, ROSTERS[0])
        fields["callable_agents"] = roster | {
            "description": "From the preview API. `ant migrate` rewrites it."
        }

    fields["type"] = {"const": kind.name, "description": "The kind, if the folder and file name do not say."}
    supplied = {"name": "Defaults to the file's name."}
    if kind.prose:
        supplied[kind.prose.field] = "In Markdown, the text below the frontmatter takes its place."
    for name in supplied.keys() & fields.keys():
        fields[name]["description"] = f"{fields[name].get('description', '').rstrip('.')}. {supplied[name]}"
    schema["required"] = [name for name in schema["required"] if name not in supplied]
    if kind is VAULT:
        fields.update({name: {} for name in VAULT_ANNOTATIONS})
        return schema
    return schema | _ANNOTATIONS


def _included_file(name: str) -> JsonObject:
    options = _options(_expanded_request(AGENT)["properties"][name]["items"])
    only_annotations = {"type": "object", "additionalProperties": False}
    entry = {"anyOf": [option | _ANNOTATIONS for option in (*options, only_annotations)]}
    reference = {"$ref": "#/definitions/entry"}
    return {"anyOf": [reference, {"type": "array", "items": reference}], "definitions": {"entry": entry}}


def _expanded_request(kind: Kind) -> JsonObject:
    """With each definition written where it is used, so that one use can be widened alone."""
    schema = request_schema(kind)
    definitions = schema.pop("$defs")
    del schema["$schema"]

    def expanded(value: Json) -> Json:
        if isinstance(value, list):
            return [expanded(item) for item in value]
        if not isinstance(value, dict):
            return value
        referred = definitions[value["$ref"].rpartition("/")[2]] if "$ref" in value else {}
        return {key: expanded(member) for key, member in (referred | value).items() if key != "$ref"}

    return dict(expanded(schema))


def _options(schema: JsonObject) -> list[JsonObject]:
    return list(schema.get("anyOf", [schema]))


def _fields_at(schema: JsonObject, path: tuple[str, ...]) -> list[JsonObject]:
    found = [schema]
    for step in path:
        records = (option.get("properties", {}) for holder in found for option in _options(holder))
        found = [fields[step] for fields in records if step in fields]
    return found


def _widen_site(field: JsonObject, site: Site) -> None:
    if site.many:
        [holder] = (option for option in _options(field) if "items" in option)
        holder["items"] = _reference(holder["items"], site)
    else:
        widened = _reference(field, site)
        field.clear()
        field.update(widened)


def _reference(sent: JsonObject, site: Site) -> JsonObject:
    """A path or id, a mapping with `path`, or any mapping that the API itself takes."""
    target = KINDS[site.target]
    spellings = "A path, glob, GitHub URL or id" if target is SKILL else "A path, glob or id"
    text = {"type": "string", "minLength": 1}
    mappings = [option for option in _options(sent) if option["type"] == "object"]
    beside_path = {
        name: member
        for mapping in mappings
        if mapping["properties"]["type"]["enum"] == [site.form.type]
        for name, member in mapping["properties"].items()
        if name not in ("type", site.form.id_key)
    }
    latest = {"const": "latest", "description": "Sends no version, in place of the file's current one."}
    by_path = {
        "type": "object",
        "properties": {"path": text, **beside_path, "version": latest},
        "required": ["path"],
        "additionalProperties": False,
    }
    description = f"{spellings} of {target.with_article}. A path is relative to this file."
    return {"description": description, "anyOf": [text, by_path, *mappings]}
