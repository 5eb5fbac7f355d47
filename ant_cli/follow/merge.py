"""Interleaving logs by time, each in its own order."""

import heapq
from collections import deque
from collections.abc import Callable, Sequence

from ant_cli.follow.events import Event

_BATCH = 1000


def merge(
    buffers: Sequence[deque[Event]], awaited: Sequence[bool], stop_after: Callable[[Event], bool]
) -> list[Event]:
    """Takes events from the buffers until one that is `awaited` runs dry, since its next may be earlier.

    Of events with the same time, that of the earlier buffer comes first.
    """
    if any(waits and not buffer for buffer, waits in zip(buffers, awaited, strict=True)):
        return []
    heads = [(buffer[0].time, index) for index, buffer in enumerate(buffers) if buffer]
    heapq.heapify(heads)
    merged: list[Event] = []
    while heads and len(merged) < _BATCH:
        _, index = heapq.heappop(heads)
        merged.append(event := buffers[index].popleft())
        if stop_after(event) or (awaited[index] and not buffers[index]):
            break
        if buffers[index]:
            heapq.heappush(heads, (buffers[index][0].time, index))
    return merged
