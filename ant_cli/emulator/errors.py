"""The two ways to fail: the emulator cannot run, or the API says no."""

from typing import Any

_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
}


class EmulatorError(Exception):
    """The emulator cannot start or use its database. The text is written for users."""


class Refusal(Exception):
    """An error response. Messages name fields but never quote their values, which may be secrets."""

    def __init__(
        self, status: int, message: str, code: str | None = None, *, kind: str | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.headers: dict[str, str] = {}
        self.kind = kind or _ERROR_TYPES.get(status, "invalid_request_error")

    def envelope(self, request_id: str) -> dict[str, object]:
        error: dict[str, object] = {"type": self.kind, "message": str(self)}
        if self.code:
            error["details"] = {"error_code": self.code}
        return {"type": "error", "error": error, "request_id": request_id}


def invalid(path: str, problem: str, code: str | None = None) -> Refusal:
    return Refusal(400, f"{path or 'body'}: {problem}", code)


def found(record: dict[str, Any] | None, description: str) -> dict[str, Any]:
    if record is None:
        raise Refusal(404, f"{description} not found")
    return record
