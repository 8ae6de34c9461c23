import io
import random
import time

import pytest
from PIL import ExifTags, Image

from app.http.routes.gallery import MAX_FILES
from benchmarks.harness import Site
from tests.helpers import eventually, mutated, saved


def test_each_file_has_its_own_outcome(site, pictures):
    good = pictures[0].read_bytes()
    files = [("../../A.PNG", good), ("cut.jpg", good[:2000]), ("empty.jpg", b""), ("again.jpg", good), pictures[1]]
    outcomes = [(o["filename"], o["status"], o["ids"], bool(o["error"])) for o in site.upload(files)]
    assert outcomes == [
        ("../../A.PNG", "added", [1], False),
        ("cut.jpg", "rejected", [], True),
        ("empty.jpg", "rejected", [], True),
        ("again.jpg", "duplicate", [1], False),
        (pictures[1].name, "added", [2], False),
    ]
    reply = site.http.post("/gallery", files={"files": ("a.txt", b"text")})
    assert reply.status_code == 422 and "not a picture" in reply.json()["files"][0]["error"]
    assert site.http.post("/gallery", files={"files": good}, data={"camra": "a"}).status_code == 422
    assert site.upload(pictures[:1], camera="", captured_at="")[0]["status"] == "duplicate"


def test_too_many_files_are_refused(site):
    reply = site.http.post("/gallery", files=[("files", ("a.jpg", b"x"))] * (MAX_FILES + 1))
    assert reply.status_code == 413 and str(MAX_FILES) in reply.json()["detail"]


def test_served_pictures_are_upright_and_carry_no_location(site, pictures):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "somewhere"
    photo = saved(Image.open(pictures[0]).resize((1200, 600)), "JPEG", exif=exif, xmp=b"somewhere", comment="somewhere")
    site.upload([("photo.jpg", photo + b"somewhere")])
    item = site.http.get("/gallery/1").json()
    for url, size in ((item["image_url"], (600, 1200)), (item["thumbnail_url"], (192, 384))):
        content = site.http.get(url).content
        served = Image.open(io.BytesIO(content))
        assert served.size == size and not served.getexif() and b"somewhere" not in content


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_mutated_pictures_give_no_server_error(site, pictures, format):
    rng, original = random.Random(1), saved(Image.open(pictures[0]), format)
    outcomes = site.upload([pictures[0], *((f"{n}", mutated(original, rng)) for n in range(60))], detect="never")
    assert "rejected" in {outcome["status"] for outcome in outcomes}
    assert all(site.http.get(item["image_url"]).is_success for item in site.items())


def test_paging_and_deleting(site, pictures):
    site.upload(pictures[:5], camera="a")
    site.upload(pictures[5:8], camera="b")
    first = site.http.get("/gallery?limit=4").json()
    assert site.http.delete("/gallery/7").status_code == 204
    second = site.http.get("/gallery", params={"limit": 4, "cursor": first["next_cursor"]}).json()
    assert [item["id"] for item in first["items"] + second["items"]] == [8, 7, 6, 5, 4, 3, 2, 1]
    assert (first["total"], second["total"], second["next_cursor"]) == (8, 7, None)
    for path in ("/gallery/7", "/gallery/7/image", "/gallery/7/thumbnail"):
        assert site.http.get(path).status_code == 404
    assert site.http.delete("/gallery/7").status_code == 404
    for careless in ("", "?camera=a", "?cameras=", "?all=true&cameras=a"):
        assert site.http.delete(f"/gallery{careless}").status_code == 422
    assert site.http.delete("/gallery?cameras=a").json() == {"deleted": 5}
    assert site.http.delete("/gallery?all=true").json() == {"deleted": 2}
    assert not list(site.data.glob("pictures/*/*"))


def test_a_field_that_is_given_twice_is_refused(site, pictures):
    files = [("files", path.read_bytes()) for path in pictures[:2]]
    for form in ({"camera": ["a", "b"]}, {"captured_at": ["2027-03-01", "2027-03-02"]}):
        reply = site.http.post("/gallery", files=files, data=form)
        assert reply.status_code == 422 and "more than once" in reply.json()["detail"]
    assert site.http.delete("/gallery?until=2020-01-01&until=2030-01-01").status_code == 422
    assert site.http.post("/gallery", files=files, data={"camera": ["Concourse"] * 2}).is_success
    page = site.http.get("/gallery?cameras=concourse&cameras=Concorse&since=2027-01-01").json()
    assert (page["total"], page["undated"], page["unknown_cameras"]) == (0, 2, ["Concorse"])


def test_cameras_and_corrections(site, pictures):
    camera = {"name": "north/gate", "timezone": "Asia/Tokyo", "rotate": 0, "state": "idle"}
    made = site.http.put("/cameras/north/gate", json={"timezone": "asia/tokyo"}).json()
    assert made.items() >= camera.items() and site.http.get("/cameras/NORTH/gate").json() == made
    for wrong in ({"timezone": "../../etc/passwd"}, {"timezone": "Europe"}, {"rotate": 45}):
        assert site.http.put("/cameras/a", json=wrong).status_code == 422
    site.upload(pictures[:3], camera="a")
    for wrong in ({}, {"captured_at": "2027-03-01", "shift_seconds": 1}, {"detect": "never", "camera": "b"}):
        assert site.http.patch("/gallery/1", json=wrong).status_code == 422
    assert site.http.patch("/gallery", json={"camera": "b"}).status_code == 422
    assert site.http.patch("/gallery/9", json={"camera": "b"}).status_code == 404
    assert site.http.patch("/gallery?cameras=a&expected=2", json={"camera": "b"}).status_code == 409
    site.http.patch("/gallery/1", json={"camera": "North/Gate", "captured_at": "2027-03-01T12:00"})
    site.http.patch("/recordings/2", json={"camera": "b"})
    reply = site.http.patch("/gallery?all=true", json={"shift_seconds": 60}).json()
    assert (reply["corrected"], reply["undated"]) == (1, 2)
    places = [("a", None), ("b", None), ("north/gate", "2027-03-01T03:01:00Z")]
    for listed in (site.items(), site.http.get("/recordings").json()["recordings"]):
        assert [(entry["camera"], entry["captured_at"]) for entry in listed] == places
    assert site.http.delete("/recordings/3").json() == {"deleted": 1}
    assert site.http.get("/cameras").json() == {"cameras": ["b", "north/gate"]}
    export = site.http.post("/export", json={"results": [{"id": 1}, {"id": 3}]})
    assert export.is_success and export.headers["passerby-missing"] == "3"


def test_retention_erases_on_schedule(tmp_path, trained, pictures):
    with Site(tmp_path, model=trained, retention_days=3 / 86_400) as site:
        started = time.monotonic()
        site.upload(pictures[:2])
        eventually(lambda: not list(site.data.glob("pictures/*/*")))
        assert time.monotonic() - started > 3 and site.items() == []


def test_labels_by_route_and_by_file(site, pictures):
    contents = [path.read_bytes() for path in pictures[:3]]
    site.upload(zip(("north/A.jpg", "south/a.jpg", "b.jpg"), contents, strict=True))
    item = site.http.put("/gallery/3/labels", json={"captions": [" red coat "], "person": 12}).json()
    assert (item["captions"], item["person"]) == (["red coat"], "12")

    def post(text):
        return site.http.post("/labels", files={"file": ("labels.csv", text.encode())})

    assert "several pictures" in post("image,caption\na.jpg,x\n").json()["detail"]
    assert "c.jpg" in post("image,caption\nb.jpg,lost\nc.jpg,x\n").json()["detail"]
    assert post("Image;Caption;Person\nC:\\north\\a.JPG;one;p\n2;two;\nb.jpg;;q\n").json() == {"labelled": 3}
    labels = [(item["captions"], item["person"]) for item in reversed(site.items())]
    assert labels == [(["one"], "p"), (["two"], None), (["red coat"], "q")]
    assert site.http.put("/gallery/9/labels", json={}).status_code == 404
    assert site.http.post("/feedback", json={"description": "red", "id": 9, "relevant": True}).status_code == 404
