"""Failures that a user can act on. Their messages are shown as they are."""

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pydantic import ValidationError

# Programs act on these, so none may be renamed. docs/developers.md says what each means.
Code = Literal[
    "bad_description",
    "bad_picture",
    "bad_video",
    "conflict",
    "disk_full",
    "forbidden",
    "internal",
    "invalid",
    "is_picture",
    "is_video",
    "malformed",
    "method_not_allowed",
    "model_changed",
    "no_calibration",
    "nobody_found",
    "not_changed",
    "not_found",
    "overloaded",
    "since_after_until",
    "timeout",
    "too_large",
    "unauthorized",
    "unavailable",
    "unknown_field",
]
# How many wrong fields one message names.
MOST_PROBLEMS = 10


class PasserbyError(Exception):
    """Something in the request, the data or the set-up is wrong."""

    code: Code = "invalid"

    def __init__(self, *arguments: object, code: Code | None = None) -> None:
        super().__init__(*arguments)
        if code:
            self.code = code


class ForbiddenError(PasserbyError):
    """The caller may not do this."""

    code: Code = "forbidden"


class NotFoundError(PasserbyError):
    """The thing named does not exist."""

    code: Code = "not_found"


class ConflictError(PasserbyError):
    """The request is sound, but not in the present state."""

    code: Code = "conflict"


class UnavailableError(PasserbyError):
    """The same request may work a little later."""

    code: Code = "unavailable"


def explain(error: "ValidationError") -> str:
    """One line that names the wrong keys."""
    problems = (
        (".".join(map(str, problem["loc"]))[:200], problem["msg"].removeprefix("Value error, "))
        for problem in error.errors()[:MOST_PROBLEMS]
    )
    return "; ".join(f"{key}: {message}" if key else message for key, message in problems)
