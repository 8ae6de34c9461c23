import io
import time

from index.indexer import add_pictures
from index.intake import Upload


def saved(picture, format, **options):
    content = io.BytesIO()
    picture.save(content, format, **options)
    return content.getvalue()


def mutated(original, rng):
    """A few bytes changed near the start, where the headers are."""
    content = bytearray(original)
    for _ in range(rng.randint(1, 4)):
        content[rng.randrange(min(600, len(content)))] = rng.randrange(256)
    return bytes(content)


def add(gallery, paths, **origin):
    return list(add_pictures(gallery, (Upload.of_file(path.name, path, **origin) for path in paths), "test"))


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


def files_holding(folder, needle):
    return [path for path in folder.rglob("*") if path.is_file() and needle in path.read_bytes()]
