from typing import Annotated

from fastapi import File, UploadFile

from app.http.access import guarded
from app.http.dependencies import Asker, Door
from app.http.schemas.fields import ItemId
from app.http.schemas.gallery import (
    FeedbackRequest,
    GalleryItem,
    ImportReply,
    LabelsRequest,
    Mark,
    MarkList,
    MarksRequest,
)
from app.label_import import MAX_LABELS_BYTES, import_labels
from index.caller import Role
from index.store.labels import Labels
from models.config import Strict

router = guarded(Role.editor, "labels", "change")
importing = guarded(Role.editor, "labels", "upload", max_body_size=MAX_LABELS_BYTES, form_limits={"max_files": 1})
routers = [router, importing]


class ImportRequest(Strict):
    file: UploadFile


@router.put("/gallery/{id}/labels", summary="Replace a picture's captions and person")
def put_labels(id: ItemId, body: LabelsRequest, gallery: Door, caller: Asker) -> GalleryItem:
    gallery.items.label(caller, {id: Labels(body.captions, body.person)})
    return GalleryItem.of(gallery.items.get(caller, id))


@importing.post("/labels", summary="Import labels from CSV or JSON Lines")
def post_labels(form: Annotated[ImportRequest, File()], gallery: Door, caller: Asker) -> ImportReply:
    """The columns are `image` (a file name or an id), `caption` and optionally `person`. All rows go in, or none."""
    name = form.file.filename or "the file"
    return ImportReply(labelled=import_labels(gallery, caller, form.file.file.read(), name))


@router.post("/feedback", status_code=204, summary="Mark a result as right or wrong for a description")
def post_feedback(body: FeedbackRequest, gallery: Door, caller: Asker) -> None:
    """Retraining learns from both kinds."""
    gallery.items.mark(caller, body.id, body.description, body.relevant)


@router.post("/feedback/marks", summary="The marks that are stored for a description")
def list_marks(body: MarksRequest, gallery: Door, caller: Asker) -> MarkList:
    """It is a POST so that the description stays out of URLs and their logs."""
    return MarkList(marks=[Mark(**mark._asdict()) for mark in gallery.items.marks(caller, body.description)])
