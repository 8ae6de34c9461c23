"""Writes files without holding the write lock, yet so that neither a kill nor an erasure leaves one astray.

A writer first claims the names in `loose_files`, then writes the files, and then commits the rows that own them. A
sweep that takes a claimed file marks the claim as `swept`, and the writer, which looks before it commits, starts again.
"""

import secrets
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import IO, TypeVar

import sqlalchemy as sa

from index.store.database import Database, Row
from index.store.files import Storage
from index.store.schema import loose_files, now

T = TypeVar("T")
Files = Mapping[Path, bytes | IO[bytes]]
# How long sweeps leave a claim alone. It doubles at each new start, so that the slowest write gets through.
PATIENCE = timedelta(seconds=30)


def note(connection: sa.Connection, names: Collection[str]) -> None:
    """Have the next sweep remove these files, unless an item owns them."""
    if names:
        connection.execute(loose_files.insert(), [{"digest": name} for name in names])


def claim(connection: sa.Connection, names: Collection[str], patience: timedelta = PATIENCE) -> str:
    writer = secrets.token_hex(4)
    if names:
        claiming = loose_files.insert().values(writer=writer, until=now() + patience, swept=False)
        connection.execute(claiming, [{"digest": name} for name in names])
    return writer


def write_then(
    database: Database,
    storage: Storage,
    names: Collection[str],
    files: Callable[[sa.Connection], Files],
    commit: Callable[[sa.Connection, Row], T],
    patience: timedelta = PATIENCE,
) -> T:
    """Store the `files` of these names, and then run `commit` in a transaction during which all are there."""
    while True:
        with database.write() as (connection, _):
            writer, wanted = claim(connection, names, patience), files(connection)
        mine = loose_files.c.writer == writer
        standing = sa.select(sa.func.count()).where(mine, ~loose_files.c.swept)
        try:
            try:
                storage.put_all(wanted, writer)
            except FileNotFoundError:
                # A sweep takes half-written files too.
                if database.rows(standing)[0][0] == len(names):
                    raise
            with database.write() as (connection, current):
                whole = connection.scalar(standing) == len(names)
                if whole:
                    connection.execute(loose_files.delete().where(mine))
                    return commit(connection, current)
            patience *= 2
        except BaseException:
            # On a full disk even this may fail. The claims then run out by themselves.
            with suppress(sa.exc.DBAPIError), database.write() as (connection, _):
                connection.execute(loose_files.update().where(mine).values(until=None))
            raise
