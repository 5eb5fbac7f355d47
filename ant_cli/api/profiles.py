"""Profiles, as the official tool stores them."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ant_cli.atomic import write_atomically
from ant_cli.problems import Location, closest, failure
from ant_cli.values import JsonObject, as_object

_LOG_IN = "log in again with the official tool's `ant auth login`"


@dataclass(frozen=True)
class Profile:
    name: str
    config_path: Path
    config: JsonObject

    @property
    def authentication(self) -> JsonObject:
        return as_object(self.config.get("authentication"))

    @property
    def token_path(self) -> Path:
        default = self.config_path.parents[1] / "credentials" / self.config_path.name
        return Path(str(self.authentication.get("credentials_path") or default)).expanduser()

    def read_token(self) -> JsonObject:
        return _read_json(self.token_path, 0o077, "read", "600") if os.path.exists(self.token_path) else {}

    def write_token(self, token: JsonObject) -> None:
        try:
            write_atomically(self.token_path, json.dumps(token, indent=2).encode() + b"\n", mode=0o600)
        except OSError as error:
            message = f"the renewed token cannot be saved: {error.strerror}"
            raise failure(message, f"make it writable, and {_LOG_IN}", Location(self.token_path)) from None


def named_profile(environment: Mapping[str, str], name: str) -> Profile:
    configs = _config_folder(environment) / "configs"
    path = configs / f"{name}.json"
    if not re.fullmatch(r"[^/\\.\0][^/\\\0]*", name) or not os.path.exists(path):
        names = sorted(file.stem for file in configs.glob("*.json"))
        near = closest(name, names)
        remedy = f"did you mean {near}?" if near else f"the profiles are: {', '.join(names) or 'none'}"
        raise failure(f"there is no profile called {name} in {configs}", remedy)
    return Profile(name, path, _read_json(path, 0o022, "write", "644"))


def active_profile(environment: Mapping[str, str]) -> Profile | None:
    folder = _config_folder(environment)
    try:
        name = (folder / "active_config").read_text("utf-8-sig", errors="replace").strip()
    except OSError:
        name = ""
    if not name and not os.path.exists(folder / "configs/default.json"):
        return None
    return named_profile(environment, name or "default")


def _config_folder(environment: Mapping[str, str]) -> Path:
    if folder := environment.get("ANTHROPIC_CONFIG_DIR"):
        return Path(folder)
    if os.name == "nt" and (roaming := environment.get("APPDATA")):
        return Path(roaming, "Anthropic")
    return Path.home() / ".config" / "anthropic"


def _read_json(path: Path, forbidden_bits: int, verb: str, mode: str) -> JsonObject:
    try:
        if os.name == "posix" and path.stat().st_mode & forbidden_bits:
            raise failure(
                f"other users can {verb} this file, so it is not used", f"chmod {mode} it", Location(path)
            )
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise failure(f"cannot be read: {error.strerror}", "check its permissions", Location(path)) from None
    except ValueError as error:
        raise failure(
            "the file is not valid JSON", _LOG_IN, Location(path, getattr(error, "lineno", None))
        ) from None
    return as_object(data)
