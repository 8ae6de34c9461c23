"""Copies the record from one database into another, for a backup or from one."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from index.store import schema
from index.store.database import Database

_ROWS_AT_ONCE = 2000
# Jobs and sessions belong to the running service, cameras' and addresses' URLs are secrets, and indexes are made again.
_LEFT_OUT = (
    schema.camera_secrets,
    schema.camera_workers,
    schema.jobs,
    schema.sessions,
    schema.address_urls,
    schema.job_items,
    schema.loose_files,
    schema.codebooks,
    schema.code_blocks,
    schema.remote_indexes,
)
_SOURCE = "source"


def copy_record(source: Database, target: sa.Connection) -> None:
    """Replace all that `target` holds by one moment of `source`. `target` comes from `Database.bulk_write`."""
    for table in reversed(schema.metadata.sorted_tables):
        target.execute(table.delete())
    tables = [table for table in schema.metadata.sorted_tables if table not in _LEFT_OUT]
    with _without_indexes(target, tables):
        if source.engine.name == target.engine.name == "sqlite":
            _copy_within_sqlite(source, target, tables)
        else:
            _copy_by_rows(source, target, tables)
    # An unfinished video keeps its place, and is read on from there when it is added again.
    target.execute(schema.footage.update().values(job=None, checkpoint=None))
    target.execute(schema.cameras.update().values(worker=None, lease_until=None))
    target.execute(schema.models.update().values(job=None))
    target.execute(schema.state.update().values(next_fingerprint=None))


@contextmanager
def _without_indexes(target: sa.Connection, tables: list[sa.Table]) -> Iterator[None]:
    """Sorting a column once is several times as quick as keeping it in order row by row."""
    indexes = [index for table in tables for index in table.indexes]
    for index in indexes:
        index.drop(target)
    yield
    for index in indexes:
        index.create(target)


def _rows_of(table: sa.Table) -> sa.Select:
    """In the order of the key, so that each row is appended."""
    # The target numbers audit entries itself, or PostgreSQL's counter would fall behind them.
    return sa.select(*(column for column in table.columns if column is not schema.audit.c.id)).order_by(
        *table.primary_key
    )


def _copy_within_sqlite(source: Database, target: sa.Connection, tables: list[sa.Table]) -> None:
    """No row passes through Python. The transaction sees the source as it was at its first read."""
    target.exec_driver_sql(f"ATTACH ? AS {_SOURCE}", (str(source.engine.url.database),))
    for table in tables:
        rows = _rows_of(table)
        reading = rows.compile(target, schema_translate_map={None: _SOURCE}, render_schema_translate=True)
        names = ", ".join(f'"{column.name}"' for column in rows.selected_columns)
        target.exec_driver_sql(f'INSERT INTO main."{table.name}" ({names}) {reading}')


def _copy_by_rows(source: Database, target: sa.Connection, tables: list[sa.Table]) -> None:
    with source.snapshot() as snapshot:
        for table in tables:
            query = _rows_of(table).execution_options(yield_per=_ROWS_AT_ONCE)
            for rows in snapshot.execute(query).mappings().partitions():
                target.execute(table.insert(), [dict(row) for row in rows])
