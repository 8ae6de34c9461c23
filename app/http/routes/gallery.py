from typing import Annotated

from fastapi import File, Query, Response, UploadFile
from pydantic import Field

from app.http.access import Actor, Open, Responses, guarded
from app.http.schemas.fields import ItemId
from app.http.schemas.gallery import (
    CameraList,
    EraseReply,
    EraseRequest,
    GalleryItem,
    GalleryPage,
    ListRequest,
    PictureOrigin,
    Problem,
    UploadReply,
)
from app.roles import Role
from app.samples import add_samples
from index.ingest.pictures import Upload
from index.ingest.writer import add_pictures
from index.store.items import get_item, list_cameras, list_items
from index.upkeep.erasure import erase_item, erase_matching

MAX_UPLOAD_BYTES, MAX_FILES = 2 << 30, 5000

reading = guarded(Role.viewer, "gallery")
uploading = guarded(
    Role.editor, "gallery", "upload", max_body_size=MAX_UPLOAD_BYTES, form_limits={"max_files": MAX_FILES}
)
deleting = guarded(Role.editor, "gallery", "change")
routers = [reading, uploading, deleting]
ALL_REJECTED: Responses = {"422": {"model": UploadReply | Problem, "description": "A wrong field, or no picture."}}


class UploadRequest(PictureOrigin):
    files: list[UploadFile] = Field(min_length=1)


@uploading.post("/gallery", summary="Add pictures", responses=ALL_REJECTED)
def upload(form: Annotated[UploadRequest, File()], response: Response, service: Open, actor: Actor) -> UploadReply:
    """A picture that is `added` is on disk and searchable. A retry is safe. If all are rejected, the status is 422."""
    uploads = (
        Upload(file.filename or "", file.size or 0, file.file.read, form.camera, form.captured_at, form.detect)
        for file in form.files
    )
    outcomes = list(add_pictures(service.gallery, uploads, actor))
    if all(outcome.status == "rejected" for outcome in outcomes):
        response.status_code = 422
    return UploadReply(files=outcomes)


@uploading.post("/gallery/samples", summary="Add drawn people to try the search on")
def upload_samples(service: Open, actor: Actor) -> UploadReply:
    """Their camera is `drawn samples`, by which they can be deleted again."""
    return UploadReply(files=add_samples(service.gallery, actor))


@reading.get("/cameras", summary="The cameras that the gallery has pictures from")
def cameras(service: Open) -> CameraList:
    return CameraList(cameras=list_cameras(service.gallery.database))


@reading.get("/gallery", summary="List pictures, newest first")
def list_gallery(query: Annotated[ListRequest, Query()], service: Open) -> GalleryPage:
    page, total = list_items(service.gallery.database, query.where(), query.limit, query.cursor)
    return GalleryPage(items=[GalleryItem.of(item) for item in page.rows], total=total, next_cursor=page.next_cursor)


@reading.get("/gallery/{id}", summary="One picture's record")
def get_picture(id: ItemId, service: Open) -> GalleryItem:
    return GalleryItem.of(get_item(service.gallery.database, id))


@deleting.delete("/gallery/{id}", status_code=204, summary="Erase a picture")
def delete_picture(id: ItemId, service: Open, actor: Actor) -> None:
    """Its file, thumbnail, vectors, labels and cached features are removed, and it is painted out of scenes."""
    erase_item(service.gallery, id, actor)


@deleting.delete("/gallery", summary="Erase the pictures that pass a filter")
def delete_matching(query: Annotated[EraseRequest, Query()], service: Open, actor: Actor) -> EraseReply:
    return EraseReply(deleted=erase_matching(service.gallery, query.where(), actor))
