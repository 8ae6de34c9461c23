"""Re-ranking, marks, search by picture, and export."""

import json

import numpy as np
import pytest
import sqlalchemy as sa

from benchmarks.accuracy import upload_samples
from benchmarks.harness import Site
from index.store import schema
from index.store.database import sqlite_url
from tests.helpers import files_holding
from training.data.load import load_dataset

QUERY = "A woman in a red coat"


def ids(answer):
    return [result["id"] for result in answer["results"]]


def test_reranking_is_served_explained_evaluated_and_erased(tmp_path, headed, strangers):
    val = load_dataset(strangers).val
    with Site(tmp_path, model=headed) as site:
        people = dict(zip(upload_samples(site, val), (sample.person for sample in val), strict=True))
        hits = [
            people[ids(site.search(text, rerank=True))[0]] == sample.person
            for sample in val
            for text in sample.captions
        ]
        (tmp_path / "report").mkdir()
        options = "--split", "val", "--rerank", "--json", "--report", "report"
        done = site.run("evaluate", "--model", headed, "--data", strangers, *options)
        assert json.loads(done.stdout)["rank1"] == pytest.approx(100 * np.mean(hits), abs=0.01)
        page = (tmp_path / "report" / "index.html").read_text()
        assert page.count("data:image/png") == 2 and "Worst queries" in page and "Image to text" in page

        site.run("add", strangers)
        plain, reranked = site.search(QUERY, top_k=50, rerank=False), site.search(QUERY, top_k=50, rerank=True)
        scores = [result["rerank_score"] for result in reranked["results"]]
        assert scores == sorted(scores, reverse=True) and "rerank_score" not in plain["results"][0]
        assert {r["id"]: r["score"] for r in plain["results"]} == {r["id"]: r["score"] for r in reranked["results"]}
        assert ids(site.search(QUERY, top_k=3, rerank=True)) == ids(reranked)[:3]
        assert len(site.search(QUERY, top_k=1000, rerank=True)["results"]) == 120

        words = site.http.post("/search/explain", json={"description": QUERY, "id": 1}).json()["words"]
        assert [word["word"] for word in words] == QUERY.lower().split()
        for word in words:
            weights, (left, top, _, _) = np.array(word["weights"]), word["box"]
            assert (
                weights.sum() == pytest.approx(1, abs=0.01)
                and weights[round(7 * top), round(4 * left)] == weights.max()
            )

        with sa.create_engine(sqlite_url(site.data / "passerby.db"), poolclass=sa.NullPool).connect() as connection:
            regions = connection.scalar(sa.select(schema.regions.c.regions).filter_by(item_id=1))
        assert len(regions) == 28 * 32 and files_holding(site.data, regions)
        site.http.delete("/gallery/1")
        assert not files_holding(site.data, regions)
        assert site.http.post("/search/explain", json={"description": QUERY, "id": 1}).status_code == 404


def test_a_model_without_a_reranker_says_so(site, pictures):
    site.upload(pictures[:2])
    for path, more in (("/search", {"rerank": True}), ("/search/explain", {"id": 1})):
        reply = site.http.post(path, json={"description": QUERY} | more)
        assert reply.status_code == 422 and "no re-ranker" in reply.json()["detail"]


def test_marks_and_pictures_lead_to_the_same_person(site, pictures):
    site.upload(pictures, camera="gate")

    def other_view(answer, own):
        return next(item for item in ids(answer) if item != own) == own + 1

    firsts = range(1, 41, 2)
    plain = sum(other_view(site.search("a man or a woman"), own) for own in firsts)
    assert sum(other_view(site.search(None, like=[own]), own) for own in firsts) >= 15 > plain
    wrong = ids(site.search(QUERY))[:3]
    refined = site.search(QUERY, unlike=wrong)
    assert len(ids(refined)) == 10 and not set(wrong) & set(ids(refined))

    def by_picture(**form):
        return site.http.post("/search/image", files={"file": pictures[4].read_bytes()}, data=form)

    assert ids(by_picture(top_k=5).json()) == ids(site.search(None, like=[5], top_k=5))
    assert ids(by_picture(description=QUERY, cameras=["gate", "x"]).json()) == ids(site.search(QUERY, like=[5]))
    assert by_picture(cameras="other").json()["results"] == [] and by_picture(camera="gate").status_code == 422
    assert ids(json.loads(site.run("search", "--image", pictures[4], "--json").stdout))[0] == 5
    assert site.http.post("/search/image", files={"file": b"text"}).status_code == 422
    for body, status in (
        ({}, 422),
        ({"unlike": [1]}, 422),
        ({"like": [1], "unlike": [1]}, 422),
        ({"like": [999]}, 404),
    ):
        assert site.http.post("/search", json=body).status_code == status
