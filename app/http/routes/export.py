from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

from fastapi.responses import StreamingResponse

from app.http.access import guarded
from app.http.dependencies import Asker, Door
from app.http.schemas.export import ExportRequest
from index.caller import Role

router = guarded(Role.viewer, "search", "export")
routers = [router]
ZIP = "application/zip"


@router.post(
    "/export",
    summary="Chosen pictures as evidence, with bystanders masked",
    response_class=StreamingResponse,
    responses={200: {"content": {ZIP: {}}}},
)
def export(body: ExportRequest, gallery: Door, caller: Asker) -> StreamingResponse:
    """Pictures that have been erased meanwhile are named in the CSV, and in the header `Passerby-Missing`."""
    # Finished on disk first, so that a fault gives an error and not half an archive.
    archive = TemporaryFile()  # noqa: SIM115
    gone = gallery.items.export(caller, body.export(), archive)
    headers = {"content-disposition": 'attachment; filename="passerby-results.zip"'}
    if gone:
        headers["passerby-missing"] = ",".join(map(str, gone))
    return StreamingResponse(_drain(archive), media_type=ZIP, headers=headers)


def _drain(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(1 << 20):
            yield chunk
