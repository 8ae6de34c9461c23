"""Finds the pictures and videos under the paths that a user names."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image

from index.ingest.scenes import is_crop
from models.errors import NotFoundError
from models.pictures import FORMATS, SUFFIXES

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi"}
_UNREADABLE = (OSError, ValueError, EOFError, Image.DecompressionBombError)


def find_files(paths: Iterable[Path]) -> Iterator[tuple[str, Path]]:
    """Each file that is named, and the media under each folder, with the name it gets in the gallery."""
    for path in paths:
        if path.is_dir():
            yield from _media_under(path, "")
        elif path.is_file():
            yield path.name, path
        else:
            raise NotFoundError(f"{path} is not a file or a folder.")


def is_video(path: Path, gifs: bool) -> bool:
    """With `gifs`, an animated GIF of a scene is one too. A picture under a video's name is not."""
    suffix = path.suffix.lower()
    if suffix not in (*VIDEO_SUFFIXES, ".gif"):
        return False
    try:
        with Image.open(path, formats=FORMATS) as picture:
            animated = picture.format == "GIF" and getattr(picture, "is_animated", False)
            return gifs and animated and not is_crop(*picture.size)
    except _UNREADABLE:
        return suffix in VIDEO_SUFFIXES


def _media_under(folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        # Hidden files and these folders hold other programs' thumbnails and resource forks.
        if path.name.startswith(".") or path.name in ("__MACOSX", "@eaDir"):
            continue
        if path.is_file():
            if (suffix := path.suffix.lower()) in SUFFIXES or suffix in VIDEO_SUFFIXES or _starts_as_picture(path):
                yield prefix + path.name, path
        elif path.is_dir() and not (path.is_symlink() and folder.resolve().is_relative_to(path.resolve())):
            yield from _media_under(path, f"{prefix}{path.name}/")


def _starts_as_picture(path: Path) -> bool:
    try:
        with Image.open(path, formats=FORMATS):
            return True
    except _UNREADABLE:
        return False
