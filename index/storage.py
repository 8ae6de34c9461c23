"""Pictures and thumbnails on disk, named by the SHA-256 of the uploaded bytes."""

from collections.abc import Iterator
from pathlib import Path

from index import renditions
from models.files import partial_of, sync, write_whole
from models.pictures import decode

PICTURES, THUMBNAILS = "pictures", "thumbnails"


class Storage:
    def __init__(self, root: Path) -> None:
        self._root = root

    def picture(self, digest: str) -> Path:
        """The bytes as they were uploaded, metadata and all. They are never served."""
        return self._root / PICTURES / digest[:2] / digest

    def thumbnail(self, digest: str) -> Path:
        return self._root / THUMBNAILS / digest[:2] / f"{digest}.jpg"

    def read_thumbnail(self, digest: str) -> bytes:
        """A lost thumbnail is drawn again but not stored, which could race with an erasure."""
        try:
            return self.thumbnail(digest).read_bytes()
        except FileNotFoundError:
            return renditions.thumbnail(decode(self.picture(digest).read_bytes()))

    def put(self, digest: str, picture: bytes, thumbnail: bytes) -> None:
        for path, content in ((self.picture(digest), picture), (self.thumbnail(digest), thumbnail)):
            if not path.parent.is_dir():
                path.parent.parent.mkdir(exist_ok=True, mode=0o700)
                path.parent.mkdir(exist_ok=True)
                sync(path.parent.parent)
            write_whole(path, content)

    def remove(self, digest: str) -> None:
        """Remove both files, and any part of them that a kill left."""
        for path in (self.picture(digest), self.thumbnail(digest)):
            path.unlink(missing_ok=True)
            partial_of(path).unlink(missing_ok=True)

    def files(self) -> Iterator[tuple[str, Path]]:
        """Every stored file with its digest."""
        for kind in (PICTURES, THUMBNAILS):
            yield from ((path.name[:64], path) for path in (self._root / kind).glob("*/*"))
