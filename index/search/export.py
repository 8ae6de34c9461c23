"""Packs chosen items as a ZIP of their pictures, scenes and clips, and a table."""

import csv
import io
import zipfile
from collections.abc import Mapping
from typing import IO

from index.ingest.renditions import full_view
from index.parts import Parts
from index.store.database import Row
from index.store.items import missing

COLUMNS = ("picture", "id", "score", "description", "filename", "camera", "captured_at", "last_seen_at")
IN_VIDEO = ("first_seen", "last_seen")


def write_export(
    parts: Parts,
    found: Mapping[int, Row],
    scores: Mapping[int, float | None],
    description: str | None,
    out: IO[bytes],
    actor: str,
) -> list[int]:
    """Gives the ids that have been erased since they were chosen. The table has a row that says so for each."""
    gone = []
    table = csv.writer(text := io.StringIO())
    table.writerow((*COLUMNS, *IN_VIDEO))
    with zipfile.ZipFile(out, "w") as archive:
        for place, (item_id, score) in enumerate(scores.items(), start=1):
            # Named by place and id, so that no user's text becomes a path.
            name = f"{place:04}-{item_id}"
            if (item := found.get(item_id)) and (files := _files(parts, item, name)):
                for path, content in files.items():
                    archive.writestr(path, content)
                texts = map(_as_text, (description, item.filename, item.camera))
                table.writerow((f"{name}.jpg", item_id, score, *texts, *_times(item)))
            else:
                gone.append(item_id)
                table.writerow(("no longer in the gallery", item_id))
        # The mark tells Excel that this is UTF-8.
        archive.writestr("results.csv", text.getvalue().encode("utf-8-sig"))
    if len(gone) == len(scores):
        raise missing(gone[0])
    parts.audit.note(actor, "export", ids=[item_id for item_id in scores if item_id not in gone])
    return gone


def _files(parts: Parts, item: Row, name: str) -> dict[str, bytes]:
    """By their paths in the archive. There are none if the item has just been erased."""
    try:
        files = {f"{name}.jpg": full_view(parts.storage.picture(item.digest).read_bytes())}
        if item.scene:
            files[f"scenes/{name}.jpg"] = parts.storage.scene(item.scene).read_bytes()
        if item.clip:
            files[f"clips/{name}.mp4"] = parts.storage.clip(item.clip).read_bytes()
    except FileNotFoundError:
        return {}
    return files


def _as_text(cell: str | None) -> str | None:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell and cell.lstrip()[:1] in ("=", "+", "-", "@", "") else cell


def _times(item: Row) -> list[object]:
    moments = [at and at.isoformat() for at in (item.captured_at, item.last_seen_at)]
    return [*moments, *((item.source or {}).get(name) for name in IN_VIDEO)]
