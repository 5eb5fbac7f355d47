"""The lockfile's hashes, byte for byte as the official tool, a Go program, computes them."""

import hashlib
import json
from collections.abc import Mapping
from decimal import Decimal

from ant_cli.kinds import Kind
from ant_cli.values import Json, JsonObject, is_empty

_COMPUTED = (("id",), ("type",), ("created_at",), ("updated_at",), ("archived_at",))
_GO_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}
_DIGITS = 32
_encode = json.JSONEncoder(ensure_ascii=False).encode


def body_hash(body: Json) -> str:
    # A lone surrogate can come only from a server's JSON, and Go reads one as U+FFFD.
    encoded = canonical_json(body).encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
    return hashlib.sha256(b"%d:%s" % (len(encoded), encoded)).hexdigest()[:_DIGITS]


def remote_hash(kind: Kind, stored: JsonObject) -> str:
    for path in (*_COMPUTED, *kind.unhashed):
        stored = _without(stored, path)
    return body_hash(_without_empty_members(stored))


def skill_hash(folder: str, title: str, files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256(f"dir:{folder}\0title:{title}\0".encode())
    for path in sorted(files):
        digest.update(f"path:{path}\0size:{len(files[path])}\0".encode())
        digest.update(files[path])
        digest.update(b"\0")
    return digest.hexdigest()[:_DIGITS]


def canonical_json(value: Json) -> str:
    return escape_like_go(_compact(value))


def escape_like_go(json_text: str) -> str:
    return json_text.translate(_GO_ESCAPES)


def _compact(value: Json) -> str:
    match value:
        case dict():
            return "{" + ",".join(f"{_compact(key)}:{_compact(value[key])}" for key in sorted(value)) + "}"
        case list():
            return "[" + ",".join(map(_compact, value)) + "]"
        case float():
            return _go_float(value)
    return _encode(value)


def _go_float(number: float) -> str:
    if number.is_integer() and abs(number) < 2**53:
        return str(int(number))
    shortest = Decimal(repr(number)).normalize()
    exponent = shortest.adjusted()
    if -4 <= exponent < 6:
        return f"{shortest:f}"
    return f"{shortest.scaleb(-exponent):f}e{exponent:+03d}"


def _without(value: Json, path: tuple[str, ...]) -> Json:
    if isinstance(value, list):
        return [_without(item, path) for item in value]
    if not isinstance(value, dict) or path[0] not in value:
        return value
    if len(path) == 1:
        return {key: member for key, member in value.items() if key != path[0]}
    return {**value, path[0]: _without(value[path[0]], path[1:])}


def _without_empty_members(value: Json) -> Json:
    if isinstance(value, list):
        return [_without_empty_members(item) if isinstance(item, dict) else item for item in value]
    if not isinstance(value, dict):
        return value
    cleaned = {key: _without_empty_members(member) for key, member in value.items()}
    return {key: member for key, member in cleaned.items() if not is_empty(member)}
