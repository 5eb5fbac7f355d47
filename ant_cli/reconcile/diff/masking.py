"""Which fields have come from `!env`, and keeping their values, past and present, out of what is shown.

Only a variable's present value is known. Any other is recognised by its field, which the lockfile records.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ant_cli.kinds.remote import without_draft_suffix
from ant_cli.project.lockfile import Entry
from ant_cli.project.resources import Pin, Resource
from ant_cli.reconcile.diff.compare import Edit, Element
from ant_cli.reconcile.diff.defaults import full_settings
from ant_cli.redaction import MASK, Secrets, conceal, mask_value
from ant_cli.values import EnvValue, Json, JsonObject, as_object, map_text, value_at

# A field whose default is made from another: a repository's mount path ends in its name.
_DERIVED = {"resources.url": "resources.mount_path"}


def env_fields(resource: Resource, entry: Entry | None = None) -> tuple[str, ...]:
    """Those that come from `!env` in the file, or ever did by its entry, as in `mcp_servers.url`."""
    fields = set(entry.env_fields if entry else ())
    if resource.variables:
        texts = _texts(conceal(_settings(resource), resource.variables))
        names = {f"!env {variable.name}" for variable in resource.variables}
        fields.update(field for field, text in texts if text in names)
    return tuple(sorted(fields))


@dataclass(frozen=True)
class Concealer:
    """Shows versions of one resource without the values that came, or may have come, from variables."""

    # With defaults filled in.
    versions: Sequence[JsonObject] = ()
    variables: Sequence[EnvValue] = ()
    fields: Collection[str] = ()
    written: Collection[str] = ()

    @classmethod
    def of(cls, resource: Resource, entry: Entry | None, *versions: JsonObject) -> "Concealer":
        fields = _with_derived(env_fields(resource, entry))
        return cls(versions, resource.variables, fields, _written(resource, fields) if fields else ())

    def edits(self, edits: Sequence[Edit]) -> Sequence[Edit]:
        if not self.fields:
            return edits
        return [
            Edit(tuple(map(self._step, it.steps)), self.value(it.before), self.value(it.after), it.unset)
            for it in edits
        ]

    def value(self, value: Json) -> Json:
        """A whole version, or any part of one."""
        return map_text(conceal(value, self.variables), lambda text: MASK if text in self.hidden else text)

    @cached_property
    def hidden(self) -> set[str]:
        texts = _texts(conceal(list(self.versions), self.variables)) if self.fields else ()
        return {
            text
            for field, text in texts
            if field in self.fields and text not in self.written and not text.startswith("!env ")
        }

    def _step(self, step: str | Element) -> str | Element:
        return replace(step, name=self.value(step.name)) if isinstance(step, Element) else step


def shown_settings(resource: Resource, pins: Mapping[str, Pin]) -> JsonObject:
    """A file's settings, with defaults. They are masked first, so that no default is made from a secret."""
    settings = full_settings(resource.kind, mask_value(resource.body(pins)), resource.key)
    return as_object(Secrets(resource.variables).mask(settings))


def project_secrets(
    resources: Mapping[str, Resource], entries: Iterable[tuple[str, Entry]], variables: Iterable[EnvValue]
) -> Secrets:
    """`entries` are those of all the project's lockfiles, and `variables` any that its files do not have."""
    by_key = {key: set(env_fields(resource)) for key, resource in resources.items()}
    by_id: dict[str, set[str]] = defaultdict(set)
    for key, entry in entries:
        by_id[entry.id] |= _with_derived({*entry.env_fields, *by_key.get(key, ())})
    anywhere = _with_derived(set[str]().union(*by_key.values(), *by_id.values()))

    def fields_of(stored: JsonObject) -> Collection[str] | None:
        if (name := str(stored.get("name"))) != without_draft_suffix(name):
            # Nothing in a session says which file a draft's copy was made from.
            return anywhere
        if value_at(stored, "auth", "mcp_server_url") and "mcp_servers.url" in anywhere:
            return {"auth.mcp_server_url"}
        return by_id.get(str(stored.get("id")), by_id.get(str(stored.get("deployment_id"))))

    of_files = (variable for resource in resources.values() for variable in resource.variables)
    written = {text for it in resources.values() for text in _written(it, anywhere)} if anywhere else set()
    # A key of metadata is the user's own word, so one such as `customer_id` does not make its value an id.
    labels = (it for file in resources.values() for it in as_object(file.template.get("metadata")).values())
    secret_labels = [str(label) for label in labels if isinstance(label, EnvValue) and label.is_set]
    return Secrets([*of_files, *variables], secret_labels, fields_of if anywhere else None, written)


def _settings(resource: Resource) -> JsonObject:
    return full_settings(resource.kind, resource.body({key: Pin(key) for key in resource.dependencies}), "")


def _with_derived(fields: Collection[str]) -> set[str]:
    return {*fields, *(_DERIVED[field] for field in fields if field in _DERIVED)}


def _written(resource: Resource, fields: Collection[str]) -> set[str]:
    """The texts in the file, as the server spells them."""
    stated = {text for _, text in _texts(resource.template) if not isinstance(text, EnvValue)}
    spelled = _texts(conceal(_settings(resource), resource.variables))
    return stated | {text for field, text in spelled if field not in fields or field not in _DERIVED.values()}


def _texts(value: Json, field: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _texts(member, f"{field}.{key}" if field else key)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, field)
    elif isinstance(value, str) and value:
        yield field, value
