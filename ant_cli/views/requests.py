"""What the user hears of single requests: each one under --debug, and otherwise only long waits."""

import time

from ant_cli.api.client import Exchange
from ant_cli.problems import notice
from ant_cli.views.screen import Screen

_NOTICEABLE_SECONDS = 1
_QUIET_SECONDS = 15


class RequestLog:
    def __init__(self, screen: Screen, *, debug: bool) -> None:
        self._screen = screen
        self._debug = debug
        self._quiet_until = 0.0

    def __call__(self, exchange: Exchange) -> None:
        request, wait = exchange.request, exchange.retry_in
        if self._debug:
            # Headers and bodies can hold secrets, so neither is logged.
            milliseconds = (time.monotonic() - exchange.started) * 1000
            answer = f"{exchange.status or 'no answer'} in {milliseconds:.0f} ms {exchange.request_id}"
            retry = "" if wait is None else f"; retrying in {wait:.1f} s"
            self._screen.err.say(f"debug: {request.method} {request.path} → {answer.strip()}{retry}", "dim")
        elif wait and wait >= _NOTICEABLE_SECONDS and time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _QUIET_SECONDS
            why = {429: "the API's rate limit was reached", None: "the API did not answer"}.get(
                exchange.status, f"the API answered {exchange.status}"
            )
            self._screen.problems([notice(f"{why}; trying again in {wait:.0f} s")])
