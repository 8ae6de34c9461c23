"""Answers a description with the gallery's best matches."""

import time
from dataclasses import dataclass

from index.database import Row
from index.gallery import Gallery
from index.items import Filter, get_items


@dataclass(frozen=True)
class Answer:
    matches: list[tuple[Row, float]]
    model: str
    truncated: bool
    took_ms: float


def search(
    gallery: Gallery, description: str, top_k: int, where: Filter, min_score: float | None, actor: str
) -> Answer:
    started = time.perf_counter()
    while True:
        view = gallery.live.view()
        deletions_seen = view.last_deletion
        view.encoder.check_readable(description)
        hits = view.index.search(view.encoder.texts([description])[0], top_k, where)
        hits = [(item_id, score) for item_id, score in hits if min_score is None or score >= min_score]
        found = get_items(gallery.database, [item_id for item_id, _ in hits])
        # Otherwise one was deleted during the search, and the answer would come back short.
        if len(found) == len(hits) or gallery.database.state().last_deletion == deletions_seen:
            break
    filters = {"cameras": list(where.cameras)} if where.cameras else {}
    times = {name: at.isoformat() for name, at in (("since", where.since), ("until", where.until)) if at}
    gallery.audit.note(actor, "search", description=description, results=len(hits), **filters, **times)
    matches = [(found[item_id], score) for item_id, score in hits if item_id in found]
    truncated = view.encoder.reader.truncates(description)
    return Answer(matches, view.model, truncated, round(1000 * (time.perf_counter() - started), 2))
