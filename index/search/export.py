"""Packs chosen items as a ZIP of their pictures and a table."""

import csv
import io
import zipfile
from collections.abc import Mapping
from typing import IO

from index.gallery import Gallery
from index.ingest.renditions import full_view
from index.store.database import Row
from index.store.items import get_items, missing

COLUMNS = ("picture", "id", "score", "description", "filename", "camera", "captured_at", "last_seen_at")
IN_VIDEO = ("first_seen", "last_seen")


def write_export(
    gallery: Gallery, scores: Mapping[int, float | None], description: str | None, out: IO[bytes], actor: str
) -> None:
    """Pictures are named by their place and id, so that no user's text becomes a path."""
    found = get_items(gallery.database, list(scores))
    if gone := set(scores) - set(found):
        raise missing(min(gone))
    gallery.audit.note(actor, "export", ids=list(scores))
    table = csv.writer(text := io.StringIO())
    table.writerow((*COLUMNS, *IN_VIDEO))
    with zipfile.ZipFile(out, "w") as archive:
        for place, (item_id, score) in enumerate(scores.items(), start=1):
            item, name = found[item_id], f"{place:04}-{item_id}.jpg"
            try:
                archive.writestr(name, full_view(gallery.storage.picture(item.digest).read_bytes()))
                if item.scene:
                    archive.writestr(f"scenes/{name}", gallery.storage.scene(item.scene).read_bytes())
            except FileNotFoundError:
                raise missing(item_id) from None
            table.writerow(
                (name, item_id, score, *map(_as_text, (description, item.filename, item.camera)), *_times(item))
            )
        # The mark tells Excel that this is UTF-8.
        archive.writestr("results.csv", text.getvalue().encode("utf-8-sig"))


def _as_text(cell: str | None) -> str | None:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell and cell.lstrip()[:1] in ("=", "+", "-", "@", "") else cell


def _times(item: Row) -> list[object]:
    moments = [at and at.isoformat() for at in (item.captured_at, item.last_seen_at)]
    return [*moments, *((item.source or {}).get(name) for name in IN_VIDEO)]
