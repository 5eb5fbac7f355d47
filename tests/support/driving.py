"""Using the layers under the commands directly."""

import asyncio
import os

from ant_cli.api.client import Api
from ant_cli.api.credentials import emulator_credentials


def with_api(steps):
    """Runs `steps(api)` against the test's server."""

    async def connected():
        api = Api(emulator_credentials(os.environ["ANTHROPIC_BASE_URL"]), 32, lambda exchange: None)
        try:
            return await steps(api)
        finally:
            await api.close()

    return asyncio.run(connected())
