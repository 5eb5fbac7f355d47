"""What the user hears of single requests: each one under --debug, and otherwise only long waits."""

import json
import time
from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from ant_cli.api.client import Exchange
from ant_cli.problems import notice
from ant_cli.redaction import mask_value
from ant_cli.views.text import printable, shorten

if TYPE_CHECKING:
    from ant_cli.views.screen import Screen

_NOTICEABLE_SECONDS = 1
_QUIET_SECONDS = 15
_LONGEST_BODY = 2000


class RequestLog:
    def __init__(self, screen: Callable[[], "Screen"], *, debug: bool) -> None:
        """The screen is asked for only when there is something to say, since Rich is slow to import."""
        self._screen = screen
        self._debug = debug
        self._quiet_until = 0.0

    def __call__(self, exchange: Exchange) -> None:
        request, wait = exchange.request, exchange.retry_in
        if self._debug:
            # Headers hold the credentials, so they are never logged.
            milliseconds = (time.monotonic() - exchange.started) * 1000
            answer = f"{exchange.status or 'no answer'} in {milliseconds:.0f} ms {exchange.request_id}"
            query = f"?{urlencode(request.params, doseq=True, safe='[]')}" if request.params else ""
            retry = "" if wait is None else f"; retrying in {wait:.1f} s"
            self._screen().err.say(
                f"debug: {request.method} {request.path}{query} → {answer.strip()}{retry}", "dim"
            )
            if request.json is not None:
                body = printable(json.dumps(mask_value(request.json), ensure_ascii=False))
                self._screen().err.say(f"debug:   {shorten(body, _LONGEST_BODY)}", "dim")
        elif wait and wait >= _NOTICEABLE_SECONDS and time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _QUIET_SECONDS
            why = {429: "the API's rate limit was reached", None: "the API did not answer"}.get(
                exchange.status, f"the API answered {exchange.status}"
            )
            self._screen().problems([notice(f"{why}; trying again in {wait:.0f} s")])
