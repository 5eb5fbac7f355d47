"""Whether a self-hosted environment has a worker to run the built-in calls that wait for one."""

import asyncio
from functools import partial

from ant_cli.api.client import Api
from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import work_stats
from ant_cli.follow.ending import Patience
from ant_cli.follow.state import SessionState
from ant_cli.follow.waiting import clock, crowding, patiently
from ant_cli.values import number


class WorkerWatch:
    """Lasts for as long as the same calls wait."""

    def __init__(self, api: Api, state: SessionState, patience: Patience) -> None:
        self.calls = state.calls_with_worker
        self.is_missing = self.has_given_up = False
        self._api, self._state, self._patience = api, state, patience

    @property
    def is_current(self) -> bool:
        return self._state.calls_with_worker == self.calls

    async def run(self) -> None:
        api, patience, heard_at = self._api, self._patience, clock()
        read = partial(work_stats, api, str(self._state.session.get("environment_id")))
        await asyncio.sleep(patience.answer)
        while self.is_current:
            try:
                stats = await patiently(api, patience, read)
            except ApiError:
                stats = {}
            self.is_missing = stats.get("workers_polling") == 0
            heard_at = clock() if stats.get("workers_polling") else heard_at
            # A worker that has taken the work may be too busy to poll.
            is_taken = bool(stats) and not number(stats.get("depth"))
            self.has_given_up = clock() - heard_at >= (patience.busy_worker if is_taken else patience.outage)
            await asyncio.sleep(patience.late * crowding(api))
