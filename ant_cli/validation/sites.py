"""A template's references in the form that is sent, so that the fields beside a `path` are checked too."""

from ant_cli.kinds.shape import Site
from ant_cli.project.resources import Reference, Resource
from ant_cli.validation.findings import UNKNOWN
from ant_cli.values import Json, JsonObject


def with_sites_spelled_out(resource: Resource) -> JsonObject:
    """Each `Reference` moves to where its id will be, and what the loader has refused becomes `UNKNOWN`."""
    body = dict(resource.template)
    for site in resource.kind.sites:
        body = _at_site(body, site, site.path)
    for name in resource.kind.includes:
        if isinstance(entries := body.get(name), list):
            # A path that is still here names a file that could not be included.
            body[name] = [UNKNOWN if isinstance(entry, str) else entry for entry in entries]
    return body


def _at_site(value: Json, site: Site, steps: tuple[str, ...]) -> Json:
    if not steps and site.many:
        return [_entry(entry, site) for entry in value] if isinstance(value, list) else UNKNOWN
    if not steps:
        return _entry(value, site)
    if isinstance(value, dict) and steps[0] in value:
        return {**value, steps[0]: _at_site(value[steps[0]], site, steps[1:])}
    return value


def _entry(entry: Json, site: Site) -> Json:
    form = site.form
    if isinstance(entry, Reference):
        return {"type": form.type, form.id_key: entry, **entry.extra} if form.id_key else entry
    is_bare_id = isinstance(entry, str) and form.id_key is None
    return entry if is_bare_id or isinstance(entry, dict) else UNKNOWN
