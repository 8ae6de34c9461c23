import os
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from playwright.sync_api import Error as BrowserError

from benchmarks import servers
from benchmarks.browser import browser_page
from benchmarks.harness import Site
from index.gallery import Gallery
from index.store.engines import Engines
from index.switching.activation import follow_setting
from models.folder import ModelFolder
from tests import tiny
from training.data.load import load_dataset
from training.drawn.dataset import draw_dataset
from training.recipe import load_recipe
from training.train import Run

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
# These train or compile a model, or start a server or a browser. A test that uses one is slow without being marked.
SLOW_FIXTURES = {"stock", "trained", "headed", "postgres", "bucket", "milvus", "page", "rtsp"}


def pytest_addoption(parser):
    parser.addoption("--keep", type=Path, help="Keep the toy models in this folder, and use those that are there.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        # A fixture may also be named by a parameter, and fetched while the test runs.
        named = map(str, item.callspec.params.values()) if hasattr(item, "callspec") else ()
        if SLOW_FIXTURES.intersection([*item.fixturenames, *named]):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def scratch(request, tmp_path_factory):
    """Shared by pytest-xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (
        request.config.getoption("keep") or (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "shared"
    )
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def made_once(folder, make):
    with FileLock(f"{folder}.lock"):
        if not (done := folder.with_suffix(".done")).exists():
            make(folder)
            done.touch()
    return folder


@pytest.fixture(scope="session", autouse=True)
def cache(scratch):
    """Each model is compiled once for all tests, and never into the user's own cache."""
    os.environ["PASSERBY_CACHE_DIR"] = str(scratch / "cache")
    return scratch / "cache"


@pytest.fixture(scope="session")
def bases(scratch):
    return made_once(scratch / "bases", tiny.make_bases)


@pytest.fixture(scope="session")
def drawn(scratch):
    """People to train on."""
    return made_once(scratch / "drawn", partial(draw_dataset, people=300, pictures=2, seed=1))


@pytest.fixture(scope="session")
def strangers(scratch):
    """People that no fixture's model has seen."""
    return made_once(scratch / "strangers", partial(draw_dataset, people=60, pictures=2, seed=2))


@pytest.fixture(scope="session")
def pictures(strangers):
    return sorted(strangers.glob("*.jpg"))


@pytest.fixture(scope="session")
def stock(bases, scratch):
    return made_once(scratch / "stock", partial(tiny.make_stock, bases))


@pytest.fixture(scope="session")
def trained(bases, drawn, scratch):
    """A tiny dual-path network, trained by the command line."""
    options = tiny.as_options(tiny.dual_path(bases) | {"epochs": 6})
    train = partial(Site(scratch / "trainer").run, "train", "dual-path", "--data", drawn, *options, "--out")
    return made_once(scratch / "trained", train)


@pytest.fixture(scope="session")
def headed(bases, drawn, scratch):
    """A tiny cmpm-cmpc network, then ACMR's projectors on that, then IMRAM on both."""
    folder, dataset = None, load_dataset(drawn)
    for name, changes in (
        ("cmpm-cmpc", tiny.cmpm_cmpc(bases) | {"epochs": 6, "optimiser.learning_rate": 4e-3}),
        (
            "acmr",
            {
                "epochs": 6,
                "optimiser.learning_rate": 2e-3,
                "network.image_width": 64,
                "network.text_width": 64,
                "network.dimension": 32,
            },
        ),
        ("imram", {"epochs": 4, "batch_size": 16, "network.dimension": 32, "optimiser.learning_rate": 1e-2}),
    ):
        run = Run(load_recipe(name, changes), dataset, scratch / name, folder)
        folder = ModelFolder.open(made_once(run.out, lambda _, run=run: run.train()))
    return folder.path


def missing(reason):
    """A developer may lack a program, but CI must not pass without its tests."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def needs(name):
    if not servers.program(name):
        missing(f"{name} is not installed. ./run test installs it if micromamba is on the path.")


@pytest.fixture
def page():
    """A tab of Chromium. The test fails on a script's error, an alert or a request to another host, in any tab."""
    with ExitStack() as running:
        try:
            opened = running.enter_context(browser_page())
        except BrowserError as error:
            missing(f"Chromium did not start. ./run test installs it. {error.message}")
        faults, hosts, tabs = [], set(), opened.context
        tabs.on("weberror", lambda fault: faults.append(fault.error))
        tabs.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        tabs.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        tabs.on("request", lambda request: hosts.add(request.url.split("/")[2].split(":")[0]))
        yield opened
        assert not faults and hosts == {"127.0.0.1"}


@pytest.fixture(scope="session")
def postgres():
    needs("initdb")
    with servers.postgres() as server:
        yield server


@pytest.fixture(scope="session")
def bucket():
    needs("minio")
    with servers.s3("gallery") as environment, pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        yield "s3://gallery"


@pytest.fixture(scope="session")
def milvus():
    with servers.milvus() as url:
        yield url


@pytest.fixture
def engines(request, tmp_path):
    """Embedded, unless the test is marked with `on_both`."""
    if getattr(request, "param", "embedded") == "embedded":
        return Engines()
    postgres, bucket, milvus = map(request.getfixturevalue, ("postgres", "bucket", "milvus"))
    return Engines(postgres.new_database(), f"{bucket}/{tmp_path.name}", milvus)


@pytest.fixture
def gallery(tmp_path, cache, trained, engines):
    with closing(Gallery(tmp_path / "gallery", cache, "cpu", engines)) as opened:
        follow_setting(opened, str(trained))
        yield opened


@pytest.fixture
def site(tmp_path, trained):
    with Site(tmp_path / "site", model=trained) as running:
        yield running
