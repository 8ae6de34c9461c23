"""Gives a video its recording, has it read now or by a job, and keeps the outcome."""

import hashlib
from datetime import datetime, timedelta
from typing import IO, Any

import sqlalchemy as sa

from index.caller import Caller
from index.ingest.footage import Footage, FootageOutcome, Guard, add_footage
from index.ingest.frames import VideoError
from index.ingest.kinds import kind_of
from index.ingest.pictures import storable_name
from index.ingest.video import Video
from index.parts import Parts
from index.store import cameras, jobs, loose, metadata, recordings
from index.store.database import Row
from index.store.recordings import Identity
from index.store.rights import out_of_reach
from models.support.errors import ConflictError, PasserbyError
from models.support.progress import Report

_STORING_TAKES = timedelta(minutes=30)


def add_video(parts: Parts, video: Footage, caller: Caller, report: Report, skip_erased: bool) -> FootageOutcome:
    """Read it now."""
    identity = identify(parts, video)
    with parts.database.write() as (connection, _):
        known, erased = recordings.find(connection, identity)
        if skip_erased and erased:
            return FootageOutcome(storable_name(video.filename), "erased")
        # It was read to its end, and left nobody. That may be because its people were erased on the way.
        if skip_erased and known and known.status == "rejected" and known.seconds_read is not None:
            return FootageOutcome(storable_name(video.filename), "rejected", error=known.error, code="nobody_found")
        recording = _open(connection, identity, video, caller)
    return read_recording(parts, recording.id, video, caller.name, report, lambda connection, outcome: None)


def submit_video(parts: Parts, video: Footage, caller: Caller) -> Row:
    """Store it, and give the job that will read it. What is no video is refused now, and never stored."""
    if kind_of(video.file, "always") == "picture":
        raise PasserbyError("This file is a picture. Send it to POST /gallery.", code="is_picture")
    with Video(video.file):
        pass
    identity, job_id = identify(parts, video), jobs.new_job_id()
    start = identity.captured_at and identity.captured_at.isoformat()
    request = {"filename": storable_name(video.filename), "camera": identity.camera, "start": start}

    def enqueue(connection: sa.Connection, _: Row) -> Row:
        recording = _open(connection, identity, video, caller)
        return jobs.enqueue(connection, "footage", request, caller.name, id=job_id, recording=recording.id)

    files = {parts.storage.video(job_id): video.file}
    try:
        return loose.write_then(parts.database, parts.storage, [job_id], lambda _: files, enqueue, _STORING_TAKES)
    except PasserbyError:
        parts.storage.delete(list(files))
        raise


def read_submitted(parts: Parts, job: Row, actor: str, report: Report, guard: Guard) -> FootageOutcome:
    start = job.request["start"] and datetime.fromisoformat(job.request["start"])
    with parts.storage.video(job.id).open("rb") as file:
        video, recording_id = (
            Footage(job.request["filename"], file, job.request["camera"], start, job.id),
            job.recording,
        )
        if recording_id is None:
            # The job was left waiting by Passerby 0.3 or earlier.
            identity = identify(parts, video)
            with parts.database.write() as (connection, _):
                jobs.link(connection, job.id, recording_id := _open(connection, identity, video).id)
        return read_recording(parts, recording_id, video, actor, report, guard)


def read_recording(
    parts: Parts, recording_id: int, video: Footage, actor: str | None, report: Report, guard: Guard
) -> FootageOutcome:
    """The camera and the start are the recording's, which may have been corrected since the video was sent."""
    with parts.database.write() as (connection, _):
        recording = recordings.get(connection, recording_id)
        if recording.status == "added":
            ids = recordings.item_ids(connection, recording.id)
            guard(connection, outcome := FootageOutcome(storable_name(video.filename), "duplicate", ids))
            return outcome
        guard(connection, None)
        recordings.update(connection, recording.id, status="unfinished", error=None)

    def keep_outcome(connection: sa.Connection, outcome: FootageOutcome | None) -> None:
        # Raises if the recording has been erased meanwhile.
        recordings.get(connection, recording.id)
        if outcome and outcome.status != "duplicate":
            ending = {name: getattr(outcome, name) for name in ("status", "error", "seconds_read", "captured_at")}
            recordings.update(connection, recording.id, **ending)
        guard(connection, outcome)

    camera = cameras.look_up(parts.database, recording.camera, parts.zone)
    known: dict[str, Any] = {"key": recording.upload, "zone": camera.zone, "rotate": camera.rotate}
    known["growing"] = video.growing
    placed = Footage(recording.filename, video.file, recording.camera, recording.captured_at, video.job, **known)
    try:
        return add_footage(parts, placed, actor, report, keep_outcome)
    except VideoError as error:
        with parts.database.write() as (connection, _):
            recordings.stopped(connection, recording.id, "rejected", str(error))
        raise


def identify(parts: Parts, video: Footage) -> Identity:
    return Identity.of(
        _digest(video.file), cameras.look_up(parts.database, video.camera, parts.zone), video.captured_at
    )


def _digest(file: IO[bytes]) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


def _open(connection: sa.Connection, identity: Identity, video: Footage, caller: Caller | None = None) -> Row:
    """The video's recording, which is unfinished again unless it has been added whole."""
    if known := recordings.find(connection, identity).recording:
        if out_of_reach(connection, caller, [known.id]):
            raise ConflictError("This video is in the gallery, and has been moved to a camera that the key cannot see.")
        if caller and (unused := metadata.offer(connection, known.id, video.metadata, caller.name)):
            raise ConflictError(unused, code="not_changed")
        again = {} if known.status == "added" else {"status": "unfinished", "error": None}
        return recordings.update(connection, known.id, digest=identity.digest, **again)
    described: dict[str, Any] = {"filename": storable_name(video.filename), "digest": identity.digest}
    described |= {"captured_at": identity.captured_at, "metadata": video.metadata or None}
    recording = recordings.create(connection, identity.key, "video", identity.camera, **described)
    return metadata.index_pairs(connection, recording)
