"""Says what went wrong in the same words over HTTP, in a job and in a terminal."""

import errno

import sqlalchemy as sa

from models.errors import ConflictError, NotFoundError, PasserbyError, UnavailableError

EXPECTED = (PasserbyError, OSError, sa.exc.DatabaseError)
_STATUS = {NotFoundError: 404, ConflictError: 409, UnavailableError: 503}
_FULL = "The disk is full, so this was not saved. Nothing saved earlier is harmed. Free some space and try again."


def describe(error: BaseException) -> tuple[int, str]:
    """An HTTP status and a message for one of the `EXPECTED` errors."""
    if isinstance(error, PasserbyError):
        return _STATUS.get(type(error), 422), str(error)
    if isinstance(error, OSError):
        return (507, _FULL) if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else (503, str(error))
    cause = getattr(error, "orig", error)
    if getattr(cause, "sqlite_errorname", "") == "SQLITE_FULL":
        return 507, _FULL
    return 503, f"The database cannot be used: {cause}"
