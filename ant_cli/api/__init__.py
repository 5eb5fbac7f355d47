"""HTTP: the only package that talks to the API, or to GitHub."""

import sys
from typing import Any

# httpx would load its own command line, with rich and pygments; it does without if this is missing.
_modules: dict[str, Any] = sys.modules
_modules.setdefault("httpx._main", None)
