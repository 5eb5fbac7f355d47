"""Using the layers under the commands directly."""

import asyncio
import os

from ant_cli.api.client import Api
from ant_cli.api.credentials import emulator_credentials
from ant_cli.sessions.driver.session import Driver


def with_api(steps):
    """Runs `steps(api)` against the test's server."""

    async def connected():
        api = Api(emulator_credentials(os.environ["ANTHROPIC_BASE_URL"]), 32, lambda exchange: None)
        try:
            return await steps(api)
        finally:
            await api.close()

    return asyncio.run(connected())


async def run_session(
    api, request, answer=None, see=lambda events: None, *, timeout=None, warn=lambda problem: None
):
    """A new session's first turn. The `timeout` counts from when the session exists."""
    async with Driver(api, warn=warn) as driver:
        await driver.start(request)
        return await driver.turn(answer, see, timeout=timeout)
