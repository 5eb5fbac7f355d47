"""A local server for the Managed Agents API. It shares no code with the client, so it can check it.

A request passes through `server` (uvicorn), `app` (HTTP) and then one handler from
`resources`, which runs inside one `store` transaction. To serve more of the API, add a module to
`resources` and list it in `app`.

Sessions need no background work. `turns` works out ahead of time what will happen, `resources.playback`
stores that in the `timeline` with release times, and handlers and `streams` show what has been released.
"""

from .app import create_app
from .errors import EmulatorError
from .placeholders import add_placeholder
from .server import serve
from .store import Store

__all__ = ["EmulatorError", "Store", "add_placeholder", "create_app", "serve"]
