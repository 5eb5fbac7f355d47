"""Moving a file or a skill so that every request stays the same."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ant_cli.editing.changes import Changes, FileChange, Move, project_files, read_source
from ant_cli.editing.repointing import Repointer, moved_in_lockfiles, moved_in_targets
from ant_cli.editing.skill_files import bundle_for
from ant_cli.kinds import VAULT, Kind
from ant_cli.kinds.remote import Remote
from ant_cli.problems import Failure, Location, failure, warning
from ant_cli.project.discover import (
    Files,
    folders_of_cases,
    is_among_cases,
    is_candidate,
    own_files,
    skill_folder,
    skipped_as_own,
)
from ant_cli.project.documents import Document, is_data, is_markdown
from ant_cli.project.inference import claims_to_be_resource, infer, is_eval_case
from ant_cli.project.layout import SKILL_FILE, Layout, infer_from_path
from ant_cli.project.lockfile import Entry
from ant_cli.project.prompts import is_prompt_file
from ant_cli.project.skills import read_skill
from ant_cli.project.targets import Target
from ant_cli.reconcile.content.files import bundle_in, hashes
from ant_cli.values import JsonObject, as_object


def plan_move(layout: Layout, entries: Mapping[str, Entry], move: Move, targets: Sequence[Target]) -> Changes:
    _check(layout, entries, move)
    files, changes = Files(layout), Changes(move=move)
    old_key = layout.key_for(move.old)
    entry = entries.get(old_key)
    kind: Kind | None = None
    fields: JsonObject = {}
    rehashed: dict[str, str] = {}
    is_text = not entry and _is_only_text(move.old, files)
    if skill_folder(move.old):
        rehashed = _keep_skill_name(layout, move, ["", *(target.suffix for target in targets)], changes)
        is_found = True
    elif is_text:
        is_found = False
    elif entry or is_markdown(move.old) or files.is_resource(move.old):
        document = files.document(move.old)
        if not entry and _is_case(document, files):
            remedy = "use mv, and correct the paths in it"
            raise failure("this is an eval case, and no resource", remedy, Location(move.old))
        kind, fields = infer(document).kind, _keeping_identity(document, move.new)
        is_found = claims_to_be_resource(
            Document(move.new, fields, prose_only=not fields and document.prose_only)
        )
    elif claims_to_be_resource(replace(files.document(move.old), path=move.new)):
        remedy = "choose a folder such as tools/"
        raise failure("an included file would be taken for a resource here", remedy, Location(move.new))
    else:
        is_found = False

    repointer = Repointer(files, move, is_found, changes.notes)
    if kind:
        changes.files.extend(read_source(move.old).holding(repointer.repointed(move.old, kind, fields)))
    resources = project_files(layout)
    changes.files.extend(_case_changes(repointer, {move.old, *resources}))
    for path in resources:
        if path != move.old:
            changes.files.extend(_referrer_changes(path, repointer, changes))
    changes.files.extend(moved_in_targets(repointer, targets))
    if is_text and not changes.files:
        message = "this has no frontmatter, so it is no resource, and no agent lists it as shared text"
        raise failure(message, "use mv", Location(move.old))
    changes.files.extend(moved_in_lockfiles(layout, move, rehashed))
    if entry:
        entry = replace(entry, hash=rehashed.get(entry.hash, entry.hash))
        changes.entries = {old_key: None, layout.key_for(move.new): entry}
    return changes


def _is_only_text(path: Path, files: Files) -> bool:
    return (
        is_prompt_file(path) and path.is_file() and (not is_markdown(path) or files.document(path).prose_only)
    )


def _referrer_changes(path: Path, repointer: Repointer, changes: Changes) -> list[FileChange]:
    try:
        document = repointer.files.document(path)
        kind = infer(document).kind
    except Failure as error:
        if os.fsencode(repointer.move.old.name) in read_source(path).content:
            raise
        message = f"not searched for references: {error.problems[0].message}"
        changes.notes.append(warning(message, location=Location(path)))
        return []
    return read_source(path).holding(repointer.repointed(path, kind, document.data))


def _case_changes(repointer: Repointer, resources: set[Path]) -> Iterator[FileChange]:
    files, name = repointer.files, os.fsencode(repointer.move.old.name)
    for folder, names in folders_of_cases(files.layout.root, files.layout):
        for path in (folder / it for it in names if SKILL_FILE not in names):
            if path in resources or not (is_markdown(path) and is_candidate(path)):
                continue
            try:
                source = read_source(path)
                document = files.document(path) if name in source.content else None
            except Failure:
                if is_among_cases(path, files.layout):
                    raise
                continue
            if document and _is_case(document, files):
                yield from source.holding(repointer.in_case(path, document.data))


def _is_case(document: Document, files: Files) -> bool:
    path, fields = document.path, as_object(document.data)
    may_be = "agent" in fields and is_among_cases(path, files.layout) and not files.is_resource(path)
    return may_be or is_eval_case(path, fields)


def _keeping_identity(document: Document, new: Path) -> JsonObject:
    """The fields, with the kind and the name written out if the new place would give others."""
    before, fields = infer(document), document.data.copy()
    implied = infer_from_path(new)
    # Markdown that is placed nowhere is an agent too, but a search of the project would no longer find it.
    keeps_kind = implied.kind is before.kind if implied else not infer_from_path(document.path)
    if not keeps_kind and not fields.get("type"):
        fields.put("type", before.kind.name, Location(new))
    renamed = infer(Document(new, fields)).default_name != before.default_name
    name = {"name": before.default_name} if renamed and before.kind is not VAULT else {}
    added = {**({"type": fields["type"]} if "type" in fields else {}), **name}
    return {**added, **fields}


def _keep_skill_name(layout: Layout, move: Move, suffixes: Sequence[str], changes: Changes) -> dict[str, str]:
    """Returns the skill's new hash by its old, under each suffix that it may have been applied with."""
    skill = read_skill("", move.old, own_files(layout))
    before = bundle_in(skill)
    after = bundle_for(move.new, Remote(skill.kind, {**skill.template, "name": before.folder}, before.files))
    if after.files[SKILL_FILE] != before.files[SKILL_FILE]:
        changes.files.append(
            FileChange(move.old / SKILL_FILE, before.files[SKILL_FILE], after.files[SKILL_FILE])
        )
    # Writing down the name that it already has is no reason to upload it again.
    return {
        old: replace(after, title=after.title + suffix).hash
        for suffix in suffixes
        for old in hashes(skill.with_suffix(suffix, Location(move.old), []), {})
    }


def _check(layout: Layout, entries: Mapping[str, Entry], move: Move) -> None:
    old, new = move.old, move.new
    if not (skill_folder(old) or is_candidate(old) or (is_prompt_file(old) and os.path.isfile(old))):
        remedy = "move a folder's files one at a time" if os.path.isdir(old) else "check the path"
        raise failure("this is neither a resource file nor a skill's folder", remedy, Location(old))
    if os.path.islink(old):
        raise failure("a symlink cannot be moved", "move the file that it points at", Location(old))
    if os.path.lexists(new):
        raise failure("this already exists", "choose another path, or move it away first", Location(new))
    if taken := entries.get(layout.key_for(new)):
        remedy = "choose another path, or remove that resource first with `ant apply --prune`"
        raise failure(f"the lockfile already tracks this path, as {taken.id}", remedy, Location(new))
    for path in (old, new):
        inside = (f for f in path.parents if not layout.root.is_relative_to(f) and skill_folder(f))
        if skill := next(inside, None):
            remedy = "everything in a skill's folder is uploaded with it, so choose a path outside it"
            raise failure(f"this is inside the skill {layout.key_for(skill)}", remedy, Location(path))
    if skill_folder(old):
        if layout.lockfile.is_relative_to(old) or any(
            k.startswith(f"{layout.key_for(old)}/") for k in entries
        ):
            remedy = "move those out of it first"
            raise failure("this skill holds the lockfile or tracked files", remedy, Location(old))
    elif new.name == SKILL_FILE or skipped_as_own(new, layout):
        raise failure(f"the name {new.name} is reserved", "choose another", Location(new))
    elif not _reads_alike(old, new):
        remedy = f"end the new name in {old.suffix}; for a folder, end it in /"
        raise failure("a move cannot change a file's format", remedy, Location(new))


def _reads_alike(old: Path, new: Path) -> bool:
    if is_markdown(old):
        return is_markdown(new)
    if is_prompt_file(old):
        return is_prompt_file(new)
    # JSON is YAML too, but not the other way round.
    return is_data(new) and (new.suffix.lower() != ".json" or old.suffix.lower() == ".json")
