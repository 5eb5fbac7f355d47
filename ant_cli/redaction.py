"""Keeping secrets out of everything that is printed."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from ant_cli.values import EnvValue, Json, JsonObject, as_object

MASK = "***"

SECRET_KEY = re.compile(r"(token|secret|secret_value|password|api[-_]?key)$", re.IGNORECASE)
# Much quicker to search for than a whole word, so it is tried first.
MAYBE_TOKEN = re.compile(r"(sk-ant-|gh[pousr]_|github_pat_|xox[abprs]-)[\w-]{8,}")
# In JSON, a token at the start of a line of text follows the end of an escape.
KNOWN_TOKEN = re.compile(r"(?:\b|(?<=\\[nrt])|(?<=\\u\w{4}))" + MAYBE_TOKEN.pattern)
# Up to the last `@`, since people leave one in a password unescaped.
_URL_USER = re.compile(r"(?<=://)[^/\s]+(?=@)")
# Stops at a quote or an escape, so it is safe to replace in JSON text.
_URL_LOGIN = re.compile(r'(?<=://)[^/\s"\\:]*:(?:[^/\s"\\]|\\u)+(?=@)')
_SECRET_PARAMETER = re.compile(
    r"([?&][\w-]{0,40}(?:token|secret|password|key|sig|signature|auth)=)[^&#\s]+", re.IGNORECASE
)
# Hosted MCP servers often carry the credential in the query or in a long path segment.
_OPAQUE_URL_PART = re.compile(r"(?<==)[^&#]+|(?<=/)(?=[\w=-]*\d)[\w=-]{32,}")
_FREE_TEXT = ("description", "system", "instructions", "metadata", "allowed_domains", "blocked_domains")
_REPEAT_SETTINGS = ("session.updated", "session.error")
SHORTEST_SECRET = 6


def mask_text(text: str, secrets: Iterable[str] = ()) -> str:
    """Hides the given secrets, and whatever has the look of one."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            # The server lower-cases hosts.
            text = text.replace(secret, MASK).replace(secret.lower(), MASK)
    text = _mask_tokens(text)
    text = _URL_USER.sub(MASK, text) if "://" in text else text
    return _SECRET_PARAMETER.sub(rf"\1{MASK}", text) if "=" in text else text


def mask_credentials(text: str) -> str:
    """For text that is data: hides only well-known tokens and the passwords in URLs."""
    return _mask_tokens(_URL_LOGIN.sub(MASK, text) if "://" in text else text)


def _mask_tokens(text: str) -> str:
    return KNOWN_TOKEN.sub(rf"\1{MASK}", text) if MAYBE_TOKEN.search(text) else text


def mask_value(value: Json, key: str = "") -> Json:
    """Hides what its key marks as secret, and a credential anywhere."""
    match value:
        case dict():
            return {name: mask_value(member, name) for name, member in value.items()}
        case list():
            return [mask_value(item, key) for item in value]
        case EnvValue():
            return f"!env {value.name}"
        case str() if value.startswith("!env "):
            return value
        case str() if value and SECRET_KEY.search(key):
            return MASK
        case str() if _is_address(key):
            return _OPAQUE_URL_PART.sub(MASK, mask_text(value))
        case str():
            return mask_credentials(value)
    return value


def mask_stored(value: Json, variables: Callable[[], Sequence[EnvValue]]) -> Json:
    """A server's object. Ids, names and amounts stay, wherever they came from, since scripts need them."""

    def concealed(value: Json, key: str) -> Json:
        if value and (key in _FREE_TEXT or _is_address(key)):
            shown = conceal(value, variables())
            # There is no telling which address is that of a variable that is not set here.
            is_in_doubt = _is_address(key) and any(it.key == key and not it.is_set for it in variables())
            return MASK if is_in_doubt and not str(shown).startswith("!env ") else shown
        if isinstance(value, dict):
            return {name: concealed(member, name) for name, member in value.items()}
        return [concealed(item, key) for item in value] if isinstance(value, list) else value

    return mask_value(concealed(value, ""))


def mask_event(event: JsonObject) -> JsonObject:
    """What agents and people said stays whole. The session's own events can repeat its definition."""
    return as_object(mask_value(event)) if event.get("type") in _REPEAT_SETTINGS else event


def _is_address(key: str) -> bool:
    return key in ("url", "mcp_server_url", "token_endpoint")


def conceal(value: Json, variables: Sequence[EnvValue]) -> Json:
    """Puts each variable's name in place of its value, in a server's copy or in a text made from it."""
    if not variables:
        return value
    if isinstance(value, dict):
        return {name: conceal(member, variables) for name, member in value.items()}
    if isinstance(value, list):
        return [conceal(item, variables) for item in value]
    for variable in variables if isinstance(value, str) else ():
        # The server lower-cases hosts.
        if value.casefold() == variable.casefold():
            return f"!env {variable.name}"
        if len(variable) >= SHORTEST_SECRET:
            value = value.replace(variable, f"!env {variable.name}")
    return value


def secrets_in(value: Json, key: str = "") -> Iterator[str]:
    """The texts in a request that `mask_value` hides, in case the server repeats one."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield from secrets_in(member, name)
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in(item, key)
    elif isinstance(value, EnvValue):
        yield value
    elif isinstance(value, str) and _is_address(key):
        yield from _OPAQUE_URL_PART.findall(value)
        yield from (login.partition(":")[2] for login in _URL_LOGIN.findall(value))
    elif isinstance(value, str) and SECRET_KEY.search(key):
        yield value
