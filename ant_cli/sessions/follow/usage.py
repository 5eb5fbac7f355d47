"""Tokens and cost, as the server reports them. None is unknown, which is not zero."""

from collections.abc import Iterable
from typing import NamedTuple

from ant_cli.values import Json, as_object, number, value_at


def sum_known(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


class Usage(NamedTuple):
    # The API counts cached input apart from this.
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cents: int | None = None

    @classmethod
    def read(cls, usage: Json) -> "Usage":
        """A request gives one figure for what it cached, and a thread or a session one for each lifetime."""
        fields = as_object(usage)
        by_lifetime, cost = fields.get("cache_creation"), fields.get("list_cost")
        return cls(
            number(fields.get("input_tokens")),
            number(fields.get("output_tokens")),
            number(fields.get("cache_read_input_tokens")),
            sum_known(map(number, as_object(by_lifetime).values()))
            if by_lifetime
            else number(fields.get("cache_creation_input_tokens")),
            number(value_at(cost, "amount")) if cost else None,
        )

    @classmethod
    def total(cls, parts: Iterable["Usage"]) -> "Usage":
        return cls(*map(sum_known, zip(*parts, strict=True)))

    @property
    def all_input_tokens(self) -> int:
        return sum_known((self.input_tokens, self.cache_read_tokens, self.cache_write_tokens)) or 0
