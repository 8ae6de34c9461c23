"""Adding pictures and videos."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import sqlalchemy as sa

from index.caller import Caller, Role
from index.ingest.pictures import Outcome, Upload, storable_name
from index.ingest.writer import add_pictures
from index.parts import Parts
from index.store.database import Row
from index.store.jobs import new_job_id
from models.progress import Report, silent

if TYPE_CHECKING:
    from index.ingest.footage import Footage, FootageOutcome


class Adding(Parts):
    """Video's libraries take half a second to import, so they are imported when a video comes."""

    def add_pictures(self, caller: Caller, uploads: Iterable[Upload]) -> Iterator[Outcome]:
        """An outcome for each upload, in order. One that says "added" is on disk and searchable."""
        caller.require(Role.editor)

        def allowed(upload: Upload) -> Upload:
            caller.require_camera(upload.camera)
            return upload

        return add_pictures(self, map(allowed, uploads), caller.name)

    def add_video(
        self,
        caller: Caller,
        video: "Footage",
        report: Report = silent,
        guard: Callable[[sa.Connection, "FootageOutcome | None"], None] = lambda connection, outcome: None,
    ) -> "FootageOutcome":
        """Read it now. `guard` runs in each transaction, and is given the outcome in the last."""
        from index.ingest.footage import add_footage

        caller.require(Role.editor)
        caller.require_camera(video.camera)
        return add_footage(self, video, caller.name, report, guard)

    def submit_video(self, caller: Caller, video: "Footage") -> Row:
        """Store it, and give the job that will read it. What is no video is refused now, and never stored."""
        from index.ingest.video import Video

        caller.require(Role.editor)
        caller.require_camera(video.camera)
        with Video(video.file):
            pass
        job_id, start = new_job_id(), video.captured_at and video.captured_at.isoformat()
        request = {"filename": storable_name(video.filename), "camera": video.camera, "start": start}
        video.file.seek(0)
        self.storage.put(self.storage.video(job_id), video.file)
        try:
            return self.queue.submit("footage", request, caller.name, job_id)
        except BaseException:
            self.storage.delete([self.storage.video(job_id)])
            raise
