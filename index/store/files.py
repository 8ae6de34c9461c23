"""Stored files. Pictures, their thumbnails and clips are named by SHA-256, and scenes by a name of the same form."""

import ctypes
import hashlib
import os
import re
import shutil
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from index.ingest import renditions
from index.store.space import require_room
from models.pictures import PictureError, decode
from models.runtime.priority import right_of_way
from models.support.files import partial_of, sync, write_whole

PICTURES, THUMBNAILS, SCENES, CLIPS, MODELS = "pictures", "thumbnails", "scenes", "clips", "models"
NAME_LENGTH = 64
# Files are handled several at a time, since each mostly waits for the disk or the network.
AT_ONCE = 8
_NAME = re.compile(f"[0-9a-f]{{{NAME_LENGTH}}}")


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

    def clip(self, digest: str) -> Path:
        return self.root / CLIPS / digest[:2] / f"{digest}.mp4"

    def file(self, name: str, kind: str) -> Path:
        return {"picture": self.picture, "scene": self.scene, "clip": self.clip}[kind](name)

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

    def read_checked(self, name: str, kind: str) -> bytes:
        """A file must have its hash. A scene changes when someone is erased, so it need only decode."""
        content = self.file(name, kind).read_bytes()
        if not (decode(content, side=64) if kind == "scene" else hashlib.sha256(content).hexdigest() == name):
            raise PictureError("The file has changed since it was stored.")
        return content

    def put(self, path: Path, content: bytes | IO[bytes], writer: str = "") -> None:
        """Only its owner may read it, since the folder above may be one that others can read."""
        if not path.parent.is_dir():
            self._make_folder(path.parent)
            sync(path.parent.parent)
        write_whole(path, content, 0o600, writer)

    def _make_folder(self, folder: Path) -> None:
        (self.root / folder.relative_to(self.root).parts[0]).mkdir(exist_ok=True, mode=0o700)
        folder.mkdir(exist_ok=True, mode=0o700)

    @contextmanager
    def filling(self) -> Iterator[Callable[[Path, bytes], None]]:
        """Gives a `put` for very many files that nothing refers to yet. They are safe on the disk only at the end.

        Only Linux can sync a whole file system and say if that failed. Elsewhere each file is synced as it is written.
        """
        if sys.platform != "linux":
            yield self.put
            return
        # The folder of each kind, open from before the first write, since `syncfs` reports only later failures.
        folders: dict[Path, int] = {}
        made, opening = set[Path](), threading.Lock()

        def put(path: Path, content: bytes) -> None:
            with opening:
                if (folder := path.parent) not in made:
                    self._make_folder(folder)
                    made.add(folder)
                    if folder.parent not in folders:
                        folders[folder.parent] = os.open(folder.parent, os.O_RDONLY)
            with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(content)

        try:
            yield put
            for descriptor in folders.values():
                if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
                    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(self.root))
        finally:
            for descriptor in folders.values():
                os.close(descriptor)

    def put_all(self, files: Mapping[Path, bytes | IO[bytes]], writer: str = "") -> None:
        def put(path: Path) -> None:
            right_of_way.give()
            if not isinstance(content := files[path], bytes):
                content.seek(0)
            self.put(path, content, writer)

        if files:
            self._require_room(sum(len(c) if isinstance(c, bytes) else c.seek(0, os.SEEK_END) for c in files.values()))
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(put, files))

    def _require_room(self, size: int) -> None:
        require_room(self.root, size)

    def _places(self, name: str) -> list[Path]:
        """Where a file of this name may lie. Only a waiting video has a shorter name than a digest."""
        kinds = (self.picture, self.thumbnail, self.scene, self.clip) if len(name) == NAME_LENGTH else (self.video,)
        return [place(name) for place in kinds]

    def remove(self, names: Iterable[str]) -> None:
        self.delete([path for name in names for path in self._places(name)])

    def remove_unfinished(self, claims: Iterable[tuple[str, str]]) -> None:
        """Remove what each writer had half written under each name."""
        for name, writer in claims:
            for path in self._places(name):
                partial_of(path, writer).unlink(missing_ok=True)

    def close_to_others(self) -> None:
        """Passerby 0.3 and earlier relied on the folders above these, which may have been there and open."""
        for kind in (self.root / name for name in (PICTURES, THUMBNAILS, SCENES)):
            if kind.is_dir() and kind.stat().st_mode & 0o077:
                for folder in kind.glob("[0-9a-f]" * 2):
                    if folder.stat().st_mode & 0o077 and any(folder.glob(folder.name + "[0-9a-f]" * 62 + "*")):
                        folder.chmod(0o700)

    def delete(self, paths: list[Path]) -> None:
        for path in paths:
            path.unlink(missing_ok=True)
            partial_of(path).unlink(missing_ok=True)

    def files(self) -> Iterator[tuple[str, Path]]:
        """Every stored picture, thumbnail, scene and clip with its name. Files named otherwise are someone else's."""
        for kind in (PICTURES, THUMBNAILS, SCENES, CLIPS):
            yield from ((name[0], path) for path in (self.root / kind).glob("*/*") if (name := _NAME.match(path.name)))

    def videos(self) -> list[Path]:
        return list((self.root / "footage").glob("*"))


class Bucket(Storage):
    """In S3, where a write is whole or absent by itself. The client reads the usual `AWS_*` variables."""

    def __init__(self, url: str) -> None:
        from upath import UPath

        # Other processes change the bucket, so no listing may be remembered.
        self.root = UPath(url, use_listings_cache=False)
        self._s3 = self.root.fs  # type: ignore[attr-defined]

    def _require_room(self, size: int) -> None:
        """A bucket has no size."""

    def remove_unfinished(self, claims: Iterable[tuple[str, str]]) -> None:
        """Nothing is ever half written."""

    def close_to_others(self) -> None:
        """Who may read a bucket is its owner's to say."""

    def put(self, path: Path, content: bytes | IO[bytes], writer: str = "") -> None:
        if isinstance(content, bytes):
            self._s3.pipe_file(str(path), content)
        else:
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)

    @contextmanager
    def filling(self) -> Iterator[Callable[[Path, bytes], None]]:
        yield self.put

    def delete(self, paths: list[Path]) -> None:
        # One by one, since S3 reports the failures of a bulk deletion in a reply that the library does not check.
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(self._s3.rm_file, map(str, paths)))
