import json

import pytest

from benchmarks.accuracy import first_hits, rank1, upload_samples
from training.data.load import load_dataset

QUERY = "a woman in a red coat"


def test_train_index_search_finds_strangers_and_agrees_with_evaluate(site, strangers, trained, tmp_path):
    lines = (strangers / "captions.csv").read_text().splitlines()
    (tmp_path / "val.csv").write_text("\n".join([f"split,{lines[0]}", *(f"val,{strangers}/{x}" for x in lines[1:])]))
    samples = load_dataset(tmp_path / "val.csv").val
    served = rank1(first_hits(site, samples, upload_samples(site, samples)))
    figures = json.loads(site.run("evaluate", "--model", trained, "--data", tmp_path / "val.csv", "--json").stdout)
    # Chance is 1.7.
    assert served > 60
    assert figures["rank1"] == pytest.approx(served, abs=0.5)
    assert set(figures) == {"rank1", "rank5", "rank10", "map", "minp", "image_to_text", "queries", "pictures", "people"}
    assert (figures["pictures"], figures["people"]) == (120, 60)
    assert figures["image_to_text"]["rank1"] > 50


def test_the_reply(site, pictures):
    assert site.search(QUERY)["results"] == []
    site.upload(pictures[:12], camera="gate", captured_at="2027-03-01T09:30:00+01:00")
    answer = site.search(QUERY)
    first, scores = answer["results"][0], [result["score"] for result in answer["results"]]
    assert (answer["model"], answer["truncated"], len(scores)) == ("trained", False, 10)
    assert scores == sorted(scores, reverse=True) and answer["took_ms"] > 0
    assert (first["camera"], first["captured_at"], first["source"]) == ("gate", "2027-03-01T08:30:00Z", None)
    assert first["filename"] == pictures[first["id"] - 1].name
    assert len(site.search(QUERY, top_k=1000)["results"]) == 12
    assert len(site.search(QUERY, min_score=scores[2])["results"]) == 3
    assert site.search(f"{QUERY} " * 50)["truncated"]
    from_terminal = json.loads(site.run("search", QUERY.upper(), "--json").stdout)
    assert from_terminal["results"] == answer["results"]


def test_filters_apply_before_ranking(site, pictures):
    site.upload(pictures[:100])
    site.upload(pictures[100:103], camera="gate", captured_at="2027-03-01 23:30")
    site.upload(pictures[103:105], camera="o'hare; --", captured_at="2027-03-02T00:00:00Z")
    for filters, ids in (
        ({"cameras": ["gate"]}, [101, 102, 103]),
        ({"cameras": ["o'hare; --", "unknown"]}, [104, 105]),
        ({"until": "2027-03-01"}, [101, 102, 103]),
        ({"since": "2027-03-02"}, [104, 105]),
        ({"since": "2027-03-02T00:30:00+01:00", "until": "2027-03-02t00:00z"}, [101, 102, 103, 104, 105]),
        ({"cameras": ["gate"], "since": "2027-03-02"}, []),
    ):
        assert sorted(result["id"] for result in site.search(QUERY, top_k=5, **filters)["results"]) == ids
        assert sorted(item["id"] for item in site.items(**filters)) == ids


def test_wrong_requests_are_refused_with_the_cause(site):
    for change, cause in (
        ({"camera": "gate"}, "camera"),
        ({"top_k": 1001}, "1000"),
        ({"description": " "}, "description"),
        ({"description": "a" * 2001}, "2000"),
        ({"description": "\ud800"}, "description"),
        ({"description": "une femme en manteau rouge"}, "siglip2"),
        ({"min_score": float("nan")}, "min_score"),
        ({"since": "01/02/2027"}, "ISO 8601"),
        ({"since": 2027}, "ISO 8601"),
        ({"until": "0001-01-01T00:00:00+23:00"}, "ISO 8601"),
        ({"since": "2027-02-02", "until": "2027-02-01"}, "later"),
    ):
        body = json.dumps({"description": QUERY} | change)
        reply = site.http.post("/search", content=body, headers={"content-type": "application/json"})
        assert reply.status_code == 422 and cause in reply.json()["detail"], change
    assert site.http.post("/search?cameras=gate", json={"description": QUERY}).status_code == 422
    assert "Content-Type" in site.http.post("/search", data={"description": QUERY}).json()["detail"]
    assert site.http.get("/gallery?camera=gate").status_code == 422
    assert site.http.post("/search", json={"description": "a" * (2 << 20)}).status_code == 413
