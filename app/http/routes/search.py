from dataclasses import replace
from typing import Annotated

from fastapi import File, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, field_validator

from app.http.access import guarded
from app.http.dependencies import Asker, Door
from app.http.schemas.fields import Detection
from app.http.schemas.metadata import parsed
from app.http.schemas.search import (
    Box,
    ExplainReply,
    ExplainRequest,
    ImageSearchReply,
    SearchOptions,
    SearchReply,
    SearchRequest,
    Word,
)
from index.caller import Role
from index.ingest.pictures import MAX_FILE_BYTES

router = guarded(Role.viewer, "search", "search")
by_picture = guarded(
    Role.viewer, "search", "picture", max_body_size=MAX_FILE_BYTES, form_limits={"max_files": 1, "max_fields": 1300}
)
routers = [router, by_picture]


class ImageSearchRequest(SearchOptions):
    file: UploadFile
    detect: Detection = "auto"
    box: Box | None = Field(None, description="Search by this part of the picture, with no detection.")

    @field_validator("vector", mode="before")
    @classmethod
    def _from_one_field(cls, fields: list[str] | None) -> object:
        """A vector has more numbers than a form may have fields, so it comes as JSON."""
        return parsed(fields[0]) if fields and len(fields) == 1 else fields


@router.post("/search", summary="Find the pictures that match a description")
async def search_by_text(body: SearchRequest, gallery: Door, caller: Asker) -> SearchReply:
    """Filters apply before ranking, so `top_k` results come back whenever that many pass them."""
    # A plain function would go to a second thread for its reply, and on busy cores each handover can wait.
    return SearchReply.of(await run_in_threadpool(gallery.search, caller, body.query()))


@by_picture.post("/search/image", summary="Find the people who look like the one in a picture")
def search_by_picture(form: Annotated[ImageSearchRequest, File()], gallery: Door, caller: Asker) -> ImageSearchReply:
    """In a scene, the largest person is meant. The picture is not stored."""
    sought = gallery.person_in(caller, form.file.file.read(), form.detect, form.box)
    answer = gallery.search(caller, replace(form.query(), picture=sought.picture))
    return ImageSearchReply.of(answer, people=sought.people)


@router.post("/search/explain", summary="Which region of a picture each word matches")
def explain_match(body: ExplainRequest, gallery: Door, caller: Asker) -> ExplainReply:
    """It needs a model with a re-ranker."""
    return ExplainReply(words=[Word.of(match) for match in gallery.explain(caller, body.description, body.id)])
