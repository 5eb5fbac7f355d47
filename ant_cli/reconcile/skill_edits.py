"""Which of a skill's files changed."""

from collections.abc import Mapping

from ant_cli.reconcile.compare import Edit, Element


def skill_edits(stored: Mapping[str, bytes], wanted: Mapping[str, bytes]) -> list[Edit]:
    return [
        Edit(("files", Element(name, None)), _readable(stored.get(name)), _readable(wanted.get(name)))
        for name in sorted({*stored, *wanted})
        if stored.get(name) != wanted.get(name)
    ]


def _readable(content: bytes | None) -> str | None:
    if content is None:
        return None
    try:
        return content.decode()
    except UnicodeDecodeError:
        return f"({len(content):,} bytes)"
