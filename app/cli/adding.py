"""Adds files from this machine, the pictures in batches and then the videos, and accounts for every one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from app.cli.terminal import complain
from app.http.schemas.fields import MAX_NAME
from index.caller import Caller
from index.gallery import Gallery
from index.ingest.folders import Entry
from index.ingest.pictures import Outcome, Postponed, Upload, storable_name
from index.store.pairs import Metadata
from index.store.space import is_disk_full
from models.config import Detect
from models.support.errors import PasserbyError, UnavailableError
from models.support.progress import Report


@dataclass(frozen=True)
class Batch:
    entries: Sequence[Entry]
    camera: str | None
    captured_at: datetime | None
    detect: Detect
    camera_from_folder: bool
    skip_erased: bool
    metadata: Metadata | None = None

    def __post_init__(self) -> None:
        if self.captured_at and (videos := sum(entry.kind == "video" for entry in self.entries)) > 1:
            raise PasserbyError(
                f"--captured-at would give {videos} videos the same start. Leave it out, so that each gets the time "
                "in its name or its data, or add them one at a time."
            )

    def camera_of(self, entry: Entry) -> str | None:
        """A file that lies in no folder under the path gets `camera`."""
        folder = storable_name(entry.name.partition("/")[0])[:MAX_NAME].strip()
        return folder if self.camera_from_folder and "/" in entry.name and folder else self.camera

    def add(self, gallery: Gallery, caller: Caller, report: Report) -> Iterator[Outcome]:
        pictures = [entry for entry in self.entries if entry.kind == "picture"]
        origin = {"captured_at": self.captured_at, "detect": self.detect, "metadata": self.metadata}
        uploads = (Upload.of_file(entry.name, entry.path, camera=self.camera_of(entry), **origin) for entry in pictures)
        for done, outcome in enumerate(gallery.add_pictures(caller, uploads, self.skip_erased), start=1):
            yield outcome
            report("adding pictures", done, len(pictures))
        for entry in self.entries:
            if entry.kind == "video":
                yield self._add_video(gallery, caller, entry, report)

    def _add_video(self, gallery: Gallery, caller: Caller, entry: Entry, report: Report) -> Outcome:
        # Imported late: most runs have no video, and its libraries take half a second.
        from index.ingest.footage import Footage

        name = storable_name(entry.name)
        try:
            file = entry.path.open("rb")
        except OSError as error:
            return Outcome(name, "rejected", error=f"It cannot be read: {error.strerror}.")
        try:
            with file:
                video = Footage(name, file, self.camera_of(entry), self.captured_at, metadata=self.metadata)
                return gallery.add_video(caller, video, report, self.skip_erased)
        except PasserbyError as error:
            return (Postponed if isinstance(error, UnavailableError) else Outcome)(name, "rejected", error=str(error))
        except OSError as error:
            if is_disk_full(error):
                raise
            # One bad sector must not keep the other videos out.
            return Postponed(name, "rejected", error=str(error))


def account_for(entries: Sequence[Entry], outcomes: Iterator[Outcome]) -> bool:
    """Print what became of each file that was not simply added or known, and the counts. False if the run failed."""
    counts, people = Counter[str](), 0
    for entry in entries:
        if not entry.kind:
            counts["passed over"] += 1
            complain(f"Passed over {storable_name(entry.name)}: {entry.reason}")
    for outcome in outcomes:
        counts.update({outcome.status: 1, "postponed": isinstance(outcome, Postponed)})
        people += len(outcome.ids) if outcome.status == "added" else 0
        if outcome.error:
            complain(f"{outcome.status.capitalize()} {outcome.filename}: {outcome.error}")
        elif outcome.status == "erased":
            complain(f"Passed over {outcome.filename}: It was erased from the gallery earlier.")
    print(f"{counts['added']} added, {counts['duplicate']} already there, {counts['rejected']} rejected.")
    if passed_over := counts["passed over"] + counts["erased"]:
        print(f"{passed_over} passed over.")
    if people != counts["added"]:
        print(f"{people} people were found in the files added.")
    if counts["erased"]:
        print(f"{counts['erased']} had been erased from the gallery. --include-erased adds them again.")
    return not counts["postponed"] and any(counts[status] for status in ("added", "duplicate", "erased"))
