"""Lists every file under the paths that a user names, as a picture, a video, or passed over for a reason."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from index.ingest.kinds import Kind, kind_of
from models.config import Detect
from models.pictures import SUFFIXES
from models.support.errors import NotFoundError, PasserbyError

# A file with such an ending that cannot be read is rejected with the cause, rather than passed over.
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".asf", ".wmv", ".flv"),
    *(".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".dav", ".h264", ".264", ".h265", ".265", ".hevc"),
}
# Where Windows, macOS and NAS drives keep deleted files, old copies and previews. Hidden names are left out too.
_LITTER = re.compile(
    r"\$recycle\.bin|recycler|recycled|[#@]recycle|network trash folder|system volume information"
    r"|[#~]snapshot|@recently-snapshot|@gmt-.*|@eadir|@__thumb|__macosx|thumbs\.db|ehthumbs\.db",
    re.IGNORECASE,
)


class Entry(NamedTuple):
    """`name` is the one it gets in the gallery. An entry without a `kind` has a `reason`, and may be a folder."""

    name: str
    path: Path
    kind: Kind | None
    reason: str | None = None


def walk(paths: Iterable[Path], detect: Detect = "auto") -> Iterator[Entry]:
    for path in paths:
        if path.is_dir():
            yield from _under(path, "", detect, frozenset(path.resolve().parents))
        elif path.is_file():
            # A file that was asked for by name is never passed over.
            yield Entry(path.name, path, kind_of_file(path, detect) or "picture")
        else:
            raise NotFoundError(f"{path} is not a file or a folder.")


def is_litter(name: str) -> bool:
    return name.startswith(".") or bool(_LITTER.fullmatch(name))


def under_root(folder: str, root: Path | None) -> Path:
    """Where a camera's folder really is. A relative one is in the root."""
    if not root:
        raise PasserbyError("No folder may be watched until PASSERBY_RECORDER_DIR names the one that they lie under.")
    # Unlike `Path.resolve`, this does not raise for a loop of links.
    real = Path(os.path.realpath(root / folder))
    if not real.is_relative_to(root):
        raise PasserbyError(f"A camera's folder must lie under {root}, also once its links are followed.")
    if not os.path.isdir(real):  # noqa: PTH112 - `Path.is_dir` raises for a name that is too long
        raise PasserbyError(f"{real} is not a folder.")
    return real


def _under(folder: Path, prefix: str, detect: Detect, above: frozenset[Path]) -> Iterator[Entry]:
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name)
    except OSError as error:
        yield Entry(prefix or f"{folder.name}/", folder, None, f"The folder cannot be read: {error.strerror}.")
        return
    above |= {folder.resolve()}
    for path in paths:
        name = prefix + path.name
        try:
            if is_litter(path.name):
                yield Entry(name, path, None, "It is hidden, or a recycle bin, a snapshot or a store of thumbnails.")
            elif path.is_file():
                kind = kind_of_file(path, detect)
                yield Entry(name, path, kind, None if kind else "It is not a picture or a video in a known format.")
            elif not path.is_dir():
                yield Entry(name, path, None, "It is a broken link, a pipe or a device.")
            elif path.resolve() in above:
                yield Entry(f"{name}/", path, None, "It is a link back to a folder above it.")
            else:
                yield from _under(path, f"{name}/", detect, above)
        except OSError as error:
            yield Entry(name, path, None, f"It cannot be read: {error.strerror}.")


def kind_of_file(path: Path, detect: Detect) -> Kind | None:
    suffix = path.suffix.lower()
    claimed: Kind | None = "picture" if suffix in SUFFIXES else "video" if suffix in VIDEO_SUFFIXES else None
    try:
        with path.open("rb") as file:
            return kind_of(file, detect) or claimed
    except OSError:
        if claimed:
            return claimed
        raise
