"""What a thread or a session has used, and what that costs at made-up list prices."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..timestamps import SECOND
from ..validators import Json

_CENTS_A_MILLION = {
    "input_tokens": 500,
    "output_tokens": 2500,
    "cache_creation_input_tokens": 625,
    "cache_read_input_tokens": 50,
    "web_search_requests": 1_000_000,
    "web_fetch_requests": 0,
}
_CENTS_AN_HOUR = 8


@dataclass
class Meter:
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_CENTS_A_MILLION, 0))
    busy: int = 0
    """How many threads have been at work since `changed_at`."""
    changed_at: int = 0
    active: int = 0
    """Microseconds up to `changed_at` in which any thread was at work."""
    summed: int = 0
    """The same, counted once for each thread."""

    def add(self, counts: Mapping[str, int]) -> None:
        for name, count in counts.items():
            self.counts[name] += count

    def change_busy(self, by: int, now: int) -> None:
        self.active, self.summed = self._active(now), self._summed(now)
        self.busy, self.changed_at = self.busy + by, now

    def summed_seconds(self, now: int) -> float:
        return self._summed(now) / SECOND

    def cents(self, now: int, *, with_runtime: bool) -> int:
        counted = sum(count * _CENTS_A_MILLION[name] for name, count in self.counts.items()) / 1_000_000
        hours = self._active(now) / SECOND / 3600 if with_runtime else 0
        return round(counted + hours * _CENTS_AN_HOUR)

    def usage(self, now: int, *, with_runtime: bool) -> Json:
        counts = self.counts
        return {
            "input_tokens": counts["input_tokens"],
            "output_tokens": counts["output_tokens"],
            "cache_read_input_tokens": counts["cache_read_input_tokens"],
            "cache_creation": {
                "ephemeral_5m_input_tokens": counts["cache_creation_input_tokens"],
                "ephemeral_1h_input_tokens": 0,
            },
            "server_tool_use": {name: counts[name] for name in ("web_search_requests", "web_fetch_requests")},
            "active_seconds": self._active(now) / SECOND,
            "list_cost": {"amount": str(self.cents(now, with_runtime=with_runtime)), "currency": "USD"},
        }

    def _active(self, now: int) -> int:
        return self.active + min(self.busy, 1) * (now - self.changed_at)

    def _summed(self, now: int) -> int:
        return self.summed + self.busy * (now - self.changed_at)
