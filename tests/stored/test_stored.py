"""What each released version stored must open whole."""

import json
import shutil
from pathlib import Path

import pytest

from benchmarks.harness import Site
from models.folder import ModelFolder
from tests.stored.write import QUERY

pytestmark = pytest.mark.slow


def within(old, new):
    """Later versions may add fields."""
    if isinstance(old, dict):
        return all(within(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return new == (pytest.approx(old, abs=0.01) if isinstance(old, float) else old)


@pytest.mark.parametrize("archive", sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_released_versions_gallery_and_model_open(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_text())
    assert (tmp_path / "data" / "models" / ModelFolder.open(tmp_path / "model").fingerprint).is_dir()
    with Site(tmp_path) as site:
        assert within(expected["items"], site.items())
        for path, reply in expected.get("replies", {}).items():
            assert within(reply, site.http.get(path).json()), path
        reranked = "rerank_score" in expected["answer"]["results"][0]
        results = {result["id"]: result for result in site.search(QUERY, rerank=reranked)["results"]}
        assert all(within(old, results[old["id"]]) for old in expected["answer"]["results"])
        assert site.client(expected["key"]).get("/gallery/1/image").is_success
        # The vectors that it stored are the ones that this version makes of the same picture.
        stored = next(path for path in sorted(site.data.glob("pictures/*/*")) if path.stat().st_size > 4000)
        (again,) = site.upload([stored], camera="again", detect="never")
        assert again["ids"][0] > 6 and site.search(None, like=again["ids"])["results"][1]["score"] > 0.995
        assert site.http.delete("/gallery/2").is_success and site.run("check").stdout == "No faults found.\n"
