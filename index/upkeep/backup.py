"""Copies a gallery to a folder and back. A backup is laid out like a data folder, and always uses SQLite."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from index.parts import DATABASE, Parts
from index.store import loose, schema
from index.store.copying import copy_record
from index.store.database import Row, chunks
from index.store.files import AT_ONCE, CLIPS, MODELS, PICTURES, SCENES, THUMBNAILS, Storage
from index.store.filters import Filter
from index.store.items import count_items, file_owners, get_items
from index.upkeep.erasure import erase_item
from models.pictures import PictureError
from models.support.errors import ConflictError, NotFoundError, PasserbyError
from models.support.files import write_whole
from models.support.progress import Report, silent

FINISHED = "backup-finished.txt"
_SCRATCH = "passerby.restoring"
_ROWS_AT_ONCE, _FILES_AT_ONCE = 2000, 256
# All that a backup writes in its folder.
_WRITTEN = (PICTURES, THUMBNAILS, SCENES, CLIPS, MODELS)
_WRITTEN_FILES = (FINISHED, DATABASE, *(f"{DATABASE}-{side}" for side in ("wal", "shm", "journal")), "migration.lock")


def backup(parts: Parts, target: Path, report: Report = silent) -> int:
    """Copy one moment of a gallery that may be in use, and give the number of pictures."""
    if (existed := target.exists()) and (not target.is_dir() or any(target.iterdir())):
        raise ConflictError(f"{target} is not an empty folder. A backup needs one of its own.")
    try:
        with closing(Parts(target, target)) as copy:
            with copy.database.bulk_write() as (connection, _):
                copy_record(parts.database, connection)
            _copy_models(parts, copy)
            for item_id in _copy_files(copy, parts.storage, copy.storage, report):
                if get_items(parts.database, [item_id]):
                    raise _unreadable(item_id)
                # It was erased after the moment copied, so it has no place in the backup either.
                with suppress(NotFoundError):
                    erase_item(copy, item_id, "backup")
            count = count_items(copy.database, Filter())
        write_whole(target / FINISHED, f"{schema.now().isoformat()}\n".encode())
    except BaseException:
        for name in _WRITTEN:
            shutil.rmtree(target / name, ignore_errors=True)
        with suppress(OSError):
            for name in _WRITTEN_FILES:
                (target / name).unlink(missing_ok=True)
            if not existed:
                target.rmdir()
        raise
    return count


def restore(source: Path, parts: Parts, report: Report = silent) -> int:
    """Fill a gallery that has never held a picture. The record comes last, so a killed restore can be repeated."""
    if not ((source / FINISHED).is_file() and (source / DATABASE).is_file()):
        raise NotFoundError(f"{source} is not a finished backup.")
    with _opened(source, parts.root) as saved:
        with parts.database.write() as (connection, current):
            _require_unused(current)
            # If this is killed and not repeated, a sweep removes the files that it had copied.
            for names in chunks(saved.database.rows(sa.select(file_owners().c.name).distinct()), _ROWS_AT_ONCE):
                loose.claim(connection, [row.name for row in names])
        with parts.database.bulk_write() as (connection, current):
            _require_unused(current)
            _copy_models(saved, parts)
            for item_id in _copy_files(saved, Storage(source), parts.storage, report):
                raise _unreadable(item_id)
            copy_record(saved.database, connection)
    return count_items(parts.database, Filter())


@contextmanager
def _opened(source: Path, root: Path) -> Iterator[Parts]:
    """A scratch copy of the backup's record and models, since it may be read-only or need migrating.

    It lies in the data folder, where the next restore or start finds it after a kill.
    """
    with FileLock(root / f"{_SCRATCH}.lock"):
        shutil.rmtree(scratch := root / _SCRATCH, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        try:
            shutil.copyfile(source / DATABASE, scratch / DATABASE)
            (scratch / MODELS).symlink_to((source / MODELS).resolve())
            with closing(Parts(scratch, scratch)) as saved:
                yield saved
        finally:
            shutil.rmtree(scratch)


def discard_killed_restore(parts: Parts) -> None:
    if (parts.root / _SCRATCH).exists():
        with suppress(Timeout), FileLock(parts.root / f"{_SCRATCH}.lock", timeout=0):
            shutil.rmtree(parts.root / _SCRATCH, ignore_errors=True)


def _require_unused(current: Row) -> None:
    if current.last_item or current.last_recording:
        raise ConflictError("This gallery is in use. Restore into a new data folder, so that nothing is overwritten.")


def _copy_models(source: Parts, target: Parts) -> None:
    for model in source.database.rows(sa.select(schema.models.c.fingerprint).distinct()):
        target.registry.keep(source.registry.folder(model.fingerprint))


def _copy_files(record: Parts, source: Storage, target: Storage, report: Report) -> Iterator[int]:
    """Copies the files that `record` names, and gives the items for which one could not be read."""
    owners, done = file_owners(), 0
    # The newest first, since someone who is still in view of a camera may be given other files.
    named = sa.select(owners.c.name, owners.c.kind).group_by(owners.c.name, owners.c.kind)
    files = record.database.rows(named.order_by(sa.func.max(owners.c.item_id).desc()))
    with target.filling() as put, ThreadPoolExecutor(AT_ONCE) as pool:

        def copy(file: Row) -> bool:
            try:
                content = source.read_checked(file.name, file.kind)
                thumbnail = source.read_thumbnail(file.name) if file.kind == "picture" else None
            except (FileNotFoundError, PictureError):
                return False
            if thumbnail:
                put(target.thumbnail(file.name), thumbnail)
            put(target.file(file.name, file.kind), content)
            return True

        for some in chunks(files, _FILES_AT_ONCE):
            report("copying pictures", done, len(files))
            lost = [file.name for file, whole in zip(some, list(pool.map(copy, some)), strict=True) if not whole]
            if lost:
                yield from (
                    row[0] for row in record.database.rows(sa.select(owners.c.item_id).where(owners.c.name.in_(lost)))
                )
            done += len(some)
    report("copying pictures", done, len(files))


def _unreadable(item_id: int) -> PasserbyError:
    return PasserbyError(f"The file of picture {item_id} is missing or damaged, so the copy would not be whole.")
