"""Whether a file is a resource, of which kind, and what it is called when it does not say.

Names such as deployment.yaml and environment.yml are common among other tools, so a file's name alone proves
little. Its top-level keys decide. A resource that is passed over never ships, so doubt goes in its favour.
"""

import re
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from ant_cli.kinds import AGENT, KINDS, SKILL, VAULT, Kind
from ant_cli.problems import Failure, Location, closest, failure
from ant_cli.project.documents import VAULT_ANNOTATIONS, Document, has_frontmatter, is_annotation, is_markdown
from ant_cli.project.layout import CASES_FOLDER, FILE_KINDS, Inferred, infer_from_path, is_in_kind_folder
from ant_cli.project.yaml.located import LocatedMapping
from ant_cli.values import JsonObject, describe_type

# Keys that, all together, no resource has.
_SIGNATURES = (
    {"apiVersion", "kind"},  # Kubernetes
    {"channels", "dependencies"},  # conda
    {"on", "jobs"},  # GitHub Actions
    {"version", "interactions"},  # A recording of HTTP requests
    {"model", "messages"},  # A request to a model
    {"role", "content"},  # A model's reply
)
_CASE_KEYS = frozenset({"rubric", "rows", "runs", "pass", "turns"})
_SCHEMA_KEYS = frozenset({"properties", "anyOf", "oneOf", "allOf", "$ref"})
# Half of all tools have these, so they speak for neither side.
_COMMON_KEYS = frozenset({"name", "description", "metadata", "type", "id", "version"})
_TYPO_CUTOFF = 0.75
_KEY = re.compile(r"""^([ \t]*)(?:\{\s*)?["']?([\w$-]+)["']?[ \t]*:""", re.MULTILINE)
_TEMPLATE_LINE = re.compile(r"^\s*\{[{%]", re.MULTILINE)
_SAMPLE_BYTES = 2**16


def infer(document: Document) -> Inferred:
    """The kind of a file that was asked for by name."""
    path, data = document.path, document.data
    if not isinstance(data, LocatedMapping):
        message = f"expected `key: value` fields, but found {describe_type(data)}"
        raise failure(message, "write one field on each line, such as `name: reviewer`", Location(path, 1))
    if declared := _declared_type(data):
        if declared not in FILE_KINDS:
            raise _unknown_type(document, declared)
        return Inferred(FILE_KINDS[declared], path.stem)
    if inferred := infer_from_path(path):
        return inferred
    if is_markdown(path):
        return Inferred(AGENT, path.stem)
    raise failure(
        "cannot tell which kind of resource this is",
        f"add `type:` with one of {', '.join(FILE_KINDS)}, or move it to a folder such as agents/",
        Location(path, 1),
    )


def claims_to_be_resource(document: Document) -> bool:
    """Whether a file that was only come across, in a folder or by a reference's glob, should be loaded."""
    path, data = document.path, document.data
    inferred = infer_from_path(path)
    if not isinstance(data, dict):
        # A list may be tools to include. Anything else in a kind's folder is a resource gone wrong.
        is_include = isinstance(data, list) and not is_markdown(path)
        if inferred is None or inferred.kind is VAULT or is_include:
            return False
        return broken_file_resembles(inferred.kind, path)
    if document.prose_only or _has_foreign_signature(path, data):
        return False
    if _declared_type(data) in KINDS:
        return True
    if inferred is None or (all(map(is_annotation, data)) and not is_markdown(path)):
        return False
    if inferred.kind is VAULT:
        # Folders called vaults/ often hold other tools' secrets.
        return "display_name" in data and set(data) <= {*VAULT.settings.members, *VAULT_ANNOTATIONS}
    return is_in_kind_folder(path) or _fits_its_name(inferred.kind, path, data)


def is_documentation(document: Document) -> bool:
    """Markdown with no frontmatter cannot be an agent, which needs a model; nor is a README anything else."""
    return document.prose_only and (infer(document).kind is AGENT or document.path.stem.lower() == "readme")


def _declared_type(data: dict[str, object]) -> str:
    declared = data.get("type")
    return "" if declared is None else str(declared).strip()


def _unknown_type(document: Document, declared: str) -> Failure:
    location = document.data.at["type"]
    if declared == SKILL.name:
        remedy = "move it to a folder of its own as SKILL.md, and name the folder"
        return failure("a skill is a folder that holds a SKILL.md, not a single file", remedy, location)
    near = closest(declared.lower(), FILE_KINDS)
    remedy = f"did you mean `{near}`?" if near else f"use one of {', '.join(FILE_KINDS)}, or remove the line"
    return failure("`type` is not a kind of resource", remedy, location)


def is_eval_case(path: Path, fields: JsonObject) -> bool:
    """A deployment has an `agent` too, but none of a case's own keys."""
    if not is_markdown(path) or not fields.keys().isdisjoint(("model", "type", "environment_id")):
        return False
    is_among_cases = path.parent.name == CASES_FOLDER
    return "checks" in fields or ("agent" in fields and (is_among_cases or not _CASE_KEYS.isdisjoint(fields)))


def _has_foreign_signature(path: Path, fields: JsonObject) -> bool:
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
    unknown = [
        word
        for word in telling - vocabulary
        if not get_close_matches(word.lower(), spellings, 1, _TYPO_CUTOFF)
    ]
    return len(telling & vocabulary) >= len(unknown)


def _fits_its_name(kind: Kind, path: Path, fields: JsonObject) -> bool:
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
        if not has_frontmatter(text.lstrip()):
            return False
        text = text.split("---")[1]
    found = _KEY.findall(text)
    margin = min((len(indent) for indent, _ in found), default=0)
    fields = {key: None for indent, key in found if len(indent) == margin}
    if not fields:
        # As when a colon is forgotten.
        fields = dict.fromkeys(re.findall(r"\w+", text)[:1])
    is_foreign = not fields or _TEMPLATE_LINE.search(text) or _has_foreign_signature(path, fields)
    return not is_foreign and _fits_its_name(kind, path, fields)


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
