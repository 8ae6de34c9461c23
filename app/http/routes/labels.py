from typing import Annotated

from fastapi import File, UploadFile

from app.http.access import Actor, Open, guarded
from app.http.schemas.fields import ItemId
from app.http.schemas.gallery import FeedbackRequest, GalleryItem, ImportReply, LabelsRequest
from app.label_import import MAX_LABELS_BYTES, import_labels
from app.roles import Role
from index.store.items import get_item
from index.store.labels import Labels, give_feedback, set_labels
from models.config import Strict

router = guarded(Role.editor, "labels", "change")
importing = guarded(Role.editor, "labels", "upload", max_body_size=MAX_LABELS_BYTES, form_limits={"max_files": 1})
routers = [router, importing]


class ImportRequest(Strict):
    file: UploadFile


@router.put("/gallery/{id}/labels", summary="Replace a picture's captions and person")
def put_labels(id: ItemId, body: LabelsRequest, service: Open, actor: Actor) -> GalleryItem:
    set_labels(service.gallery.database, {id: Labels(body.captions, body.person)}, actor)
    return GalleryItem.of(get_item(service.gallery.database, id))


@importing.post("/labels", summary="Import labels from CSV or JSON Lines")
def post_labels(form: Annotated[ImportRequest, File()], service: Open, actor: Actor) -> ImportReply:
    """The columns are `image` (a file name or an id), `caption` and optionally `person`. All rows go in, or none."""
    name = form.file.filename or "the file"
    return ImportReply(labelled=import_labels(service.gallery.database, form.file.file.read(), name, actor))


@router.post("/feedback", status_code=204, summary="Mark a result as right or wrong for a description")
def post_feedback(body: FeedbackRequest, service: Open, actor: Actor) -> None:
    """Retraining learns from both kinds."""
    give_feedback(service.gallery.database, body.id, body.description, body.relevant, actor)
