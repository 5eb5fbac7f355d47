"""Traces in one HTML file that loads nothing. Text from outside is in its data, and is shown only as text."""

import base64
import hashlib
import html
import json
from collections.abc import Mapping
from importlib.resources import files
from string import Template

from ant_cli.values import Json, JsonObject

_STYLES = ("theme.css", "trace.css")
_SCRIPTS = (
    "elements.js",
    "model.js",
    "address.js",
    "timeline.js",
    "panel.js",
    "summary.js",
    "search.js",
    "trace.js",
)


def trace_page(data: JsonObject) -> str:
    script = 'showTrace(document.getElementById("trace"), readData("trace"));'
    return render_page(f"{data['title']} · trace", '<main id="trace"></main>', {"trace": data}, script)


def render_page(title: str, body: str, data: Mapping[str, Json], script: str, style: str = "") -> str:
    """A page whose `script` can call `showTrace(element, readData(key))` for any trace in `data`.

    `body`, `script` and `style` are trusted, and the last two must be ASCII. So is the page, so that it
    survives any redirection.
    """
    style = _assets(*_STYLES) + style
    script = f'"use strict";\n{_assets(*_SCRIPTS)}{{{script}}}'
    return Template(_assets("page.html")).substitute(
        title=_ascii(html.escape(title)),
        body=_ascii(body),
        trace=_assets("trace.html"),
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        data="".join(_data_element(key, value) for key, value in data.items()),
    )


def _ascii(markup: str) -> str:
    return markup.encode("ascii", "xmlcharrefreplace").decode()


def _assets(*names: str) -> str:
    return "".join(files(__package__).joinpath("browser", name).read_text("ascii") for name in names)


def _data_element(key: str, value: Json) -> str:
    """One for each key, so that a page of hundreds of traces parses only the one that is opened."""
    # With no `<`, nothing in the data can end its element.
    text = json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script id="data-{_ascii(html.escape(key))}" type="application/json">{text}</script>\n'


def _hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
