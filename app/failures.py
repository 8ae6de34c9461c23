"""Says what went wrong in the same words over HTTP, in a job and in a terminal."""

from contextlib import suppress

import sqlalchemy as sa

from index.store.space import is_disk_full
from models.support.errors import Code, ConflictError, ForbiddenError, NotFoundError, PasserbyError, UnavailableError

EXPECTED: tuple[type[Exception], ...] = (PasserbyError, OSError, sa.exc.DatabaseError)
with suppress(ImportError):
    from botocore.exceptions import BotoCoreError

    EXPECTED += (BotoCoreError,)
_STATUS = {ForbiddenError: 403, NotFoundError: 404, ConflictError: 409, UnavailableError: 503}
_FULL = "The disk is full, so this was not saved. Nothing saved earlier is harmed. Free some space and try again."


def describe(error: BaseException) -> tuple[int, str]:
    """An HTTP status and a message for one of the `EXPECTED` errors."""
    if isinstance(error, PasserbyError):
        return next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 422), str(error)
    if is_disk_full(error):
        return 507, _FULL
    if isinstance(error, OSError):
        return 503, str(error)
    if not isinstance(error, sa.exc.DatabaseError):
        return 503, f"The object storage cannot be used: {error}"
    return 503, f"The database cannot be used: {error.orig}"


def code_of(error: BaseException) -> Code:
    """The code of one of the `EXPECTED` errors."""
    if isinstance(error, PasserbyError):
        return error.code
    return "disk_full" if is_disk_full(error) else "unavailable"


def is_transient(error: BaseException) -> bool:
    """Whether one of the `EXPECTED` errors lies with a disk or a server, so that the same work may succeed later."""
    lasting = (FileNotFoundError, IsADirectoryError, NotADirectoryError, sa.exc.IntegrityError, sa.exc.DataError)
    return describe(error)[0] in (503, 507) and not isinstance(error, lasting)
