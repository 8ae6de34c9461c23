"""Adds files from this machine: the pictures in batches, then the videos one by one."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from index.caller import Caller
from index.gallery import Gallery
from index.ingest.folders import is_video
from index.ingest.pictures import Outcome, Upload, storable_name
from models.config import Detect
from models.progress import Report


def add_files(
    gallery: Gallery,
    caller: Caller,
    files: Sequence[tuple[str, Path]],
    report: Report,
    camera: str | None,
    captured_at: datetime | None,
    detect: Detect,
) -> Iterator[Outcome]:
    videos = {path: name for name, path in files if is_video(path, gifs=detect != "never")}
    pictures = [(name, path) for name, path in files if path not in videos]
    uploads = (Upload.of_file(*file, camera=camera, captured_at=captured_at, detect=detect) for file in pictures)
    for done, outcome in enumerate(gallery.add_pictures(caller, uploads), start=1):
        yield outcome
        report("adding pictures", done, len(pictures))
    for path, name in videos.items():
        # Imported late: most runs have no video, and its libraries take half a second.
        from index.ingest.footage import Footage
        from index.ingest.frames import VideoError

        try:
            with path.open("rb") as file:
                yield gallery.add_video(caller, Footage(name, file, camera, captured_at), report)
        except (VideoError, FileNotFoundError, PermissionError) as error:
            yield Outcome(storable_name(name), "rejected", error=str(error))
