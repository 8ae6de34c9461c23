import io
import random
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from index.caller import Caller, Role
from index.ingest.pictures import Upload
from training.drawn.figure import Figure

ADMIN = Caller("test", Role.admin)
DEVELOPERS = Path(__file__).parents[1] / "docs" / "developers.md"


def saved(picture, format, **options):
    content = io.BytesIO()
    picture.save(content, format, **options)
    return content.getvalue()


def dressed_in(colour):
    return replace(
        Figure.invent(random.Random(colour)),
        top="coat",
        top_colour=colour,
        bottom="pants",
        bottom_colour="black",
        bag=None,
    )


def share_of(colour, picture):
    """How much of the picture is plainly red, green or blue."""
    pixels, channel = np.asarray(picture, dtype=int), ["red", "green", "blue"].index(colour)
    return (
        pixels[..., channel] > 1.4 * np.delete(pixels, channel, axis=-1).max(axis=-1) + 50 * (colour == "red") + 15
    ).mean()


def mutated(original, rng):
    """A few bytes changed near the start, where the headers are."""
    content = bytearray(original)
    for _ in range(rng.randint(1, 4)):
        content[rng.randrange(min(600, len(content)))] = rng.randrange(256)
    return bytes(content)


def add(gallery, paths, caller=ADMIN, **origin):
    return list(gallery.add_pictures(caller, (Upload.of_file(path.name, path, **origin) for path in paths)))


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


def files_holding(folder, needle):
    return [path for path in folder.rglob("*") if path.is_file() and needle in path.read_bytes()]


def examples(language, heading=""):
    """The code blocks of docs/developers.md, or of one of its sections."""
    sections = [part for part in DEVELOPERS.read_text().split("\n## ") if part.startswith(heading)]
    return re.findall(f"```{language}\n(.*?)```", "".join(sections), re.DOTALL)


def run_examples(heading, site, folder, **variables):
    environment = site.environment | variables
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    (script,) = examples("sh", heading)
    return subprocess.check_output(["sh", "-ec", script], cwd=folder, env=environment, text=True)


on_both = pytest.mark.parametrize("engines", ["embedded", "postgres-s3-milvus"], indirect=True)


@contextmanager
def small_disk(site, megabytes):
    """Starts the site with its data folder on a disk of its own, and also gives the path by which to reach that."""
    if subprocess.run(["sh", "-c", "unshare --map-root-user --mount true"]).returncode:
        pytest.skip("This system does not let a test mount a small disk.")
    site.data.mkdir()
    mount = f'mount -t tmpfs -o size={megabytes}m small "{site.data}" && exec "$@"'
    site.start(wrapper=["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "-"])
    try:
        yield site, Path(f"/proc/{site.process.pid}/root{site.data}")
    finally:
        site.stop()
