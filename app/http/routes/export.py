from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

from fastapi.responses import StreamingResponse

from app.http.access import Actor, Open, guarded
from app.http.schemas.gallery import ExportRequest
from app.roles import Role
from index.search.export import write_export

router = guarded(Role.viewer, "search", "picture")
routers = [router]
ZIP = "application/zip"


@router.post(
    "/export",
    summary="Chosen pictures and a CSV about them",
    response_class=StreamingResponse,
    responses={200: {"content": {ZIP: {}}}},
)
def export(body: ExportRequest, service: Open, actor: Actor) -> StreamingResponse:
    # Finished on disk first, so that a fault gives an error and not half an archive.
    archive = TemporaryFile()  # noqa: SIM115
    write_export(
        service.gallery, {result.id: result.score for result in body.results}, body.description, archive, actor
    )
    headers = {"content-disposition": 'attachment; filename="passerby-results.zip"'}
    return StreamingResponse(_drain(archive), media_type=ZIP, headers=headers)


def _drain(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(1 << 20):
            yield chunk
