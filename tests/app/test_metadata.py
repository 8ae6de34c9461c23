import io
import json
import random

import numpy as np
import pytest
from passerby import PasserbyError
from PIL import Image

from benchmarks.harness import Site
from tests.helpers import files_holding, saved, share_of


@pytest.fixture(scope="module")
def running(tmp_path_factory, trained):
    with Site(tmp_path_factory.mktemp("metadata"), model=trained, worker="false") as site:
        yield site


@pytest.fixture
def site(running):
    running.api.items.delete_matching(all=True)
    return running


def found(site, metadata):
    """By a search and by both listings, which must agree."""
    results = site.api.search("a coat", metadata=metadata, top_k=100).results
    assert sorted(r.id for r in results) == sorted(item.id for item in site.api.items.all(metadata=metadata))
    assert {r.recording_id for r in results} == {one.id for one in site.api.recordings.all(metadata=metadata)}
    return sorted(result.filename for result in results)


def test_metadata_comes_back_and_filters_exactly(site, pictures):
    values = [1, "1", True, None, 1.5, [1], {"a": 1, "b": [2.0]}, "' or 1=1 -- \0 é", 2**70]
    files = [(str(n), path.read_bytes()) for n, path in enumerate(pictures[: len(values) + 1])]
    own = [{"value": value, "odd": n % 2} for n, value in enumerate(values)] + [None]
    site.api.add(files, metadata=own)
    assert [item.metadata for item in site.api.items.all()][::-1] == own
    for n, value in enumerate(values):
        assert found(site, {"value": value}) == [str(n)]
        assert site.api.search("a coat", metadata={"value": value}).results[0].metadata == own[n]
    assert found(site, {"value": 1.0}) == ["0"] and found(site, {"value": {"b": [2], "a": 1}}) == ["6"]
    assert found(site, {"odd": 1}) == ["1", "3", "5", "7"] and found(site, {"odd": 1, "value": 1}) == []
    assert [r.filename for r in site.api.search_by_image(pictures[0], metadata={"value": "1"}).results] == ["1"]
    printed = site.run("search", "a coat", "--metadata", '{"value": true}', "--json").stdout
    assert [result["metadata"] for result in json.loads(printed)["results"]] == [own[2]]
    for empty in ("", "{}", "null"):
        assert site.http.delete("/gallery", params={"recording": 1, "metadata": empty}).status_code == 422
    assert site.api.items.delete_matching(metadata={"odd": 0}).deleted == 5


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ('{"a": 1}', [{"a": 1}, {"a": 1}]),
        ('[{"a": 1}, null]', [{"a": 1}, None]),
        (["", '{"a": 2}'], [None, {"a": 2}]),
    ],
)
def test_each_way_to_send_metadata(site, pictures, sent, kept):
    site.http.post("/gallery", files=[("files", path.read_bytes()) for path in pictures[:2]], data={"metadata": sent})
    assert [item.metadata for item in site.api.items.all()][::-1] == kept


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"metadata": "{a: 1}"}, "not JSON"),
        ({"metadata": '{"a": NaN}'}, "not JSON"),
        ({"metadata": '{"a": 1e999}'}, "range"),
        ({"metadata": '{"\\u0000": 1}'}, "NUL"),
        ({"metadata": '"a"'}, "dictionary"),
        ({"metadata": '[{"a": 1}]'}, "given for 1 files"),
        ({"metadata": json.dumps({"a": "x" * 5000})}, "may have 4096"),
        ({"metadata": json.dumps(dict.fromkeys(range(33)))}, "at most 32"),
        ({"metadata": '{"a": ' + "[" * 20 + "]" * 20 + "}"}, "deep"),
        ({"boxes": "[[0, 0, 9, 9], [0, 0, 9, 9]]"}, "given for 1 files"),
        ({"boxes": ["[[9, 0, 5, 9]]", "null"]}, "in that order"),
        ({"boxes": ["[[0, 0, 9, 9]]", "null"], "detect": "never"}, "cannot have boxes"),
    ],
)
def test_what_is_wrong_is_named_and_nothing_goes_in(site, pictures, form, cause):
    reply = site.http.post("/gallery", files=[("files", path.read_bytes()) for path in pictures[:2]], data=form)
    assert reply.status_code == 422 and cause in reply.json()["detail"] and not site.items()


def test_a_duplicate_takes_metadata_only_if_it_has_none(site, pictures):
    site.api.add(pictures[0])
    assert site.api.add(pictures[0], metadata={"id": "first"})[0].error is None
    (again,) = site.api.add(pictures[0], metadata={"id": "second"})
    assert (again.status, again.code) == ("duplicate", "not_changed")
    assert [one.code for one in site.api.add([pictures[1]] * 2, metadata=[{"n": 1}, {"n": 2}])] == [None, "not_changed"]
    assert found(site, {"id": "first"}) == [pictures[0].name]
    site.api.recordings.set_metadata(site.api.items.get(again.ids[0]).recording_id, {"id": "second"})
    assert found(site, {"id": "second"}) == [pictures[0].name] and not found(site, {"id": "first"})


def test_erasure_leaves_no_trace_of_metadata(site, pictures):
    secret = {"badge": "badge-of-a-visitor"}
    (outcome,) = site.api.add(pictures[0], metadata=secret)
    assert found(site, secret) and files_holding(site.data, b"badge-of-a-visitor")
    site.api.items.delete(outcome.ids[0])
    assert next(site.api.audit(action="search")).detail["metadata"] == ["badge"]
    assert not files_holding(site.data, b"badge-of-a-visitor") and b"badge-of" not in site.log.read_bytes()


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_the_callers_boxes_are_cut_out(site, rotate):
    scene, boxes = Image.new("RGB", (3000, 2200), "white"), [[101, 203, 402, 999], [2500, 1500, 3040, 2200]]
    for box, colour in zip(boxes, ("red", "blue"), strict=True):
        scene.paste(colour, box)
    site.api.cameras.set("gate", rotate=rotate)
    add = lambda boxes: site.api.add(saved(scene, "PNG"), camera="gate", boxes=[boxes], metadata={"a": 1})[0]  # noqa: E731
    ids = add(np.array(boxes)).ids
    for item, colour in zip(ids, ("red", "blue"), strict=True):
        assert share_of(colour, Image.open(io.BytesIO(site.api.items.image(item)))) > 0.97
    first = site.api.items.get(ids[0])
    assert first.metadata == {"a": 1} and (rotate or first.source.box == boxes[0])
    shares = np.array(boxes) / (scene.size * 2)
    assert (add(shares).status, add(shares).error, add(boxes[:1]).code) == ("duplicate", None, "not_changed")


def test_boxes_that_show_nobody_reject_only_their_file(site, pictures):
    outcomes = site.api.add(pictures[:3], boxes=[[], [[5000, 0, 5100, 50]], None])
    assert [(one.status, one.code) for one in outcomes] == [
        ("rejected", "nobody_found"),
        ("rejected", "invalid"),
        ("added", None),
    ]


def ranking(reply):
    return [(result.id, pytest.approx(result.score, abs=1e-5)) for result in reply.results]


def test_a_search_by_vector_ranks_as_its_text_or_picture_does(site, pictures, tmp_path):
    api = site.api
    api.add(pictures[:30])
    texts = api.embed(["a red coat", "a blue shirt without a backpack"])
    assert ranking(api.search(vector=np.array(texts.vectors[0]) * 1e200)) == ranking(api.search("a red coat"))
    without = [
        [r.id for r in reply.results]
        for reply in (api.search(vector=texts.vectors[1]), api.search("a blue shirt without a backpack"))
    ]
    assert without[0] == without[1] and texts.understood[1].excluded == ["backpack"]
    assert next(api.audit(action="embed", words="red coat"))
    vectors = api.embed(files=pictures[:70]).vectors
    assert len(vectors) == 70 and ranking(api.search(vector=vectors[3])) == ranking(api.search_by_image(pictures[3]))
    assert ranking(api.search_by_image(pictures[3], vector=vectors[3])) == ranking(api.search(vector=vectors[3]))
    (file := tmp_path / "vector.json").write_text(json.dumps(vectors[3]))
    assert pictures[3].name in site.run("search", "--vector", file, "-k", 1).stdout
    for call, code, cause in (
        (lambda: api.search(vector=[1, 2]), "invalid", "has 2 numbers"),
        (lambda: api.search(vector=[0] * len(vectors[0])), "invalid", "zeros"),
        (lambda: api.search(vector=vectors[0], model="another"), "model_changed", texts.model),
        (lambda: api.embed(files=[pictures[0], ("notes.txt", b"hello")]), "bad_picture", "notes.txt"),
        (lambda: api.embed(["a coat", "?"]), "bad_description", "texts.1"),
    ):
        with pytest.raises(PasserbyError, match=cause) as raised:
            call()
        assert raised.value.code == code
    assert site.http.post("/embed", json={"text": "a"}).json()["fields"][0]["allowed"] == ["model", "texts"]


def test_every_kind_of_search_pages_sorts_and_has_a_floor(site, pictures):
    api, days = site.api, random.Random(0).sample(range(1, 28), 20)
    ids = [api.add(path, captured_at=f"2027-01-{day:02}")[0].ids[0] for path, day in zip(pictures, days, strict=False)]
    by_text, by_picture = api.embed("a red coat").vectors[0], api.embed(files=pictures[0]).vectors[0]
    for search in (
        lambda **more: api.search("a red coat", **more),
        lambda **more: api.search("a red coat", exclude=["backpack"], **more),
        lambda **more: api.search(like=ids[:1], unlike=ids[1:2], **more),
        lambda **more: api.search(vector=by_text, **more),
        lambda **more: api.search("a coat", vector=by_picture, **more),
        lambda **more: api.search_by_image(pictures[0], **more),
    ):
        everyone = search(top_k=20).results
        assert [r.id for r in search(top_k=5, offset=5).results] == [r.id for r in everyone[5:10]]
        floor = sorted(result.match for result in everyone)[-8] * (1 - 1e-6)
        passing = sorted((r for r in everyone if r.match >= floor), key=lambda result: result.captured_at)
        paged = search(min_match=floor, sort="time", offset=2, top_k=4).results
        assert [r.id for r in paged] == [r.id for r in passing[2:6]]
    options = ["--image", pictures[0], "--min-match", floor, "--sort", "time", "--offset", 2, "-k", 4, "--json"]
    assert [r["id"] for r in json.loads(site.run("search", *options).stdout)["results"]] == [r.id for r in paged]
