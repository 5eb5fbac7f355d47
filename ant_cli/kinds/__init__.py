"""Each kind of resource as data. The rest of the package derives its behaviour from these values."""

import re

from ant_cli.kinds.agent import AGENT
from ant_cli.kinds.deployment import DEPLOYMENT
from ant_cli.kinds.environment import ENVIRONMENT
from ant_cli.kinds.types import MANAGED_AGENTS_BETA, METADATA, PLAIN, Kind, Prose, Setting, plain

__all__ = [
    "AGENT",
    "DEPLOYMENT",
    "ENVIRONMENT",
    "KINDS",
    "MEMORY_STORE",
    "SKILL",
    "VAULT",
    "Kind",
    "kind_of_id",
    "rank",
]

SKILL = Kind(
    name="skill",
    id_prefix="skill",
    beta=None,
    settings=Setting(members=plain("display_name")),
    name_field="display_name",
    named_by_stem=False,
    is_upload=True,
    version_field="latest_version_id",
    fixed=(("name",), ("display_name",)),
    removal="delete",
    removal_destroys="deleting destroys every version of the skill",
)

MEMORY_STORE = Kind(
    name="memory_store",
    id_prefix="memstore",
    beta="agent-memory-2026-07-22",
    # This description is cleared with "", where the other kinds take null.
    settings=Setting(members={"name": PLAIN, "description": Setting(default=""), "metadata": METADATA}),
    prose=Prose("description"),
    removal_destroys="no session can use the store's memories again",
)

VAULT = Kind(
    name="vault",
    id_prefix="vlt",
    beta=MANAGED_AGENTS_BETA,
    settings=Setting(members={"display_name": PLAIN, "metadata": METADATA}),
    name_field="display_name",
    named_by_stem=False,
)

# In the order that a plan lists them: what is referred to comes before what refers to it.
KINDS = {kind.name: kind for kind in (SKILL, ENVIRONMENT, MEMORY_STORE, VAULT, AGENT, DEPLOYMENT)}

_BY_ID_PREFIX = {kind.id_prefix: kind for kind in KINDS.values()}
# Ids have 24 characters today, but that may change. At another length they must not read as words, so
# that `agent_reply` and `skill_pdf2markdownconverter` stay paths and names.
_NOT_WORDS = r"0[A-Za-z0-9]{7,127}|(?=.*[0-9][A-Za-z]+[0-9])(?=.*[A-Z])[A-Za-z0-9]{16,128}"
_ID = re.compile(rf"({'|'.join(_BY_ID_PREFIX)})_(?:[a-z]+_)?(?:[A-Za-z0-9]{{24}}|{_NOT_WORDS})")


def rank(kind: Kind) -> int:
    return list(KINDS).index(kind.name)


def kind_of_id(text: str) -> Kind | None:
    match = _ID.fullmatch(text)
    return _BY_ID_PREFIX[match[1]] if match else None
