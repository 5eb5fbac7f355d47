"""Keeping secrets out of everything that is printed."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ant_cli.values import EnvValue, Json, JsonObject, as_object, map_text

MASK = "***"

SECRET_KEY = re.compile(r"(token|secret|secret_value|password|api[-_]?key)$", re.IGNORECASE)
# Much quicker to search for than a whole word, so it is tried first.
MAYBE_TOKEN = re.compile(r"(sk-ant-|gh[pousr]_|github_pat_|xox[abprs]-)[\w-]{8,}")
# In JSON, a token at the start of a line of text follows the end of an escape.
KNOWN_TOKEN = re.compile(r"(?:\b|(?<=\\[nrt])|(?<=\\u\w{4}))" + MAYBE_TOKEN.pattern)
# Up to the last `@`, since people leave one in a password unescaped.
_URL_USER = re.compile(r"(?<=://)[^/\s]+(?=@)")
# Stops at a quote or an escape, so it is safe to replace in JSON text. Unbounded, it would keep a
# backtracking point for every character of a long word.
_URL_LOGIN = re.compile(r'(?<=://)[^/\s"\\:]*+:(?:[^/\s"\\]|\\u){1,8192}(?=@)')
_SECRET_PARAMETER = re.compile(
    r"([?&][\w-]{0,40}(?:token|secret|password|key|sig|signature|auth)=)[^&#\s]+", re.IGNORECASE
)
# Hosted MCP servers often carry the credential in the query or in a long path segment.
_OPAQUE_URL_PART = re.compile(r"(?<==)[^&#]+|(?<=/)(?=[\w=-]*\d)[\w=-]{32,}")
_FREE_TEXT = {
    *("description", "system", "instructions", "metadata", "allowed_domains", "blocked_domains", "title"),
    *("text", "content", "input", "message", "explanation", "deny_message"),
}
# Checks, filters and scripts match on these, and an eval's judge runs in the region that an export names.
_IDENTIFYING = re.compile(r"(\w+_)?(type|id|ids|name|version|agent|geo)")
REPEAT_SETTINGS = ("session.updated", "session.error")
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


def passwords_in(text: str) -> list[str]:
    """Those of its URLs."""
    return [login.partition(":")[2] for login in _URL_LOGIN.findall(text)]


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


@dataclass(frozen=True)
class Secrets:
    """What is secret in one project. Whatever the server returns passes through this before it is shown."""

    variables: Sequence[EnvValue] = field(default=(), repr=False)
    # Secret whatever their key, as are the tokens that this command holds.
    credentials: Sequence[str] = field(default=(), repr=False)
    # Which of a server's object's fields have come from `!env`, or None if it is not one of the project's.
    fields_of: Callable[[JsonObject], Collection[str] | None] | None = None
    # What today's files spell out, and so is no secret in any field.
    written: Collection[str] = ()

    @cached_property
    def values(self) -> list[str]:
        """Those that are long enough to look for in free text. Longest first, in case one holds another."""
        hidden = (str(it) for it in self.variables if it.is_set and not _IDENTIFYING.fullmatch(it.key))
        # The server lower-cases hosts.
        spellings = {text for it in (*hidden, *self.credentials) for text in (it, it.lower())}
        return sorted((text for text in spellings if len(text) >= SHORTEST_SECRET), key=len, reverse=True)

    def including(self, *credentials: str) -> "Secrets":
        return replace(self, credentials=(*self.credentials, *credentials))

    def scrub(self, text: str) -> str:
        for secret in self.values:
            text = text.replace(secret, MASK)
        return text

    def mask(self, stored: Json) -> Json:
        """A server's object. Ids and names stay, wherever they came from."""
        is_plain = not (self.variables or self.values or self.fields_of)
        return mask_value(stored if is_plain else self._masked(stored, "", ()))

    def mask_event(self, event: JsonObject) -> JsonObject:
        """What was said loses only known secrets. The session's own events can repeat its definition."""
        return as_object(self.mask(event) if event.get("type") in REPEAT_SETTINGS else self._scrubbed(event))

    def _scrubbed(self, value: Json, key: str = "") -> Json:
        if isinstance(value, dict) and key != "input":
            return {name: self._scrubbed(member, name) for name, member in value.items()}
        if isinstance(value, list):
            return [self._scrubbed(item, key) for item in value]
        return map_text(value, self.scrub) if key in _FREE_TEXT else value

    def _masked(self, value: Json, path: str, fields: Collection[str]) -> Json:
        if isinstance(value, list):
            return [self._masked(item, path, fields) for item in value]
        if isinstance(value, dict):
            if self.fields_of and (own := self.fields_of(value)) is not None:
                path, fields = "", own
            return {k: self._masked(it, f"{path}.{k}".lstrip("."), fields) for k, it in value.items()}
        steps = path.split(".")
        if not (value and isinstance(value, str)):
            return value
        is_free = _is_address(steps[-1]) or not _FREE_TEXT.isdisjoint(steps)
        is_identifying = not is_free and steps[-2:] != ["model", "id"] and _IDENTIFYING.fullmatch(steps[-1])
        if path in fields and value not in self.written and not is_identifying:
            return shown if (shown := conceal(value, self.variables)).startswith("!env ") else MASK
        return self.scrub(conceal(value, self.variables)) if is_free and steps[-1] != "type" else value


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
        yield from passwords_in(value)
    elif isinstance(value, str) and SECRET_KEY.search(key):
        yield value
