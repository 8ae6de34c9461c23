"""Packs chosen items as a ZIP for someone outside: their files, a table, a page to print, and checksums."""

import base64
import csv
import hashlib
import io
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cache
from typing import IO, Literal

import sqlalchemy as sa

from index.ingest import renditions
from index.parts import Parts
from index.store import cameras
from index.store.database import Row, chunks
from index.store.items import get_items, missing
from index.store.schema import now, recordings
from models.detection.detector import Detector
from models.support.errors import UnavailableError
from models.support.progress import Report

Bystanders = Literal["masked", "shown"]
TABLE, PAGE, CHECKSUMS = "results.csv", "index.html", "SHA256SUMS"
COLUMNS = (
    *("picture", "id", "score", "description", "filename", "camera", "captured_at", "last_seen_at"),
    *("first_seen", "last_seen", "seconds", "local_time", "timezone", "source_sha256", "reference", "bystanders"),
)
# Named by place and id, so that no user's text becomes a path.
_PATHS = {"picture": "{}.jpg", "scene": "scenes/{}.jpg", "clip": "clips/{}.mp4"}


@dataclass(frozen=True)
class Export:
    scores: Mapping[int, float | None]  # by id, in the order wanted
    description: str | None = None
    bystanders: Bystanders = "masked"
    reference: str | None = None


@dataclass
class _Entry:
    """One chosen id. It has no item if that has been erased since."""

    id: int
    item: Row | None = None
    zone: tzinfo | None = None
    source_digest: str | None = None
    checksums: dict[str, str] = field(default_factory=dict)  # by path, the picture first
    previews: dict[str, bytes] = field(default_factory=dict)  # by kind


def write_export(
    parts: Parts, found: Mapping[int, Row], export: Export, out: IO[bytes], actor: str, report: Report
) -> list[int]:
    """Gives the ids that have been erased since they were chosen. The table and the page say so for each."""
    if not found:
        raise missing(next(iter(export.scores)))
    with zipfile.ZipFile(out, "w") as archive:
        entries = _write_items(parts, found, export, archive, report)
        if not (ids := [entry.id for entry in entries if entry.item]):
            raise missing(entries[0].id)
        checksums = {path: digest for entry in entries for path, digest in entry.checksums.items()}
        checksums[TABLE] = _write(archive, TABLE, [_table(entries, export)])
        checksums[PAGE] = _write(archive, PAGE, _page(entries, export, actor, parts.zone, checksums[TABLE]))
        archive.writestr(CHECKSUMS, "".join(f"{digest}  {path}\n" for path, digest in checksums.items()))
    choices = {"bystanders": export.bystanders, "reference": export.reference, "description": export.description}
    parts.audit.note(actor, "export", ids=ids, **choices)
    if export.bystanders == "shown":
        # It must be on the disk before anything is handed over.
        parts.audit.flush()
    return [entry.id for entry in entries if not entry.item]


def _write_items(
    parts: Parts, found: Mapping[int, Row], export: Export, archive: zipfile.ZipFile, report: Report
) -> list[_Entry]:
    # Imported late, so that a server neither waits for OpenCV and PyAV nor holds them.
    from index.search.exhibits import Exhibits

    exhibits = Exhibits(parts, _detector(parts) if export.bystanders == "masked" else None)
    zone_of = cache(lambda camera: cameras.look_up(parts.database, camera, parts.zone).zone)
    digests, entries = _source_digests(parts, found.values()), []
    for place, item_id in enumerate(export.scores, start=1):
        entries.append(entry := _Entry(item_id))
        item = found.get(item_id)
        while item and not (files := exhibits.of(item)):
            item = _renewed(parts, item)
        if item:
            entry.item, entry.zone, entry.source_digest = item, zone_of(item.camera), digests.get(item.recording)
            for kind, content in files.items():
                path = _PATHS[kind].format(f"{place:04}-{item_id}")
                entry.checksums[path] = _write(archive, path, [content])
            entry.previews = {kind: renditions.preview(content) for kind, content in files.items() if kind != "clip"}
        report("exporting", place, len(export.scores))
    return entries


def _renewed(parts: Parts, item: Row) -> Row | None:
    """Someone who is still in view may have been given better files since they were looked up."""
    again = get_items(parts.database, [item.id]).get(item.id)
    return again if again and again != item and again.camera == item.camera else None


def _detector(parts: Parts) -> Detector:
    try:
        return parts.detector()
    except UnavailableError as error:
        raise UnavailableError(f"Bystanders cannot be masked, so nothing was exported. {error}") from error


def _source_digests(parts: Parts, items: Iterable[Row]) -> dict[int, str | None]:
    query, ids = sa.select(recordings.c.id, recordings.c.digest), list({item.recording for item in items})
    rows = (row for some in chunks(ids) for row in parts.database.rows(query.where(recordings.c.id.in_(some))))
    return {row.id: row.digest for row in rows}


def _write(archive: zipfile.ZipFile, path: str, pieces: Iterable[bytes]) -> str:
    """Gives the file's SHA-256."""
    digest = hashlib.sha256()
    with archive.open(zipfile.ZipInfo(path, now().astimezone().timetuple()[:6]), "w") as file:
        for piece in pieces:
            file.write(piece)
            digest.update(piece)
    return digest.hexdigest()


def _table(entries: Sequence[_Entry], export: Export) -> bytes:
    table = csv.DictWriter(text := io.StringIO(), COLUMNS)
    table.writeheader()
    for entry in entries:
        if not (item := entry.item):
            table.writerow({"picture": "no longer in the gallery", "id": entry.id})
            continue
        texts = {"description": export.description, "filename": item.filename, "camera": item.camera}
        times = {"captured_at": item.captured_at, "last_seen_at": item.last_seen_at}
        table.writerow(
            {"picture": next(iter(entry.checksums)), "id": item.id, "score": export.scores[item.id]}
            | {name: _as_text(cell) for name, cell in (texts | {"reference": export.reference}).items()}
            | {name: at.isoformat() for name, at in times.items() if at}
            | {name: (item.source or {}).get(name) for name in ("first_seen", "last_seen", "seconds")}
            | {"local_time": item.captured_at and _in_zone(item.captured_at, entry.zone).isoformat()}
            | {"timezone": entry.zone, "source_sha256": entry.source_digest, "bystanders": export.bystanders}
        )
    # The mark tells Excel that this is UTF-8.
    return text.getvalue().encode("utf-8-sig")


def _as_text(cell: str | None) -> str | None:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell and cell.lstrip()[:1] in ("=", "+", "-", "@", "") else cell


def _page(entries: Sequence[_Entry], export: Export, actor: str, zone: tzinfo, table_digest: str) -> Iterable[bytes]:
    from jinja2 import Environment, PackageLoader

    templates = Environment(loader=PackageLoader("index.search", "."), autoescape=True, trim_blocks=True)
    templates.filters |= {"local": _local, "offset": _offset, "base64": lambda jpeg: base64.b64encode(jpeg).decode()}
    facts = {"actor": actor, "now": now(), "zone": zone, "table": TABLE, "table_digest": table_digest}
    pieces = templates.get_template("export.html").generate(entries=entries, export=export, **facts)
    return (piece.encode(errors="replace") for piece in pieces)


def _in_zone(moment: datetime, zone: tzinfo | None) -> datetime:
    try:
        return moment.astimezone(zone)
    except OverflowError:
        # Within a day of the year 1 or 9999, there may be no local time.
        return moment


def _local(moment: datetime, zone: tzinfo) -> str:
    """Such as `2027-03-01 14:20:00 +01:00 (Europe/Berlin)`."""
    local = _in_zone(moment, zone)
    return f"{local.date()} {local:%H:%M:%S} {local.isoformat(timespec='seconds')[19:]} ({local.tzinfo})"


def _offset(seconds: float) -> str:
    """As a video player shows it, such as `0:01:07.4`."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
