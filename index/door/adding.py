"""Adding pictures and videos."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from index.caller import Caller, Role
from index.door.scope import visible_ids
from index.ingest.pictures import Outcome, Upload
from index.ingest.writer import add_pictures
from index.parts import Parts
from index.store import metadata, recordings
from index.store.database import Row
from index.store.pairs import Metadata
from index.store.rights import out_of_reach
from models.support.progress import Report, silent

if TYPE_CHECKING:
    from index.ingest.footage import Footage, FootageOutcome, Guard


class Adding(Parts):
    """With `skip_erased`, a file that was here and has been erased is not added again, and its outcome says so.

    Video's libraries take half a second to import, so they are imported when a video comes.
    """

    def add_pictures(self, caller: Caller, uploads: Iterable[Upload], skip_erased: bool = False) -> Iterator[Outcome]:
        """An outcome for each upload, in order. One that says "added" is on disk and searchable."""
        caller.require(Role.editor)

        def allowed(upload: Upload) -> Upload:
            caller.require_camera(upload.camera)
            return replace(upload, caller=caller)

        def shown(outcome: Outcome) -> Outcome:
            # A duplicate's people may have been moved to another camera since.
            return replace(outcome, ids=visible_ids(self, caller, outcome.ids))

        return map(shown, add_pictures(self, map(allowed, uploads), caller.name, skip_erased))

    def add_video(
        self, caller: Caller, video: "Footage", report: Report = silent, skip_erased: bool = False
    ) -> "FootageOutcome":
        """Read it now. After an interruption, the same call goes on with it."""
        from index.ingest.video_recording import add_video

        caller.require(Role.editor)
        caller.require_camera(video.camera)
        return add_video(self, video, caller, report, skip_erased)

    def submit_video(self, caller: Caller, video: "Footage") -> Row:
        """Store it, and give the job that will read it."""
        from index.ingest.video_recording import submit_video

        caller.require(Role.editor)
        caller.require_camera(video.camera)
        return submit_video(self, video, caller)

    def set_metadata(self, caller: Caller, recording_id: int, new: Metadata | None) -> None:
        """Replace that of a file, and so of everyone in it."""
        caller.require(Role.editor)
        with self.database.write() as (connection, _):
            if out_of_reach(connection, caller, [recording_id]):
                raise recordings.missing(recording_id)
            metadata.replace(connection, recording_id, new, caller.name)
        self.database.empty_log()

    def read_submitted(self, caller: Caller, job: Row, report: Report, guard: "Guard") -> "FootageOutcome":
        from index.ingest.video_recording import read_submitted

        caller.require(Role.editor)
        return read_submitted(self, job, caller.name, report, guard)
