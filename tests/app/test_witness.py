"""What a search makes of a witness's words, and the fields that narrow and order its results."""

import io
import json
import re
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from benchmarks.harness import Site
from index.caller import Caller, Role
from index.gallery import Gallery
from index.search.query import Query
from index.search.target import text_vector
from models.support.errors import NotFoundError
from training.data.load import load_split

LOOKS = "A woman in a red coat and blue trousers."


def ids(answer):
    return [result["id"] for result in answer["results"]]


@pytest.mark.parametrize("rerank", [False, True])
def test_what_is_ruled_out_leaves_the_results(tmp_path, trained, headed, strangers, rerank):
    said = {sample.path.name: " ".join(sample.captions) for sample in load_split(strangers, "all")}

    def in_red(answer):
        return sum(bool(re.search(r"\bred (?!shoes|hair)", said[result["filename"]])) for result in answer["results"])

    with Site(tmp_path, model=headed if rerank else trained) as site:
        site.upload(sorted(strangers.glob("*.jpg")))
        wanted = site.search("a man in a red jacket", rerank=rerank)
        negated = site.search("a man who is not wearing red", rerank=rerank)
        # A toy may let one person's two pictures through.
        assert in_red(wanted) >= 7 and in_red(negated) <= 2
        assert negated["understood"] == {"description": "a man", "excluded": ["red"], "ignored": []}
        assert site.search("a man", exclude=["red"], rerank=rerank)["results"] == negated["results"]
        cosines = {result["id"]: result["score"] for result in site.search("a man", top_k=1000)["results"]}
        assert all(result["score"] == pytest.approx(cosines[result["id"]], abs=1e-3) for result in negated["results"])
        assert site.search("no shorts")["understood"]["description"] == "a person"


def test_an_appeal_gives_the_results_of_its_description_and_says_what_was_left_out(site, pictures):
    site.upload(pictures[:30], camera="Platform-2")
    story = "Please help, we have heard nothing for days. " * 35
    answer = site.search(f"{story} Last seen on platform 2 between 14:00 and 15:00. She is Asian. {LOOKS}")
    assert answer["results"] == site.search(LOOKS)["results"] and not answer["truncated"]
    ignored = {one["kind"]: one for one in answer["understood"]["ignored"]}
    assert ignored["camera"]["camera"] == "Platform-2" and ignored["ethnicity"]["phrase"] == "Asian"
    assert (ignored["time"]["since"], ignored["time"]["until"]) == ("14:00", "15:00") and ignored["story"]["reason"]
    told = site.run("search", "a Muslim woman, no jacket", "--exclude", "shorts", "--camera", "Platfrom-2").stderr
    assert all(part in told for part in ("for: a woman", "Without: jacket, shorts", "'Muslim'", "called Platfrom-2"))
    for body, cause in (
        ({"description": "Asian"}, "ethnicity"),
        ({"description": "a man without a cummerbund"}, "'cummerbund' cannot be excluded"),
        ({"description": "a man", "exclude": ["hat"] * 21}, "20"),
        ({"description": " ".join(f"No x{n} hat." for n in range(21))}, "20"),
    ):
        reply = site.http.post("/search", json=body)
        assert reply.status_code == 422 and cause in reply.json()["detail"]


def test_the_end_of_a_long_description_counts(gallery):
    encoder = gallery.live.view().encoder
    ends = ["in a red jacket ", "in a blue jacket "]
    red, blue = (text_vector(encoder, encoder.read("a man with short hair " * 20 + end * 20)) for end in ends)
    assert (red - blue) @ np.subtract(*encoder.encode_texts(ends)) > 0.03


def test_match_floors_pages_and_the_order_of_time(site, pictures):
    for hour, start in (("12", 0), ("08", 20), ("10", 40)):
        site.upload(pictures[start : start + 20], camera="gate", captured_at=f"2027-03-01T{hour}:00Z")
    site.upload(pictures[60:70])
    everyone = site.search(LOOKS, top_k=70)
    matches = [result["match"] for result in everyone["results"]]
    assert matches == sorted(matches, reverse=True) and 0 <= matches[-1] < matches[0] <= 1
    assert ids(site.search(LOOKS, top_k=70, min_match=matches[11])) == ids(everyone)[:12]
    assert ids(site.search(LOOKS, top_k=5, offset=10)) == ids(everyone)[10:15] and not ids(
        site.search(LOOKS, offset=70)
    )

    def by_time(results):
        return [result["id"] for result in sorted(results, key=lambda result: result["captured_at"] or "never")]

    assert ids(site.search(LOOKS, top_k=30, sort="time")) == by_time(everyone["results"][:30])
    pages = (site.search(LOOKS, sort="time", min_match=matches[24], offset=offset) for offset in (0, 10, 20))
    assert [item for page in pages for item in ids(page)] == by_time(everyone["results"][:25])
    from_terminal = site.run("search", LOOKS, "--sort", "time", "--min-match", matches[24], "--offset", 20, "--json")
    assert ids(json.loads(from_terminal.stdout)) == by_time(everyone["results"][:25])[20:]
    assert site.search(None, like=[1])["results"][0]["match"] > 0.5
    filtered = site.search(LOOKS, cameras=["gate", "Concorse"]), site.search(LOOKS, since="2027-03-01")
    assert [(answer["unknown_cameras"], answer["undated"]) for answer in filtered] == [(["Concorse"], 0), ([], 10)]


def test_a_model_without_a_calibration_gives_no_match(tmp_path, stock, pictures):
    with Site(tmp_path, model=stock) as site:
        site.upload(pictures[:2])
        assert site.search(LOOKS)["results"][0]["match"] is None
        reply = site.http.post("/search", json={"description": LOOKS, "min_match": 0.5})
        assert reply.status_code == 422 and "no calibration" in reply.json()["detail"]


def test_a_search_goes_on_without_an_erased_mark_and_can_point_at_a_part_of_a_picture(site, pictures):
    site.upload(pictures[:10])
    site.http.delete("/gallery/2")
    answer = site.search(None, like=[1, 2], unlike=[99])
    assert answer["missing"] == [2, 99] and answer["results"] == site.search(None, like=[1])["results"]
    assert site.http.post("/search", json={"like": [2]}).status_code == 404

    def by_picture(*box):
        return site.http.post("/search/image", files={"file": pair.getvalue()}, data={"box": box})

    left, right = Image.open(pictures[4]), Image.open(pictures[8])
    both = Image.new("RGB", (2 * left.width, left.height))
    both.paste(left)
    both.paste(right.resize(left.size), (left.width, 0))
    both.save(pair := io.BytesIO(), "PNG")
    assert [ids(by_picture(*box).json())[0] for box in ((0, 0, 0.5, 1), (0.5, 0, 1, 1))] == [5, 9]
    assert by_picture(0.5, 0, 0.5, 1).status_code == 422 and by_picture(0.99999999, 0, 1, 1).is_success


def test_another_cameras_picture_is_like_an_erased_one(site, pictures, cache):
    site.upload(pictures[:2], camera="gate")
    site.upload(pictures[2:4], camera="vault")
    guard = Caller("guard", Role.viewer, frozenset({"gate"}))
    with closing(Gallery(site.data, cache, "cpu")) as gallery:
        answer = gallery.search(guard, Query("a man near the vault in a red coat", like=[3]))
        assert answer.missing == [3] and not answer.understood.ignored and len(answer.matches) == 2
        with pytest.raises(NotFoundError):
            gallery.search(guard, Query(like=[3]))
