"""What an unquoted YAML value means.

These are the rules of goccy/go-yaml, the official tool's reader, because a value that is read differently
gets a different hash. They are close to YAML 1.2: `on`, `8:30`, `2026-03-04` and `1e3` are text.
"""

import math
import re

from ant_cli.values import Json

_WORDS: dict[str, Json] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".inf", ".Inf", ".INF"), math.inf),
    **dict.fromkeys(("-.inf", "-.Inf", "-.INF"), -math.inf),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
_FLOAT = re.compile(r"[-+]?(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_INTEGERS = (
    (re.compile(r"[-+]?0x[0-9a-fA-F]+"), 16),
    (re.compile(r"[-+]?0b[01]+"), 2),
    (re.compile(r"[-+]?0o?[0-7]+"), 8),
    (re.compile(r"[-+]?(?:0|[1-9][0-9]{0,19})"), 10),
)
_INTEGER_RANGE = range(-(2**63), 2**64)

# People set a comment off with a second space, or one after the #, or start it with such a word.
_HASH_IN_A_SENTENCE = re.compile(r" #(?!(?i:todo|fixme|note|xxx|noqa|nosec)\b)\w")
_TWO_WORDS = re.compile(r"[^\W\d]{2}\S* +\S|\S +[^\W\d]{2}")
_PROSE_KEYS = ("description", "system", "instructions", "text", "content")


def plain_value(text: str) -> Json:
    if text in _WORDS:
        return _WORDS[text]
    if text.startswith("_"):
        return text
    digits = text.replace("_", "")
    if _FLOAT.fullmatch(digits):
        return float(digits)
    for pattern, base in _INTEGERS:
        if pattern.fullmatch(digits) and (number := int(digits, base)) in _INTEGER_RANGE:
            return number
    return text


def is_cut_by_comment(key: str, text: str, rest_of_line: str) -> bool:
    """Whether what YAML takes for a comment reads as more of the value, as in `Posts to #releases`."""
    if not _HASH_IN_A_SENTENCE.match(rest_of_line) or text.endswith((".", "!", "?")):
        return False
    is_numbered_name = key in ("name", "display_name", "title") and rest_of_line[2].isdigit()
    return key in _PROSE_KEYS or is_numbered_name or bool(_TWO_WORDS.search(text))


def as_text(value: Json) -> str:
    """A key, or a value tagged `!!str`, is read first and then spelled out: `010` gives "8"."""
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case float() if value.is_integer():
            return str(int(value))
    return str(value)
