"""Which kind of resource a file is, and what it is called when it does not say."""

from ant_cli.kinds import AGENT, KINDS, SKILL, VAULT
from ant_cli.problems import Failure, Location, closest, failure
from ant_cli.project.documents import VAULT_ANNOTATIONS, Document, is_annotation, is_markdown
from ant_cli.project.other_tools import broken_file_resembles, fits_its_name, has_foreign_signature
from ant_cli.project.places import FILE_KINDS, Inferred, infer_from_path, is_in_kind_folder
from ant_cli.project.yaml.located import LocatedMapping
from ant_cli.values import describe_type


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
    if document.prose_only or has_foreign_signature(path, data):
        return False
    if _declared_type(data) in KINDS:
        return True
    if inferred is None or (all(map(is_annotation, data)) and not is_markdown(path)):
        return False
    if inferred.kind is VAULT:
        # Folders called vaults/ often hold other tools' secrets.
        return "display_name" in data and set(data) <= {*VAULT.settings.members, *VAULT_ANNOTATIONS}
    return is_in_kind_folder(path) or fits_its_name(inferred.kind, path, data)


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
