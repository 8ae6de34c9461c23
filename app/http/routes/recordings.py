from typing import Annotated

from fastapi import Query

from app.http.access import guarded
from app.http.dependencies import ONCE_EACH, Asker, Door
from app.http.schemas.fields import ItemId
from app.http.schemas.gallery import Changing, EraseReply
from app.http.schemas.records import CorrectionReply, CorrectionRequest, Recording, RecordingPage, RecordingsRequest
from index.caller import Role
from index.store.filters import Selection

reading = guarded(Role.viewer, "gallery", dependencies=ONCE_EACH)
changing = guarded(Role.editor, "gallery", "change", dependencies=ONCE_EACH)
routers = [reading, changing]


@reading.get("/recordings", summary="List the added files with their outcomes, newest first")
def list_recordings(query: Annotated[RecordingsRequest, Query()], gallery: Door, caller: Asker) -> RecordingPage:
    where = query.where()
    found, cursor = gallery.recordings.page(caller, where, query.kind, query.status, query.limit, query.cursor)
    unknown = gallery.cameras.unknown(caller, where)
    return RecordingPage(recordings=[*map(Recording.of, found)], next_cursor=cursor, unknown_cameras=unknown)


@reading.get("/recordings/{id}", summary="One added file with its outcome")
def get_recording(id: ItemId, gallery: Door, caller: Asker) -> Recording:
    return Recording.of(gallery.recordings.get(caller, id))


@changing.delete("/recordings/{id}", summary="Erase a recording and everyone in it")
def delete_recording(id: ItemId, gallery: Door, caller: Asker) -> EraseReply:
    """A job that is reading it is cancelled."""
    return EraseReply(deleted=gallery.recordings.erase(caller, id), unknown_cameras=[])


@changing.patch("/recordings/{id}", summary="Correct a recording and everyone in it")
def correct_recording(id: ItemId, body: CorrectionRequest, gallery: Door, caller: Asker) -> CorrectionReply:
    """`captured_at` is when a video starts."""
    gallery.recordings.get(caller, id)
    return CorrectionReply.of(gallery.items.correct(caller, Selection(recording=id), body.correction()))


@changing.patch("/gallery/{id}", summary="Correct a picture")
def correct_picture(id: ItemId, body: CorrectionRequest, gallery: Door, caller: Asker) -> CorrectionReply:
    """`captured_at` is when this person was first seen. `detect` acts on the whole file that they came from."""
    gallery.items.get(caller, id)
    return CorrectionReply.of(gallery.items.correct(caller, Selection(ids=[id]), body.correction()))


@changing.patch("/gallery", summary="Correct the pictures that pass a filter")
def correct_matching(
    query: Annotated[Changing, Query()], body: CorrectionRequest, gallery: Door, caller: Asker
) -> CorrectionReply:
    unknown = gallery.cameras.unknown(caller, query.where())
    return CorrectionReply.of(gallery.items.correct(caller, query.where(), body.correction(), query.expected), unknown)
