"""Failures that a user can act on. Their messages are shown as they are."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class PasserbyError(Exception):
    """Something in the request, the data or the set-up is wrong."""


class ForbiddenError(PasserbyError):
    """The caller may not do this."""


class NotFoundError(PasserbyError):
    """The thing named does not exist."""


class ConflictError(PasserbyError):
    """The request is sound, but not in the present state."""


class UnavailableError(PasserbyError):
    """The same request may work a little later."""


def explain(error: "ValidationError") -> str:
    """One line that names the wrong keys."""
    problems = (
        (".".join(map(str, problem["loc"]))[:200], problem["msg"].removeprefix("Value error, "))
        for problem in error.errors()[:10]
    )
    return "; ".join(f"{key}: {message}" if key else message for key, message in problems)
