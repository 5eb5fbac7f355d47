"""The frontmatter of a skill's SKILL.md."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ant_cli.problems import Problem
from ant_cli.project.documents import parse_document
from ant_cli.project.layout import is_url
from ant_cli.project.places import SKILL_FILE
from ant_cli.project.resources import Bundle, Resource
from ant_cli.project.text_files import decode
from ant_cli.validation.findings import Finding, as_problems, doubt, refusal
from ant_cli.validation.limits import Form, Size
from ant_cli.validation.schema_messages import misspelt
from ant_cli.validation.typed_secrets import tokens_in_prose
from ant_cli.validation.wording import nearest
from ant_cli.values import EnvValue, Json, JsonObject, describe_type, is_empty

_NAME_RULES = (
    Size(most=64),
    Form(r"[a-z0-9-]*", "has a character that is not allowed", "use lower-case letters, digits and hyphens"),
    Form(r"(?!.*(?:claude|anthropic)).*", "has the reserved word `claude` or `anthropic`", "leave it out"),
)
_DESCRIPTION_SIZE = Size(most=1024)
_DISPLAY_NAME_RULES = (Size(most=255), Form(r".*", "has a line break", "write it on one line"))
_DISPLAY_NAME_FIELDS = ("display_name", "display_title", "title")


def check_skill(skill: Resource, resources: Mapping[str, Resource]) -> list[Problem]:
    if skill.bundle is None:
        return []
    # The template holds only what is sent beside the files, so the frontmatter is read again.
    text = decode(skill.bundle.files[SKILL_FILE], skill.file)
    fields = parse_document(text, skill.file.with_name(SKILL_FILE)).data
    findings = [*_name(fields, skill.bundle), *_description(fields), *_display_name(fields, skill.bundle)]
    problems = list(as_problems(findings, replace(skill, template=fields)))
    if is_url(skill.key):
        return [_at_its_url(problem, skill, resources) for problem in problems]
    return [*problems, *tokens_in_prose(text, skill.file)]


def _name(fields: JsonObject, bundle: Bundle) -> Iterator[Finding]:
    name = fields.get("name")
    if not (is_empty(name) or _is_text(name)):
        yield _not_text("name", name)
    elif fault := next(filter(None, (rule.fault(bundle.folder) for rule in _NAME_RULES)), None):
        if name:
            yield refusal(("name",), f"`name` {fault[0]}", fault[1])
        else:
            message = f"there is no `name`, and the folder's name {fault[0]}"
            yield doubt(("name",), message, "add a `name`, or rename the folder")


def _description(fields: JsonObject) -> Iterator[Finding]:
    path, description = ("description",), fields.get("description", "")
    if "description" not in fields and (near := nearest("description", fields)):
        yield misspelt((near,), "description")
    elif is_empty(description):
        remedy = "add a `description:` that says what the skill does, and when to use it"
        yield refusal(path, "the skill has no `description`", remedy)
    elif not _is_text(description):
        yield _not_text("description", description)
    # The line break that ends a block of text may not be counted.
    elif fault := _DESCRIPTION_SIZE.fault(description.strip()):
        yield refusal(path, f"`description` {fault[0]}", fault[1])


def _display_name(fields: JsonObject, bundle: Bundle) -> Iterator[Finding]:
    sources = (name for name in _DISPLAY_NAME_FIELDS if str(fields.get(name)).strip() == bundle.title)
    if name := next(sources, None):
        for fault in filter(None, (rule.fault(bundle.title) for rule in _DISPLAY_NAME_RULES)):
            yield refusal((name,), f"`{name}` {fault[0]}", fault[1])


def _is_text(value: Json) -> bool:
    return isinstance(value, str) and not isinstance(value, EnvValue)


def _not_text(name: str, value: Json) -> Finding:
    """The server reads this file with a parser of its own, so what it makes of the value is not known."""
    if isinstance(value, EnvValue):
        message = f"`!env` has no effect on `{name}`, since a skill is uploaded as it is"
        return doubt((name,), message, "write the value in the file")
    return doubt((name,), f"`{name}` must be text, not {describe_type(value)}", "put quotes around it")


def _at_its_url(problem: Problem, skill: Resource, resources: Mapping[str, Resource]) -> Problem:
    """The line that the user can change is the one that lists the skill."""
    references = (reference for resource in resources.values() for reference in resource.references)
    location = next((reference.location for reference in references if reference.key == skill.key), None)
    remedy = f"copy the skill into this project, and {problem.remedy}"
    return Problem(f"{skill.key}: {problem.message}", remedy, location or skill.locate(), problem.severity)
