from typing import Annotated

from fastapi import File, Query, Response, UploadFile
from pydantic import Field

from app.http.access import Responses, guarded
from app.http.dependencies import ONCE_EACH, Asker, Door
from app.http.schemas.fields import ItemId
from app.http.schemas.gallery import (
    Changing,
    EraseReply,
    GalleryItem,
    GalleryPage,
    ListRequest,
    PictureOrigin,
    UploadReply,
)
from app.http.schemas.metadata import MetadataRequest, boxes_for_each, metadata_for_each
from app.http.schemas.problem import Problem
from app.samples import add_samples
from index.caller import Role
from index.ingest.pictures import Postponed, Upload
from models.support.errors import PasserbyError, UnavailableError

MAX_UPLOAD_BYTES, MAX_FILES = 2 << 30, 5000

reading = guarded(Role.viewer, "gallery", dependencies=ONCE_EACH)
uploading = guarded(
    Role.editor,
    "gallery",
    "upload",
    max_body_size=MAX_UPLOAD_BYTES,
    form_limits={"max_files": MAX_FILES, "max_fields": 2 * MAX_FILES + 100},
    dependencies=ONCE_EACH,
)
changing = guarded(Role.editor, "gallery", "change", dependencies=ONCE_EACH)
routers = [reading, uploading, changing]
ALL_REJECTED: Responses = {"422": {"model": UploadReply | Problem, "description": "A wrong field, or no picture."}}


class UploadRequest(PictureOrigin):
    files: list[UploadFile] = Field(min_length=1)
    skip_erased: bool = Field(False, description="Leave out files that were here and have been erased.")
    metadata: list[str] = Field(
        [], description="JSON: one object for all the files, or one for each, in a list or as a repeated field."
    )
    boxes: list[str] = Field(
        [],
        description="JSON: each file's people as `[[left, top, right, bottom], ...]` in pixels, in place of detection. "
        "One for each file, in a list or as a repeated field.",
    )

    def uploads(self) -> list[Upload]:
        metadata, boxes = metadata_for_each(self.metadata, len(self.files)), boxes_for_each(self.boxes, len(self.files))
        if self.detect == "never" and any(given is not None for given in boxes):
            raise PasserbyError("detect=never takes a picture whole, so it cannot have boxes. Leave one of them out.")
        shared = self.camera, self.captured_at, self.detect
        return [
            Upload(file.filename or "", file.size or 0, file.file.read, *shared, metadata=own, boxes=people)
            for file, own, people in zip(self.files, metadata, boxes, strict=True)
        ]


@uploading.post("/gallery", summary="Add pictures", responses=ALL_REJECTED)
def upload(form: Annotated[UploadRequest, File()], response: Response, gallery: Door, caller: Asker) -> UploadReply:
    """A picture that is `added` is on disk and searchable. A retry is safe. If all are rejected, the status is 422."""
    outcomes = list(gallery.add_pictures(caller, form.uploads(), form.skip_erased))
    for outcome in outcomes:
        if isinstance(outcome, Postponed):
            raise UnavailableError(f"{outcome.error} Send the request again; what it has added is not added twice.")
    if all(outcome.status == "rejected" for outcome in outcomes):
        response.status_code = 422
        return UploadReply.all_rejected(outcomes)
    return UploadReply(files=outcomes)


@uploading.post("/gallery/samples", summary="Add drawn people to try the search on")
def upload_samples(gallery: Door, caller: Asker) -> UploadReply:
    """Their camera is `drawn samples`, by which they can be deleted again."""
    return UploadReply(files=add_samples(gallery, caller))


@reading.get("/gallery", summary="List pictures, newest first")
def list_gallery(query: Annotated[ListRequest, Query()], gallery: Door, caller: Asker) -> GalleryPage:
    page, total = gallery.items.page(caller, where := query.where(), query.limit, query.cursor)
    return GalleryPage(
        items=[GalleryItem.of(item) for item in page.rows],
        total=total,
        next_cursor=page.next_cursor,
        undated=gallery.items.undated(caller, where),
        unknown_cameras=gallery.cameras.unknown(caller, where),
    )


@reading.get("/gallery/{id}", summary="One picture's record")
def get_picture(id: ItemId, gallery: Door, caller: Asker) -> GalleryItem:
    return GalleryItem.of(gallery.items.get(caller, id))


@changing.put("/recordings/{id}/metadata", status_code=204, summary="Replace a file's metadata")
def put_metadata(id: ItemId, body: MetadataRequest, gallery: Door, caller: Asker) -> None:
    gallery.set_metadata(caller, id, body.metadata)


@changing.delete("/gallery/{id}", status_code=204, summary="Erase a picture")
def delete_picture(id: ItemId, gallery: Door, caller: Asker) -> None:
    """Its file, thumbnail, vectors, labels and cached features are removed, and it is painted out of scenes."""
    gallery.items.erase(caller, id)


@changing.delete("/gallery", summary="Erase the pictures that pass a filter")
def delete_matching(query: Annotated[Changing, Query()], gallery: Door, caller: Asker) -> EraseReply:
    unknown = gallery.cameras.unknown(caller, query.where())
    return EraseReply(
        deleted=gallery.items.erase_matching(caller, query.where(), query.expected), unknown_cameras=unknown
    )
