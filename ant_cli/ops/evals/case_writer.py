"""The text of a case that replays a session. It is written a line at a time, for the sake of its comments."""

import glob
import json
import math
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ant_cli.editing.emit import flow, in_style, json_text
from ant_cli.evals.cases import DEFAULT_BUDGET_CENTS, DEFAULT_TIMEOUT_SECONDS
from ant_cli.evals.rows import literal
from ant_cli.kinds.remote import trial_of
from ant_cli.problems import Failure, Problem, failure, notice
from ant_cli.project.text_files import MAX_FILE_BYTES
from ant_cli.project.yaml.reader import MAX_VALUES
from ant_cli.redaction import MASK, SECRET_KEY, Secrets, mask_credentials
from ant_cli.sessions.follow.ending import work_word
from ant_cli.sessions.follow.events import DefineOutcome, ToolResult, ToolUse, WithContent
from ant_cli.sessions.trace.inputs import Exchange, Inputs
from ant_cli.values import Json, JsonObject, as_list, as_object, number, value_at

WRITE_BY_HAND = "write the case by hand, with only the part that went wrong"
_COMMENT_WIDTH = 100
_QUOTED_CHARACTERS = 280
# For the rest of the file, whose size is bounded by the limit on turns.
_SPARE_VALUES = 5000
# Halves of characters, and the reader's own stand-ins: no escape gets either through YAML.
_UNWRITABLE = re.compile("[\ud800-\udfff\U0010fff0-\U0010fff4]")
# They would reorder or break a line before a reviewer's eyes.
_MISLEADING = re.compile("[\u2028-\u202e\u2066-\u2069]")
_SENTENCE = re.compile(r"[^\W\d_][\w,.?!'-]*+(?: [\w,.?!'-]++)++")


class _Answer(NamedTuple):
    input: JsonObject
    text: str
    is_error: bool
    values_in_input: int


class CaseWriter:
    def __init__(self, inputs: Inputs, paths: Mapping[str, str], secrets: Secrets) -> None:
        """`paths` has, by id, the files that the project has for the session's resources."""
        self._inputs, self._paths, self._secrets = inputs, paths, secrets
        self._session = secrets.mask(inputs.state.session)
        # What the replay will lack. Each is also a comment at the top of the file.
        self.gaps: list[Problem] = []

    def gap(self, message: str, remedy: str = "") -> None:
        self.gaps.append(notice(message, remedy))

    def text(self, agent_path: str, expect: str | None) -> str:
        turns, body = self._conversation()
        lines = [
            f"agent: {flow(literal(agent_path))}",
            *self._limits(),
            *self._mounts(),
            *self._approvals(),
            *self._tools(),
            *turns,
            *self._checks(expect),
        ]
        for kind in sorted(self._inputs.other_types):
            self.gap(f"the session's {kind} events are not replayed")
        if any(MASK in line for line in (*lines, body)):
            self.gap(f"{MASK} may stand for a secret, and is replayed as it is")
        text = "\n".join(["---", *self._header(), *lines, "---", body]).removesuffix("\n") + "\n"
        _check_size(len(text.encode()))
        return text

    def _header(self) -> Iterator[str]:
        session, state = self._session, work_word(self._inputs.state).replace("_", " ")
        agent = f"{value_at(session, 'agent', 'name')} v{value_at(session, 'agent', 'version')}"
        day = str(session.get("created_at"))[:10]
        yield from self._comment(f"From {session.get('id')}: {agent}, {day}, {state}.")
        yield "# This holds what real people wrote. Take out anything private before you commit it."
        for gap in dict.fromkeys(self.gaps):
            yield from self._comment(f"Note: {'; '.join(filter(None, (gap.message, gap.remedy)))}.")

    def _limits(self) -> Iterator[str]:
        """A replay must not fail only because a case's defaults are less than the session had."""
        state = self._inputs.state
        cap = number(value_at(self._session, "budget", "max_list_cost", "amount"))
        twice = 2 * (state.cents or 0)
        if cap and (state.stop_reason == "budget_reached" or DEFAULT_BUDGET_CENTS < cap < twice):
            yield f"budget: {cap / 100:.2f}  # the session's own"
        elif twice > DEFAULT_BUDGET_CENTS:
            yield f"budget: {twice / 100:.2f}  # twice what the session cost"
        seconds = 2 * (number(value_at(self._session, "stats", "active_seconds")) or 0)
        if seconds > DEFAULT_TIMEOUT_SECONDS:
            yield f"timeout: {math.ceil(seconds / 60)}m  # twice what the session took"

    def _mounts(self) -> Iterator[str]:
        environment = str(self._session.get("environment_id") or "")
        # A draft's copy of an environment does not outlast the draft.
        if environment in self._paths or (environment and not trial_of(self._session)):
            yield f"environment: {flow(self._named(environment))}"
        if vaults := as_list(self._session.get("vault_ids")):
            said = "the session's vaults are left out, since every run would act with their real credentials"
            self.gap(said, "name a vault for tests in `vaults:`")
            yield f"# vaults: {_json(list(map(self._named, vaults)))}"
        named: dict[str, list[str]] = {"memory": [], "repo": []}
        for mount in map(as_object, as_list(self._session.get("resources"))):
            if mount.get("type") == "memory_store":
                named["memory"].append(self._named(mount.get("memory_store_id")))
                self.gap("memory is mounted read-only, as it is now and not as the session found it")
            elif mount.get("type") == "github_repository":
                ref = value_at(mount, "checkout", "sha") or value_at(mount, "checkout", "name")
                named["repo"].append(self._escaped(f"{mount.get('url')}{f'#{ref}' if ref else ''}"))
                remedy = "for a private one, write `repo: {url: URL, token_env: VARIABLE}`"
                self.gap("a repository's token is not replayed", remedy)
            else:
                what = f"the {mount.get('type')} at {mount.get('mount_path')}"
                self.gap(f"{what} is not replayed", "name a copy of it in `files:`")
        yield from (f"{key}: {flow(values)}" for key, values in named.items() if values)

    def _named(self, resource_id: Json) -> str:
        return literal(self._paths.get(str(resource_id), str(resource_id)))

    def _approvals(self) -> Iterator[str]:
        """A case approves by name alone, and must never approve what a person refused."""
        asked = [call for call in self._inputs.state.calls if call.permission == "ask"]
        allowed, denied = {it.label for it in asked if it.allowed}, {it.label for it in asked if it.denied}
        for label in sorted(allowed & denied):
            said = f"calls of {label} were both approved and denied, so the replay denies them all"
            self.gap(said, "add it to `allow:` to approve them all")
        if self._inputs.has_reason_for_denial:
            self.gap("the reason that was given for a denial is not replayed")
        if labels := sorted(allowed - denied):
            patterns = [self._escaped(glob.escape(label)) for label in labels]
            yield f"allow: {flow(patterns)}  # approves every call, whatever its input"

    def _tools(self) -> Iterator[str]:
        tools: dict[str, dict[str, _Answer]] = defaultdict(dict)
        unanswered, changeable = set(), set()
        for call, result in self._inputs.custom_calls():
            if result is None:
                unanswered.add(call.name)
                continue
            answer = self._answer(call, result)
            if tools[call.name].setdefault(json.dumps(answer.input, sort_keys=True), answer) != answer:
                changeable.add(call.name)
        for name in sorted(unanswered):
            self.gap(f"a call of {name} got no result, so the replay gives it an error")
        for name in sorted(changeable):
            said = f"{name} gave different results for one input, and only the first is replayed"
            self.gap(said, "a `command` can give each")
        answers = [answer for by_input in tools.values() for answer in by_input.values()]
        if sum(it.values_in_input + 4 + 2 * it.is_error for it in answers) > MAX_VALUES - _SPARE_VALUES:
            raise _too_large(f"{MAX_VALUES:,} values")
        # Before they are quoted, which takes longer than all the rest.
        _check_size(sum(len(it.text) for it in answers))
        if tools:
            yield "tools:"
        for name, by_input in tools.items():
            yield f"  {flow(name)}:"
            # The first entry that fits answers, and an input fits every call that has more than it.
            for answer in sorted(by_input.values(), key=lambda it: -it.values_in_input):
                fields = [f"input: {_json(answer.input)}"] if answer.input else []
                fields += [f"result: {_scalar(answer.text)}", *["error: true"] * answer.is_error]
                yield _item(fields, "    ")

    def _answer(self, call: ToolUse, result: ToolResult) -> _Answer:
        """A masked value would fit no call, so it is left out of the input."""
        given = {name: self._escaped_within(value) for name, value in as_object(call.input).items()}
        kept = {self._escaped(name): it for name, it in given.items() if not _has_secret({name: it})}
        text = self._text_of(result, f"a result of {call.name}")
        return _Answer(kept, text, result.is_error, _values_in(kept))

    def _conversation(self) -> tuple[list[str], str]:
        """The frontmatter's lines, and the text under it."""
        turns = [(it, *self._turn(it)) for it in self._inputs.exchanges]
        if not (turns := [turn for turn in turns if turn[1].strip()]):
            raise failure("the session has no message to replay", "choose one that was sent some text")
        exchange, message, fields = turns[0]
        if len(turns) == 1 and message == message.strip() and message.replace("\n", "").isprintable():
            return [*fields, *self._quote(exchange)], message
        items = (
            _item([f"message: {_scalar(text)}", *more, *self._quote(it)], "  ") for it, text, more in turns
        )
        return ["turns:", *items], ""

    def _turn(self, exchange: Exchange) -> tuple[str, list[str]]:
        """Its message, and its other fields."""
        prompt = exchange.prompt
        if not isinstance(prompt, DefineOutcome):
            return self._text_of(prompt, "a message"), []
        rubric = value_at(prompt.raw, "rubric", "content")
        if not isinstance(rubric, str) or not rubric.strip():
            self.gap("a rubric that was an uploaded file is not replayed", "name a copy of it in `rubric:`")
            return self._escaped(prompt.description), []
        most = number(prompt.raw.get("max_iterations"))
        fields = [f"text: {_scalar(self._escaped(rubric))}", *([f"max_iterations: {most}"] if most else [])]
        return self._escaped(prompt.description), ["rubric:", *(textwrap.indent(it, "  ") for it in fields)]

    def _checks(self, expect: str | None) -> list[str]:
        if expect:
            return ["checks:", _item([f"judge: {_scalar(self._escaped(expect))}"], "  ")]
        return [
            "# Say what should have happened:",
            "# checks:",
            "#   - answer: {contains: TEXT}",
            "#   - judge: CRITERIA",
        ]

    def _quote(self, exchange: Exchange) -> list[str]:
        """To write the checks against."""
        answer = self._masked(exchange.answer)
        cut = answer[:_QUOTED_CHARACTERS] + "…" * (len(answer) > _QUOTED_CHARACTERS)
        return self._comment(f"The agent last said: {cut}" if answer else "The agent said nothing.")

    def _comment(self, text: str) -> list[str]:
        words = "".join(it if it.isprintable() else " " for it in self._masked(text)).split()
        return [f"# {line}" for line in textwrap.wrap(" ".join(words), _COMMENT_WIDTH)]

    def _text_of(self, event: WithContent, what: str) -> str:
        if isinstance(event.content, str):
            return self._escaped(event.content)
        for kind in sorted({block.type for block in event.content} - {"text"}):
            self.gap(f"the {kind} in {what} is not replayed")
        return self._escaped("\n".join(it.text for it in event.content if it.text is not None))

    def _masked(self, text: str) -> str:
        return mask_credentials(self._secrets.scrub(text))

    def _escaped(self, text: str) -> str:
        text, broken = _UNWRITABLE.subn("\ufffd", self._masked(text))
        if broken:
            self.gap("a character that YAML cannot hold is replayed as U+FFFD")
        return literal(text)

    def _escaped_within(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {self._escaped(name): self._escaped_within(it) for name, it in value.items()}
        if isinstance(value, list):
            return list(map(self._escaped_within, value))
        return self._escaped(value) if isinstance(value, str) else value


def _has_secret(value: Json) -> bool:
    if isinstance(value, dict):
        return any(SECRET_KEY.search(name) or _has_secret(it) for name, it in value.items())
    return MASK in value if isinstance(value, str) else any(map(_has_secret, as_list(value)))


def _values_in(value: Json) -> int:
    """As the reader counts them, keys and all."""
    members = as_object(value)
    return 1 + len(members) + sum(map(_values_in, as_list(value) or members.values()))


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise _too_large(f"{MAX_FILE_BYTES // 2**20} MiB")


def _too_large(limit: str) -> Failure:
    return failure(f"the case would be over the limit of {limit}", WRITE_BY_HAND)


def _scalar(text: str) -> str:
    """The plainest spelling that is read back as it was. PyYAML's emitter is too slow for many results."""
    if _SENTENCE.fullmatch(text):
        return text
    style = "|" if "\n" in text else "'" if '"' in text else ""
    return in_style(text, style) or _json(text)


def _json(value: Json) -> str:
    return _MISLEADING.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text(value))


def _item(fields: list[str], margin: str) -> str:
    return f"{margin}- " + textwrap.indent("\n".join(fields), f"{margin}  ").lstrip()
