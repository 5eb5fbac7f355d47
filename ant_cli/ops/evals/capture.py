"""Turning a session, or its export, into a case that replays it."""

import os
from contextlib import suppress
from pathlib import Path

from ant_cli.api.errors import ApiError
from ant_cli.evals.cases import MAX_TURNS
from ant_cli.kinds.remote import trial_of, without_draft_suffix
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.evals.case_writer import WRITE_BY_HAND, CaseWriter
from ant_cli.ops.sessions.following import replay
from ant_cli.ops.sessions.inspecting import overrides
from ant_cli.ops.sessions.lookup import names_session
from ant_cli.problems import Failure, Location, failure, notice
from ant_cli.project.documents import is_markdown
from ant_cli.project.layout import CASES_FOLDER, LOCAL_LOCKFILE
from ant_cli.project.lockfile import read_lockfile
from ant_cli.project.names import join_names
from ant_cli.sessions.follow.events import Event
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.trace.inputs import Inputs
from ant_cli.values import JsonObject, as_object


async def capture(checkout: Checkout, name: str, out: Path | None, expect: str | None) -> str:
    """The case's text, which is also saved as `out`. Without that, its paths are for a file in evals/."""
    layout, inputs = checkout.layout, Inputs()
    if out and os.path.lexists(out):
        raise failure("the file exists", "give --out another name, or delete it", Location(out))
    if out and not is_markdown(out):
        raise failure("a case is a Markdown file", "give --out a name that ends in .md", Location(out))

    def take(state: SessionState, events: list[Event]) -> None:
        inputs.note(state, events)
        if len(inputs.exchanges) > MAX_TURNS:
            raise failure(f"the session has more than the {MAX_TURNS} turns that a case can", WRITE_BY_HAND)

    is_cut_off = await replay(checkout, name, take)
    folder, agent = (
        out.parent if out else layout.root / CASES_FOLDER,
        as_object(inputs.state.session.get("agent")),
    )

    def relative(key: str) -> str:
        return Path(os.path.relpath(layout.path_for(key), folder)).as_posix()

    keys = _keys_by_id(checkout)
    writer = CaseWriter(inputs, {it: relative(key) for it, key in keys.items()}, checkout.secrets)
    if not (agent_key := keys.get(str(agent.get("id"))) or _key_by_name(checkout, agent)):
        remedy = (
            f"`{checkout.options.command('import', str(agent.get('id')))}` writes one, to name in `agent:`"
        )
        writer.gap("this project has no file for the session's agent", remedy)
    elif agent.get("id") not in keys and not trial_of(inputs.state.session):
        writer.gap(f"no lockfile tracks the session's agent, so {agent_key} was chosen by its name")
    if is_cut_off:
        writer.gap("the export is cut off, so later turns and results may be missing")
    # The case is worth having even if the agent cannot be read.
    with suppress(ApiError):
        if names_session(checkout, name) and (fields := await overrides(checkout.api, agent)):
            writer.gap(f"the session overrode its agent's {join_names(fields)}, and the replay does not")
    text = writer.text(relative(agent_key or "./agents/AGENT.md"), expect)
    if out:
        _create(out, text)
    checkout.warn(*writer.gaps)
    if not expect:
        remedy = "add `checks:` that say what should have happened, or give --expect"
        checkout.warn(notice("the case has no checks yet", remedy))
    checkout.warn(notice("the case holds what real people wrote", "read it before you commit it"))
    return text


def _keys_by_id(checkout: Checkout) -> dict[str, str]:
    """Of every lockfile, since an export may come from any target or from the emulator."""
    layout, keys = checkout.layout, dict[str, str]()
    for path in (layout.root / LOCAL_LOCKFILE, *layout.other_lockfiles(), layout.lockfile):
        with suppress(Failure):
            keys |= {entry.id: key for key, entry in read_lockfile(path).entries.items()}
    return {it: key for it, key in keys.items() if os.path.isfile(layout.path_for(key))}


def _key_by_name(checkout: Checkout, agent: JsonObject) -> str | None:
    """For a draft's copy, or an agent of another workspace."""
    with suppress(Failure):
        return checkout.tracked.agent_key(without_draft_suffix(str(agent.get("name"))))
    return None


def _create(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(text.encode())
    except OSError as error:
        raise failure(
            f"cannot be written: {error.strerror}", "give --out another path", Location(path)
        ) from None
