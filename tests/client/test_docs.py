"""Runs the examples of docs/developers.md. Those for the hub's models run in tests/models/test_published.py."""

import os
import re
import shutil
import subprocess
import sys
import typing
from pathlib import Path

import pytest

from benchmarks.harness import KEY
from benchmarks.street import Walker, film, street
from models.support.errors import Code
from tests.helpers import DEVELOPERS, dressed_in, examples, run_examples


def test_the_examples_run(site, pictures, tmp_path, monkeypatch):
    (people := tmp_path / "people").mkdir()
    for path in pictures[:12]:
        shutil.copy(path, people)
    for path, name in zip(pictures[12:], ("a.jpg", "b.jpg"), strict=False):
        shutil.copy(path, tmp_path / name)
    walker = Walker(dressed_in("red"), 100, 120, speed=40)
    film(tmp_path / "street.mp4", [walker], seconds=3)
    street([walker], (640, 360)).save(tmp_path / "scene.jpg")
    for name, value in {"PASSERBY_URL": site.url, "PASSERBY_KEY": KEY, "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    script = "\n".join(examples("python"))
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=with_client(), check=True, timeout=600)
    printed = run_examples("Metadata", site, tmp_path, PASSERBY_URL=site.url, PASSERBY_KEY=KEY)
    assert '"metadata":{"id":"A-2"}' in printed and printed.splitlines()[-1].split()[3] == "a.jpg"


def with_client():
    return os.environ | {"PYTHONPATH": str(DEVELOPERS.parents[1] / "client")}


@pytest.mark.slow
def test_the_client_installs_alone_with_its_types(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    (command,) = examples("sh", "Install the client")
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "bin" / "python", *command.split()[1:], "--no-compile"]
    subprocess.run(pip, cwd=DEVELOPERS.parents[1], env=clean, check=True)
    script = "import passerby; print(passerby.__file__)"
    found = subprocess.check_output([tmp_path / "bin" / "python", "-c", script], cwd=tmp_path, env=clean, text=True)
    package = Path(found.strip()).parent
    assert package.is_relative_to(tmp_path) and (package / "py.typed").exists()
    assert not {"numpy", "torch", "app"} & {path.name for path in package.parent.iterdir()}


def test_every_code_is_explained():
    cells = re.findall(r"^\| (`.*?) \| \d{3}", DEVELOPERS.read_text(), re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(cells))) == set(typing.get_args(Code))
