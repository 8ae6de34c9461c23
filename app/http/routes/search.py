from dataclasses import replace
from typing import Annotated

from fastapi import File, UploadFile
from fastapi.concurrency import run_in_threadpool

from app.http.access import Actor, Open, guarded
from app.http.schemas.fields import Detection
from app.http.schemas.search import ExplainReply, ExplainRequest, SearchOptions, SearchReply, SearchRequest, Word
from app.roles import Role
from index.ingest.pictures import MAX_FILE_BYTES
from index.search.query import explain, person_in, search

router = guarded(Role.viewer, "search", "search")
by_picture = guarded(
    Role.viewer, "search", "picture", max_body_size=MAX_FILE_BYTES, form_limits={"max_files": 1, "max_fields": 1300}
)
routers = [router, by_picture]


class ImageSearchRequest(SearchOptions):
    file: UploadFile
    detect: Detection = "auto"


@router.post("/search", summary="Find the pictures that match a description")
async def search_by_text(body: SearchRequest, service: Open, actor: Actor) -> SearchReply:
    """Filters apply before ranking, so `top_k` results come back whenever that many pass them."""
    # A plain function would go to a second thread for its reply, and on busy cores each handover can wait.
    return SearchReply.of(await run_in_threadpool(search, service.gallery, body.query(), actor))


@by_picture.post("/search/image", summary="Find the people who look like the one in a picture")
def search_by_picture(form: Annotated[ImageSearchRequest, File()], service: Open, actor: Actor) -> SearchReply:
    """In a scene, the largest person is meant. The picture is not stored."""
    query = replace(form.query(), picture=person_in(service.gallery, form.file.file.read(), form.detect))
    return SearchReply.of(search(service.gallery, query, actor))


@router.post("/search/explain", summary="Which region of a picture each word matches")
def explain_match(body: ExplainRequest, service: Open, actor: Actor) -> ExplainReply:
    """It needs a model with a re-ranker."""
    return ExplainReply(words=[Word.of(match) for match in explain(service.gallery, body.description, body.id, actor)])
