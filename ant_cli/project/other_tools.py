"""Telling another tool's file from a resource with a mistake in it, when a search comes across one.

Names such as deployment.yaml and environment.yml are common, so a file's name alone proves little. Its
top-level keys decide. A resource that is passed over never ships, so doubt goes in its favour.
"""

import re
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from ant_cli.kinds import AGENT, KINDS, Kind
from ant_cli.project.documents import FENCE, is_annotation, is_markdown
from ant_cli.project.places import CASES_FOLDER, is_in_kind_folder
from ant_cli.values import JsonObject

# Keys that, all together, no resource has.
_SIGNATURES = (
    {"apiVersion", "kind"},  # Kubernetes
    {"channels", "dependencies"},  # conda
    {"on", "jobs"},  # GitHub Actions
    {"version", "interactions"},  # A recording of HTTP requests
    {"model", "messages"},  # A request to a model
    {"role", "content"},  # A model's reply
)
_CASE_KEYS = frozenset({"rubric", "rows", "runs", "pass"})
_SCHEMA_KEYS = frozenset({"properties", "anyOf", "oneOf", "allOf", "$ref"})
# Half of all tools have these, so they speak for neither side.
_COMMON_KEYS = frozenset({"name", "description", "metadata", "type", "id", "version"})
_TYPO_CUTOFF = 0.75
_KEY = re.compile(r"""^([ \t]*)(?:\{\s*)?["']?([\w$-]+)["']?[ \t]*:""", re.MULTILINE)
_TEMPLATE_LINE = re.compile(r"^\s*\{[{%]", re.MULTILINE)
_SAMPLE_BYTES = 2**16


def is_eval_case(path: Path, fields: JsonObject) -> bool:
    """A deployment has an `agent` too, but none of a case's own keys."""
    if not is_markdown(path) or not fields.keys().isdisjoint(("model", "type", "environment_id")):
        return False
    is_among_cases = path.parent.name == CASES_FOLDER
    return "checks" in fields or ("agent" in fields and (is_among_cases or not _CASE_KEYS.isdisjoint(fields)))


def has_foreign_signature(path: Path, fields: JsonObject) -> bool:
    """Whether the file is no resource for certain, whatever its folder or its `type`."""
    if is_markdown(path):
        return is_eval_case(path, fields)
    is_json_schema = "json-schema.org" in str(fields.get("$schema")) and not _SCHEMA_KEYS.isdisjoint(fields)
    # A copy of a response is a resource gone wrong in agents/, and a test's fixture elsewhere.
    is_response = {"id", "created_at"} <= fields.keys() and not is_in_kind_folder(path)
    return is_json_schema or is_response or any(keys <= fields.keys() for keys in _SIGNATURES)


def resembles(kind: Kind, fields: JsonObject) -> bool:
    """Whether the kind's own fields are at least as many as those that are not even a misspelling of one."""
    declared = fields.get("type")
    words = {*fields, *([declared] if isinstance(declared, str) else [])}
    vocabulary = _vocabulary(kind)
    telling = {word for word in words - _COMMON_KEYS if not is_annotation(word)}
    spellings = [*vocabulary, *_COMMON_KEYS, *KINDS]
    strangers = [
        word
        for word in telling - vocabulary
        if not get_close_matches(word.lower(), spellings, 1, _TYPO_CUTOFF)
    ]
    return len(telling & vocabulary) >= len(strangers)


def fits_its_name(kind: Kind, path: Path, fields: JsonObject) -> bool:
    """For a file that only its name, such as agent.md, makes a resource."""
    is_prompt = kind is AGENT and is_markdown(path) and "model" in fields
    return is_prompt or resembles(kind, fields)


def broken_file_resembles(kind: Kind, path: Path) -> bool:
    """The same for a file that cannot be read as fields, from the keys that it seems to have."""
    if is_in_kind_folder(path):
        return not _is_in_helm_chart(path)
    try:
        with path.open("rb") as file:
            # Dropping all but ASCII finds the keys in any encoding.
            text = file.read(_SAMPLE_BYTES).replace(b"\0", b"").decode("ascii", "ignore").replace("\r", "\n")
    except OSError:
        return True
    if is_markdown(path):
        if not FENCE.detect(text.lstrip()):
            return False
        text = text.split("---")[1]
    found = _KEY.findall(text)
    margin = min((len(indent) for indent, _ in found), default=0)
    fields = {key: None for indent, key in found if len(indent) == margin}
    if not fields:
        # As when a colon is forgotten.
        fields = dict.fromkeys(re.findall(r"\w+", text)[:1])
    is_foreign = not fields or _TEMPLATE_LINE.search(text) or has_foreign_signature(path, fields)
    return not is_foreign and fits_its_name(kind, path, fields)


def _is_in_helm_chart(path: Path) -> bool:
    return any(
        folder.name == "templates" and folder.with_name("Chart.yaml").is_file() for folder in path.parents
    )


@cache
def _vocabulary(kind: Kind) -> frozenset[str]:
    """The kind's fields, and theirs in turn, which people write one level too high by mistake."""
    words = {"callable_agents", *kind.settings.members}
    for setting in kind.settings.members.values():
        words.update(setting.members, setting.variants, *setting.variants.values())
    return frozenset(words)
