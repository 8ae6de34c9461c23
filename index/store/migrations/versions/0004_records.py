"""Cameras and recordings as records, filled from the items and jobs. Also corrections, clips and sessions."""

import secrets
import unicodedata
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _add_columns()
    _add_tables()
    connection, tables = op.get_bind(), sa.MetaData()
    tables.reflect(connection)
    _fill_cameras(connection, tables.tables)
    _fill_recordings(connection, tables.tables)
    _link_jobs(connection, tables.tables)


def _add_columns() -> None:
    for table, name in (
        ("state", "last_correction"),
        ("state", "last_recording"),
        ("remote_indexes", "last_correction"),
    ):
        op.add_column(table, sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    for table, name, kind in (
        ("items", "recording", sa.BigInteger),
        ("items", "clip", sa.Text),
        ("jobs", "recording", sa.BigInteger),
    ):
        op.add_column(table, sa.Column(name, kind))
        op.create_index(f"ix_{table}_{name}", table, [name])
    op.drop_index("ix_items_captured_at", "items")
    op.create_index("ix_items_captured_at", "items", ["captured_at", "camera"])
    op.add_column("models", sa.Column("job", sa.Text))
    op.add_column("loose_files", sa.Column("writer", sa.Text))
    op.add_column("loose_files", sa.Column("until", sa.BigInteger))
    op.add_column("loose_files", sa.Column("swept", sa.Boolean))


def _add_tables() -> None:
    op.create_table(
        "cameras",
        sa.Column("folded", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("set_up", sa.Boolean, nullable=False),
        sa.Column("timezone", sa.Text),
        sa.Column("rotate", sa.Integer, nullable=False),
        sa.Column("former_names", sa.JSON, nullable=False),
    )
    op.create_table(
        "recordings",
        sa.Column("id", ID, primary_key=True, autoincrement=False),
        sa.Column("upload", sa.Text, nullable=False),
        sa.Column("digest", sa.Text),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("filename", sa.Text, nullable=False),
        sa.Column("camera", sa.Text, index=True),
        sa.Column("captured_at", sa.BigInteger),
        sa.Column("added_at", sa.BigInteger, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("seconds_read", sa.Double),
        sa.Column("partly_erased", sa.Boolean),
    )
    for name in ("kind", "status"):
        op.create_index(f"ix_recordings_{name}", "recordings", [name, "id"])
    op.create_table(
        "uploads",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("recording", ID, sa.ForeignKey("recordings.id", ondelete="SET NULL"), index=True),
    )
    op.create_table(
        "corrections",
        sa.Column("item_id", ID, sa.ForeignKey("items.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("key_id", sa.Text, sa.ForeignKey("keys.id", ondelete="CASCADE")),
        sa.Column("expires_at", sa.BigInteger, nullable=False),
    )


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())


def _fill_cameras(connection: sa.Connection, tables: Any) -> None:
    """Of several spellings, the one with most items stands. The indexes learn of the others as corrections."""
    items, spellings = tables["items"], defaultdict(list)
    used = sa.select(items.c.camera).where(items.c.camera.is_not(None)).group_by(items.c.camera)
    for name in connection.scalars(used.order_by(sa.func.count().desc(), sa.func.min(items.c.id))).all():
        spellings[_fold(name)].append(name)
    for folded, names in spellings.items():
        kept = names[0].strip()
        camera = {"folded": folded, "name": kept, "set_up": False, "rotate": 0, "former_names": names}
        connection.execute(tables["cameras"].insert(), camera)
        if others := [name for name in names if name != kept]:
            renamed = sa.select(items.c.id, sa.literal(1)).where(items.c.camera.in_(others))
            connection.execute(tables["corrections"].insert().from_select(["item_id", "number"], renamed))
            connection.execute(items.update().where(items.c.camera.in_(others)).values(camera=kept))
            connection.execute(tables["state"].update().values(last_correction=1))
            connection.execute(tables["code_blocks"].delete())


def _fill_recordings(connection: sa.Connection, tables: Any) -> None:
    """One for each file that still has items, numbered by the first of them."""
    items, recordings, state = tables["items"], tables["recordings"], tables["state"]
    siblings = items.alias()
    first = sa.select(sa.func.min(siblings.c.id)).where(siblings.c.upload == items.c.upload).scalar_subquery()
    connection.execute(items.update().values(recording=first))
    first_seen = items.c.source["first_seen"].as_float()
    whole = items.c.scene.is_(None)
    columns = {
        "id": items.c.id,
        "upload": items.c.upload,
        # A scene's or a video's own bytes were not kept.
        "digest": sa.case((whole, items.c.digest)),
        "kind": sa.case((whole, "picture"), (first_seen.is_(None), "scene"), else_="video"),
        "filename": items.c.filename,
        "camera": items.c.camera,
        "captured_at": items.c.captured_at
        - sa.cast(sa.func.round(sa.func.coalesce(first_seen, 0) * 1e6), sa.BigInteger),
        "added_at": items.c.added_at,
        "status": sa.case((items.c.upload.in_(sa.select(tables["footage"].c.upload)), "unfinished"), else_="added"),
    }
    firsts = sa.select(*columns.values()).where(items.c.id == items.c.recording)
    connection.execute(recordings.insert().from_select(list(columns), firsts))
    keys = sa.select(recordings.c.upload, recordings.c.id)
    connection.execute(tables["uploads"].insert().from_select(["key", "recording"], keys))
    connection.execute(state.update().values(last_recording=state.c.last_item))
    # A video that had given nobody yet gets no recording, so no erasure would reach the frames in its checkpoint.
    connection.execute(tables["footage"].delete().where(tables["footage"].c.upload.not_in(sa.select(items.c.upload))))


def _link_jobs(connection: sa.Connection, tables: Any) -> None:
    """A finished video job gives its recording the outcome. An unfinished one finds its recording when it runs."""
    jobs, recordings = tables["jobs"], tables["recordings"]
    finished = sa.select(jobs).where(jobs.c.kind == "footage", jobs.c.finished_at.is_not(None))
    # Latest first, since a video that was broken off and sent again has the outcome of its last job.
    by_request: dict[str, int | None] = {}
    settled = set()
    for job in connection.execute(finished.order_by(jobs.c.created_at.desc())).all():
        result, mine, sent = job.result or {}, jobs.update().where(jobs.c.id == job.id), str(job.request)
        outcome = {"status": result.get("status", job.state), "error": result.get("error", job.error)}
        outcome["seconds_read"] = result.get("seconds_read")
        recording = _recording_of(connection, tables, job.id, result.get("ids", []))
        if recording is None and not result and sent in by_request:
            recording = by_request[sent]
        elif recording is None and not result.get("ids"):
            recording = _empty_recording(connection, tables, job, outcome)
        by_request[sent] = recording
        if recording is None:
            # Everyone in it has been erased, and its name, camera and time should have gone with them.
            request = {"filename": "", "camera": None, "start": None}
            connection.execute(mine.values(request=request, result=result | {"filename": ""} if result else sa.null()))
            continue
        if outcome["status"] != "duplicate" and recording not in settled:
            settled.add(recording)
            connection.execute(recordings.update().where(recordings.c.id == recording).values(outcome))
        connection.execute(mine.values(recording=recording))


def _recording_of(connection: sa.Connection, tables: Any, job_id: str, item_ids: list[int]) -> int | None:
    items, footage = tables["items"], tables["footage"]
    conditions = [items.c.upload.in_(sa.select(footage.c.upload).where(footage.c.job == job_id))]
    conditions += [items.c.id.in_(item_ids[start : start + 1000]) for start in range(0, len(item_ids), 1000)]
    found = (connection.scalar(sa.select(items.c.recording).where(condition).limit(1)) for condition in conditions)
    return next(filter(None, found), None)


def _empty_recording(connection: sa.Connection, tables: Any, job: sa.Row, outcome: dict[str, Any]) -> int:
    state, cameras, start, camera = tables["state"], tables["cameras"], job.request["start"], job.request["camera"]
    numbering = state.update().values(last_recording=state.c.last_recording + 1).returning(state.c.last_recording)
    number = connection.execute(numbering).scalar_one()
    if camera and not (known := connection.scalar(sa.select(cameras.c.name).filter_by(folded=_fold(camera)))):
        new = {"folded": _fold(camera), "name": (known := camera), "set_up": False, "rotate": 0, "former_names": []}
        connection.execute(cameras.insert(), new)
    since_1970 = start and datetime.fromisoformat(start) - datetime(1970, 1, 1, tzinfo=UTC)
    row = {"id": number, "upload": secrets.token_hex(32), "kind": "video", "filename": job.request["filename"]}
    row |= {"camera": camera and known, "added_at": job.created_at}
    row |= {"captured_at": since_1970 // timedelta(microseconds=1) if start else None}
    connection.execute(tables["recordings"].insert(), row | outcome)
    return number
