"""Stored files. Pictures and thumbnails are named by the picture's SHA-256, and scenes by a random name of its form."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

from index.ingest import renditions
from models.files import partial_of, sync, write_whole
from models.pictures import PictureError, decode
from models.runtime.priority import right_of_way

PICTURES, THUMBNAILS, SCENES, MODELS = "pictures", "thumbnails", "scenes", "models"
# Files are handled several at a time, since each mostly waits for the disk or the network.
AT_ONCE = 8


class Storage:
    """In a folder."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @staticmethod
    def open(place: Path | str) -> "Storage":
        """A folder, or an `s3://` URL."""
        if isinstance(place, str):
            return Bucket(place)
        place.mkdir(parents=True, exist_ok=True, mode=0o700)
        return Storage(place)

    def picture(self, digest: str) -> Path:
        """A crop, or a whole picture as it was uploaded, metadata and all. It is never served as it is."""
        return self.root / PICTURES / digest[:2] / digest

    def thumbnail(self, digest: str) -> Path:
        return self.root / THUMBNAILS / digest[:2] / f"{digest}.jpg"

    def scene(self, name: str) -> Path:
        return self.root / SCENES / name[:2] / f"{name}.jpg"

    def file(self, name: str, scene: bool) -> Path:
        return self.scene(name) if scene else self.picture(name)

    def video(self, job_id: str) -> Path:
        """An uploaded video, which is kept only until its job ends."""
        return self.root / "footage" / job_id

    def model(self, fingerprint: str) -> Path:
        return self.root / MODELS / fingerprint

    def read_thumbnail(self, digest: str) -> bytes:
        """A lost thumbnail is drawn again but not stored, which could race with an erasure."""
        try:
            return self.thumbnail(digest).read_bytes()
        except FileNotFoundError:
            return renditions.thumbnail(decode(self.picture(digest).read_bytes()))

    def read_checked(self, name: str, scene: bool) -> bytes:
        """A picture must have its hash. A scene changes when someone is erased, so it need only decode."""
        content = self.file(name, scene).read_bytes()
        if not (decode(content, side=64) if scene else hashlib.sha256(content).hexdigest() == name):
            raise PictureError("The file has changed since it was stored.")
        return content

    def put(self, path: Path, content: bytes | IO[bytes]) -> None:
        if not path.parent.is_dir():
            (self.root / path.relative_to(self.root).parts[0]).mkdir(exist_ok=True, mode=0o700)
            path.parent.mkdir(exist_ok=True)
            sync(path.parent.parent)
        write_whole(path, content)

    def put_all(self, files: Mapping[Path, bytes]) -> None:
        def put(path: Path) -> None:
            right_of_way.give()
            self.put(path, files[path])

        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(put, files))

    def remove(self, names: Iterable[str]) -> None:
        """Remove every picture, thumbnail and scene of these names."""
        self.delete([place(name) for name in names for place in (self.picture, self.thumbnail, self.scene)])

    def delete(self, paths: list[Path]) -> None:
        for path in paths:
            path.unlink(missing_ok=True)
            partial_of(path).unlink(missing_ok=True)

    def files(self) -> Iterator[tuple[str, Path]]:
        """Every stored picture, thumbnail and scene with its name."""
        for kind in (PICTURES, THUMBNAILS, SCENES):
            yield from ((path.name[:64], path) for path in (self.root / kind).glob("*/*"))

    def videos(self) -> list[Path]:
        return list((self.root / "footage").glob("*"))


class Bucket(Storage):
    """In S3, where a write is whole or absent by itself. The client reads the usual `AWS_*` variables."""

    def __init__(self, url: str) -> None:
        from upath import UPath

        # Other processes change the bucket, so no listing may be remembered.
        self.root = UPath(url, use_listings_cache=False)
        self._s3 = self.root.fs  # type: ignore[attr-defined]

    def put(self, path: Path, content: bytes | IO[bytes]) -> None:
        if isinstance(content, bytes):
            self._s3.pipe_file(str(path), content)
        else:
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)

    def delete(self, paths: list[Path]) -> None:
        # One by one, since S3 reports the failures of a bulk deletion in a reply that the library does not check.
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(self._s3.rm_file, map(str, paths)))
