"""A skill's frontmatter and files, and the skills that one agent lists."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ant_cli.problems import Problem
from ant_cli.project.documents import parse_document
from ant_cli.project.layout import SKILL_FILE, is_url
from ant_cli.project.resources import Bundle, Reference, Resource
from ant_cli.project.text_files import decode
from ant_cli.validation.findings import Finding, as_problems, doubt, nearest, quoted, refusal, repeats
from ant_cli.validation.limits import Form, Size, violations
from ant_cli.validation.schema_walker import misspelt
from ant_cli.validation.typed_secrets import tokens_in_prose
from ant_cli.values import EnvValue, Json, JsonObject, as_list, describe_type, is_empty, value_at

_NAME_SIZE = Size(most=64)
_NAME_FORM = Form(
    r"[a-z0-9-]*", "has a character that is not allowed", "use lower-case letters, digits and hyphens"
)
_NAME_RULES = (
    _NAME_SIZE,
    _NAME_FORM,
    Form(r"(?!.*(?:claude|anthropic)).*", "has the reserved word `claude` or `anthropic`", "leave it out"),
)
_DESCRIPTION_SIZE = Size(most=1024)
_DISPLAY_NAME_RULES = (Size(most=255), Form(r".*", "has a line break", "write it on one line"))
_DISPLAY_NAME_FIELDS = ("display_name", "display_title", "title")
_XML_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_LARGEST_UPLOAD = 30_000_000

# The file is uploaded whole and other programs keep their own fields in it, so any others are allowed.
FRONTMATTER_SCHEMA = {
    "type": "object",
    "properties": {
        "name": {
            "type": "string",
            "pattern": f"^{_NAME_FORM.pattern}$",
            "maxLength": _NAME_SIZE.most,
            "description": "Defaults to the folder's name. It cannot change after the first upload.",
        },
        "description": {
            "type": "string",
            "maxLength": _DESCRIPTION_SIZE.most,
            "description": "What the skill does, and when to use it.",
        },
        **{
            name: {"type": "string", "description": "The name that people see. It cannot change either."}
            for name in _DISPLAY_NAME_FIELDS
        },
    },
    "required": ["description"],
}


def check_skill(skill: Resource, resources: Mapping[str, Resource]) -> list[Problem]:
    if skill.bundle is None:
        return []
    # The template holds only what is sent beside the files, so the frontmatter is read again.
    text = decode(skill.bundle.files[SKILL_FILE], skill.file)
    document = parse_document(text, skill.file.with_name(SKILL_FILE))
    fields, bundle = document.data, skill.bundle
    findings = [
        *_name(fields, bundle),
        *_description(fields),
        *_display_name(fields, bundle),
        *_files(bundle),
    ]
    problems = [*document.problems, *as_problems(findings, replace(skill, template=fields))]
    if is_url(skill.key):
        return [_at_its_url(problem, skill, resources) for problem in problems]
    return [*problems, *tokens_in_prose(text, skill.file)]


def _name(fields: JsonObject, bundle: Bundle) -> Iterator[Finding]:
    name = fields.get("name")
    if not (is_empty(name) or type(name) is str):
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
    elif type(description) is not str:
        yield _not_text("description", description)
    # The line break that ends a block of text may not be counted.
    elif too_long := violations(description.strip(), path, _DESCRIPTION_SIZE):
        yield from too_long
    elif _XML_TAG.search(description):
        message = "`description` has what looks like an XML tag, for which uploads are refused"
        yield doubt(path, message, "write the word without < and >")


def _files(bundle: Bundle) -> Iterator[Finding]:
    for name in bundle.files:
        if name.endswith(f"/{SKILL_FILE}"):
            message = f"{name} is a second {SKILL_FILE} in this skill, for which uploads are refused"
            yield doubt((), message, "rename it, or move its folder out to be a skill of its own")
    if (size := sum(map(len, bundle.files.values()))) > _LARGEST_UPLOAD:
        message = f"the skill has {size / 10**6:.1f} MB, and an upload must be under 30 MB"
        yield doubt((), message, "move what the skill does not need out of its folder")


def check_skill_names(agent: JsonObject, resources: Mapping[str, Resource]) -> Iterator[Finding]:
    """The agent is saved all the same. It is each of its sessions that is refused."""
    entries = as_list(agent.get("skills"))
    for index, first, name in repeats(_skill_name(entry, resources) for entry in entries):
        if any(isinstance(entries[at]["skill_id"], Reference) for at in (index, first)):
            message = f"sessions will fail to start: entry {first + 1} is also a skill named {quoted(name)}"
            yield doubt(("skills", index), message, "list only one of the two, or give one another `name`")


def _skill_name(entry: Json, resources: Mapping[str, Resource]) -> str | None:
    """The name of a custom skill that is given by id is not known."""
    skill_id = value_at(entry, "skill_id")
    if isinstance(skill_id, Reference):
        skill = resources.get(skill_id.key)
        return skill.bundle.folder if skill and skill.bundle else None
    return skill_id if isinstance(skill_id, str) and entry["type"] == "anthropic" else None


def _display_name(fields: JsonObject, bundle: Bundle) -> Iterator[Finding]:
    sources = (name for name in _DISPLAY_NAME_FIELDS if str(fields.get(name)).strip() == bundle.title)
    if name := next(sources, None):
        yield from violations(bundle.title, (name,), *_DISPLAY_NAME_RULES)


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
