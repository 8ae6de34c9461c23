from typing import Annotated

from fastapi import File, UploadFile
from pydantic import Field

from app.http.access import guarded
from app.http.dependencies import ONCE_EACH, Asker, Door
from app.http.schemas.admin import Job
from app.http.schemas.gallery import Origin
from app.http.schemas.metadata import Metadata
from index.caller import Role
from index.ingest.footage import Footage

MAX_VIDEO_BYTES = 16 << 30

router = guarded(
    Role.editor,
    "gallery",
    "upload",
    max_body_size=MAX_VIDEO_BYTES,
    form_limits={"max_files": 1},
    dependencies=ONCE_EACH,
)
routers = [router]


class FootageRequest(Origin):
    file: UploadFile
    metadata: Metadata = Field(None, description="The caller's own, as JSON. Everyone in the video gets it.")


@router.post("/gallery/footage", status_code=202, summary="Add the people in a video")
def upload_footage(form: Annotated[FootageRequest, File()], gallery: Door, caller: Asker) -> Job:
    """`captured_at` is when the video starts. The job's `result` is like an entry of `POST /gallery`'s `files`."""
    video = Footage(form.file.filename or "", form.file.file, form.camera, form.captured_at, metadata=form.metadata)
    return Job.model_validate(gallery.submit_video(caller, video))
