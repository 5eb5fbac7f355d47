"""The lines under a plan's row: what a create holds, and what an update changes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import assert_never

from rich.text import Text

from ant_cli.kinds.types import Unset
from ant_cli.project.resources import Pin, Resource
from ant_cli.quantities import count
from ant_cli.reconcile.changes import Change, Claim, Create, Remove, Update
from ant_cli.reconcile.content.fields import explain_stay
from ant_cli.reconcile.diff.access import GRANTS, agent_access
from ant_cli.reconcile.diff.compare import Edit, Element
from ant_cli.reconcile.diff.masking import shown_settings
from ant_cli.redaction import MASK, mask_value
from ant_cli.values import Json, JsonObject, is_empty, value_at
from ant_cli.views.access import NO_BUDGET, grant_line, tool_grants
from ant_cli.views.plans.word_diff import word_diff
from ant_cli.views.text import inline, printable, shorten

_VALUE_WIDTH = 96
_MOST_DIFF_LINES = 20


@dataclass(frozen=True)
class Details:
    pins: Mapping[str, Pin]
    # File keys by id.
    names: Mapping[str, str]
    verbose: bool

    def of(self, change: Change) -> Iterator[Text]:
        match change:
            case Create():
                yield from self._created(change.resource)
                if change.resource.bundle:
                    yield self._field("files", sorted(change.resource.bundle.files))
            case Update():
                yield from self.edits(change.edits)
                yield from (Text(printable(explain_stay(edit)[0]), "dim") for edit in change.stays)
            case Claim():
                yield from self.edits(change.edits)
                return
            case Remove():
                return
            case _:
                assert_never(change)
        if (bundle := change.resource.bundle) and bundle.left_out:
            yield self._field("not uploaded", list(bundle.left_out))

    def edits(self, edits: Iterable[Edit]) -> Iterator[Text]:
        return (line for edit in edits for line in self._edit(edit))

    def fields(self, body: JsonObject) -> Iterator[Text]:
        for name, value in mask_value(body).items():
            if isinstance(value, str) and "\n" in value and self.verbose:
                yield Text(printable(f"{name}:"), "dim")
                yield from (Text(f"  {printable(line)}") for line in value.split("\n"))
            elif isinstance(value, dict) and len(inline(value, self.names)) > _VALUE_WIDTH:
                yield from (self._field(f"{name}.{key}", member) for key, member in value.items())
            elif isinstance(value, list) and self.verbose and len(inline(value, self.names)) > _VALUE_WIDTH:
                yield from (self._field(f"{name}[{index}]", item) for index, item in enumerate(value))
            else:
                yield self._field(name, value)

    def _created(self, resource: Resource) -> Iterator[Text]:
        """The file's settings. Those that grant access are whole, and have their defaults spelled out."""
        body, grants = resource.body(self.pins), GRANTS.get(resource.kind, ())
        settings, whole = shown_settings(resource, self.pins), replace(self, verbose=True)
        for name in dict.fromkeys([*body, *grants]):
            if name not in grants:
                yield from self.fields({name: body[name]})
            elif not is_empty(value := settings[name]):
                if name == "config" and not value_at(body, name, "packages"):
                    value.pop("packages", None)
                yield from (
                    self._tools(settings, body[name]) if name == "tools" else whole.fields({name: value})
                )
            elif name == "budget":
                yield self._field(name, NO_BUDGET)

    def _tools(self, agent: JsonObject, written: Json) -> Iterator[Text]:
        yield Text("tools:", "dim")
        yield from map(grant_line, tool_grants(agent_access(agent).tools, with_off=True))
        if self.verbose:
            yield from self.fields({"tools": written})

    def _field(self, name: str, value: Json) -> Text:
        return Text.assemble((printable(f"{name}: "), "dim"), self._value(value))

    def _edit(self, edit: Edit) -> Iterator[Text]:
        label = printable(edit.label(self.names))
        before, after = masked_sides(edit)
        if edit.unset is Unset.SECRET:
            sent = "sent again" if after else "none is sent"
            yield Text(f"~ {label}: {sent}, since the server's cannot be read", "dim")
        elif is_empty(before) != is_empty(after) or before is None or after is None:
            yield self._presence(edit, label, before, after)
        elif _is_prose(before, after) and (lines := self._word_diff(before, after)):
            yield Text.assemble(("~ ", "yellow"), f"{label}:")
            yield from (Text("    ") + line for line in lines)
        elif before == after and MASK in inline(after, {}):
            yield Text.assemble(("~ ", "yellow"), f"{label}: ", ("a hidden value changes", "dim"))
        else:
            arrow = ((self._value(before), "red"), " → ", (self._value(after), "green"))
            yield Text.assemble(("~ ", "yellow"), f"{label}: ", *arrow)

    def _presence(self, edit: Edit, label: str, before: Json, after: Json) -> Text:
        removed = after is None or not is_empty(before)
        glyph, style, value = ("-", "red", before) if removed else ("+", "green", after)
        # An element's name is in its value, so the label need not repeat it.
        if isinstance(edit.steps[-1], Element) and edit.steps[0] != "files":
            label = printable(Edit(edit.steps[:-1], None, None).label(self.names))
        return Text.assemble((f"{glyph} ", style), f"{label}: ", (self._value(value), style))

    def _word_diff(self, before: str, after: str) -> list[Text]:
        lines = word_diff(before, after, whole=self.verbose)
        if self.verbose or len(lines) <= _MOST_DIFF_LINES + 1:
            return lines
        more = f"… and {count(len(lines) - _MOST_DIFF_LINES, 'more line')}; -v shows them"
        return [*lines[:_MOST_DIFF_LINES], Text(more, "dim")]

    def _value(self, value: Json) -> str:
        text = printable(inline(value, self.names))
        return text if self.verbose else shorten(text, _VALUE_WIDTH)


def masked_sides(edit: Edit) -> tuple[Json, Json]:
    key = next(step for step in reversed(edit.steps) if isinstance(step, str))
    return mask_value(edit.before, key), mask_value(edit.after, key)


def _is_prose(before: Json, after: Json) -> bool:
    """A name or an id reads better as `old → new`."""
    if not (isinstance(before, str) and isinstance(after, str)):
        return False
    return any(
        len(text.split(maxsplit=2)) > 2 or "\n" in text or len(text) > _VALUE_WIDTH
        for text in (before, after)
    )
