"""Connections and transactions."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa
from filelock import FileLock

from index.store import schema
from models.support.errors import PasserbyError

T = TypeVar("T")
Row = sa.Row[*tuple[Any, ...]]
BUSY_SECONDS = 60
# The first with RETURNING.
_OLDEST_SQLITE = (3, 35)
# Enough to sort an index of a million items in memory.
_BULK_CACHE_KB = 128 << 10
_MIGRATION_LOCK = 0x70617373
_PRAGMAS = (
    "journal_mode=WAL",
    # With less, a power cut can undo a commit that was acknowledged.
    "synchronous=FULL",
    "foreign_keys=ON",
    # Overwrites what is deleted.
    "secure_delete=ON",
)
_TAKE_TURN = schema.state.update().values(id=schema.state.c.id).returning(schema.state)
_STATE = sa.select(schema.state)


class Page(NamedTuple):
    rows: Sequence[Row]
    next_cursor: str | None


class Database:
    def __init__(self, url: str | sa.URL, migration_lock: Path) -> None:
        if isinstance(url, str) and url.startswith("postgres://"):
            url = url.replace("postgres", "postgresql", 1)
        self._sqlite = sa.make_url(url).get_backend_name() == "sqlite"
        if self._sqlite and sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise PasserbyError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Passerby needs 3.35 or later. "
                "Use a newer Python, or set PASSERBY_DATABASE_URL to PostgreSQL."
            )
        options = {"connect_args": {"timeout": BUSY_SECONDS}} if self._sqlite else {"pool_pre_ping": True}
        # Parameters are users' descriptions and key hashes, which must stay out of logged errors.
        self.engine = sa.create_engine(url, pool_size=8, max_overflow=-1, hide_parameters=True, **options)
        if self._sqlite:
            sa.event.listen(self.engine, "connect", _configure_sqlite)
        # SQLite's own wait for its lock polls with long sleeps.
        self._writer = threading.Lock()
        with FileLock(migration_lock):
            self._migrate()

    def rows(self, query: sa.Executable, **parameters: Any) -> Sequence[Row]:
        with self.engine.connect() as connection:
            return connection.execute(query, parameters).all()

    def page(self, table: sa.Table, condition: sa.ColumnElement[bool], limit: int, cursor: int | None) -> Page:
        """Newest first. The cursor is an id, so no change between two pages repeats or skips a row."""
        query = sa.select(table).where(condition).order_by(table.c.id.desc()).limit(limit + 1)
        rows = self.rows(query if cursor is None else query.where(table.c.id < cursor))
        return Page(rows[:limit], str(rows[limit - 1].id) if len(rows) > limit else None)

    def state(self) -> Row:
        return self.rows(_STATE)[0]

    @contextmanager
    def write(self) -> Iterator[tuple[sa.Connection, Row]]:
        """A transaction that excludes every other writer, in any process, and the state as it begins."""
        with self._writer, self.engine.begin() as connection:
            yield connection, connection.execute(_TAKE_TURN).one()

    @contextmanager
    def bulk_write(self) -> Iterator[tuple[sa.Connection, Row]]:
        """Like `write`, for filling an empty database. This process must not use it otherwise meanwhile."""
        with self._writer:
            self.engine.dispose()
            try:
                with self.engine.begin() as connection:
                    if self._sqlite:
                        _leave_the_log(connection)
                    yield connection, connection.execute(_TAKE_TURN).one()
            finally:
                # A new connection has the usual settings again.
                self.engine.dispose()

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """A connection that sees one moment, however long it reads."""
        with self.engine.connect() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    def empty_log(self) -> None:
        """Drop the copies of deleted rows from SQLite's write-ahead log. A long reader can put this off."""
        if self._sqlite:
            with self._writer, closing(sqlite3.connect(str(self.engine.url.database), timeout=1)) as connection:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _migrate(self) -> None:
        with self.engine.begin() as connection:
            found = None
            if not self._sqlite:
                # Replicas on other machines may be starting too.
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            if sa.inspect(connection).has_table("alembic_version"):
                found = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
            if found == schema.REVISION:
                return
            if found and found > schema.REVISION:
                raise PasserbyError("This gallery was written by a later Passerby. Upgrade to open it.")
            # Alembic takes longer to import than the rest of a start does.
            from alembic import command, config

            if self._sqlite:
                # The driver starts no transaction for DDL, so a kill would leave half a schema.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "index.store:migrations")
            command.upgrade(settings, "head")


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    # SQLite's own knows only ASCII, where PostgreSQL's knows every alphabet.
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)


def _leave_the_log(connection: sa.Connection) -> None:
    """The write-ahead log would write every page twice. A rollback journal is as safe, and holds no new page."""
    connection.exec_driver_sql(f"PRAGMA cache_size=-{_BULK_CACHE_KB}")
    connection.exec_driver_sql("PRAGMA busy_timeout=0")
    # While another process has the database open, it must keep its log.
    with suppress(sa.exc.OperationalError):
        connection.exec_driver_sql("PRAGMA journal_mode=DELETE")
    connection.exec_driver_sql(f"PRAGMA busy_timeout={1000 * BUSY_SECONDS}")


def sqlite_url(path: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(path))


def chunks(values: Sequence[T], size: int = 1000) -> Iterator[Sequence[T]]:
    """A statement takes only so many parameters."""
    return (values[start : start + size] for start in range(0, len(values), size))
