import io
import zipfile

from tests.app.probes import HIDDEN, OWN, probe


def ids(found):
    return {one["id"] for one in found}


@probe("POST /search")
def search(world):
    def found(**request):
        return world.ok("POST", "/search", json={"description": "a coat", "top_k": 100} | request)

    assert ids(found()["results"]) == ids(found(cameras=[])["results"]) == world.own_ids()
    assert found(since="2000-01-01")["undated"] == len(world.own_ids())
    for asking in (
        lambda hidden: {"like": [hidden]},
        lambda hidden: {"like": [hidden], "description": "a coat"},
        lambda hidden: {"unlike": [hidden], "description": "a coat"},
    ):
        world.as_if_absent("POST", "/search", world.hidden.item, lambda hidden, asking=asking: {"json": asking(hidden)})
    world.as_if_absent("POST", "/search", HIDDEN, lambda name: {"json": {"description": "a coat", "cameras": [name]}})
    ignored = found(description=f"a red coat at camera {HIDDEN}")["understood"]["ignored"]
    assert not any(phrase.get("camera") for phrase in ignored)


@probe("POST /search/image")
def search_by_picture(world):
    photo = {"files": {"file": next(world.pictures).read_bytes()}}
    reply = world.ok("POST", "/search/image", **photo, data={"top_k": 100, "like": world.hidden.item})
    assert ids(reply["results"]) == world.own_ids() and reply["missing"] == [world.hidden.item]


@probe("POST /search/explain")
def explain(world):
    def asking(item):
        return {"json": {"description": "a coat", "id": item}}

    world.as_if_absent("POST", "/search/explain", world.hidden.item, asking)
    assert world.ok("POST", "/search/explain", **asking(world.own.item))["words"]


@probe("POST /export")
def export(world):
    world.as_if_absent("POST", "/export", world.hidden.item, lambda item: {"json": {"results": [{"id": item}]}})
    reply = world.ok("POST", "/export", json={"results": [{"id": world.own.item}, {"id": world.hidden.item}]})
    archive = zipfile.ZipFile(io.BytesIO(reply.content))
    assert reply.headers["passerby-missing"] == str(world.hidden.item)
    assert not any(HIDDEN.encode() in archive.read(name) for name in archive.namelist())


@probe("GET /gallery")
def listing(world):
    page = world.ok("GET", "/gallery")
    assert ids(page["items"]) == world.own_ids() and page["total"] == len(world.own_ids())
    assert world.ok("GET", "/gallery?since=2000-01-01")["undated"] == page["total"]
    for name, hidden in (("ids", world.hidden.item), ("recording", world.hidden.recording), ("cameras", HIDDEN)):
        world.as_if_absent("GET", f"/gallery?{name}={{}}", hidden)


@probe("GET /gallery/{id}", *(f"GET /gallery/{{id}}/{part}" for part in ("image", "thumbnail", "scene", "clip")))
def pictures(world):
    for part in ("", "/image", "/thumbnail", "/scene", "/clip"):
        assert world.ok("GET", f"/gallery/{world.own.item}{part}")
        for hidden in (world.hidden.item, world.without_camera):
            world.as_if_absent("GET", f"/gallery/{{}}{part}", hidden)


@probe("POST /gallery")
def upload(world):
    sent = {"files": {"files": ("new.jpg", next(world.pictures).read_bytes())}}
    for origin in ({}, {"camera": HIDDEN}):
        world.refused("POST", "/gallery", **sent, data=origin)
    (item,) = world.ok("POST", "/gallery", **sent, data={"camera": OWN})["files"][0]["ids"]
    # Once it has been moved, sending it again neither names it nor replaces it.
    world.admin.patch(f"/gallery/{item}", json={"camera": HIDDEN}).raise_for_status()
    for detect in ("auto", "always"):
        origin = {"camera": OWN, "detect": detect, "metadata": '{"ticket": 7}'}
        (again,) = world.ok("POST", "/gallery", **sent, data=origin)["files"]
        assert (again["status"], again["ids"]) == ("duplicate", [])
    assert world.admin.get(f"/gallery/{item}").json()["metadata"] is None
    world.admin.delete(f"/gallery/{item}").raise_for_status()


@probe("POST /gallery/samples")
def samples(world):
    world.refused("POST", "/gallery/samples")


@probe("POST /gallery/footage")
def footage(world):
    sent, origin = {"files": {"file": ("new.mp4", world.video)}}, {"captured_at": "2020-01-01T10:00"}
    world.refused("POST", "/gallery/footage", **sent, data={"camera": HIDDEN})
    moved = world.add_video(OWN, **origin)
    world.admin.patch(f"/recordings/{moved.recording}", json={"camera": HIDDEN}).raise_for_status()
    assert world.ask("POST", "/gallery/footage", **sent, data=origin | {"camera": OWN}).status_code == 409
    world.as_if_absent("GET", "/jobs/{}", moved.job)
    world.admin.delete(f"/recordings/{moved.recording}").raise_for_status()


@probe("DELETE /gallery", "DELETE /gallery/{id}", "DELETE /recordings/{id}")
def erase(world):
    world.as_if_absent("DELETE", "/gallery/{}", world.hidden.item)
    world.as_if_absent("DELETE", "/recordings/{}", world.hidden.recording)
    for name, hidden in (("ids", world.hidden.item), ("recording", world.hidden.recording), ("cameras", HIDDEN)):
        world.as_if_absent("DELETE", f"/gallery?{name}={{}}", hidden)
    # The refusal says how many pass.
    assert f" {len(world.own_ids())} pictures" in world.ask("DELETE", "/gallery?all=true&expected=999").text
    assert world.ok("DELETE", f"/gallery/{world.add_picture(OWN)['id']}")


@probe("PATCH /gallery", "PATCH /gallery/{id}", "PATCH /recordings/{id}")
def correct(world):
    # A video that gave nobody has no item by which to be kept out of a filter.
    empty = world.add_video_of_nobody(HIDDEN)
    for url, hidden in (
        ("/gallery/{}", world.hidden.item),
        ("/recordings/{}", world.hidden.recording),
        ("/gallery?recording={}", world.hidden.recording),
        ("/gallery?recording={}", empty),
        ("/gallery?cameras={}", HIDDEN),
    ):
        world.as_if_absent("PATCH", url, hidden, lambda _: {"json": {"camera": OWN}})
    assert world.admin.get(f"/recordings/{empty}").json()["camera"] == HIDDEN
    world.admin.delete(f"/recordings/{empty}").raise_for_status()
    world.refused("PATCH", f"/gallery/{world.own.item}", json={"camera": HIDDEN})
    assert world.ok("PATCH", "/gallery?all=true", json={"camera": OWN})["corrected"] == len(world.own_ids())


@probe("GET /recordings", "GET /recordings/{id}")
def recordings(world):
    assert {one["camera"] for one in world.ok("GET", "/recordings")["recordings"]} == {OWN}
    world.as_if_absent("GET", "/recordings/{}", world.hidden.recording)
    world.as_if_absent("GET", "/recordings?cameras={}", HIDDEN)
    # One of a scene's two people is moved. The key no longer counts them, and cannot have them cut out again.
    kept, moved = world.site.upload([("scene.png", world.scene)], camera=OWN)[0]["ids"]
    world.admin.patch(f"/gallery/{moved}", json={"camera": HIDDEN}).raise_for_status()
    recording = world.ok("GET", f"/gallery/{kept}")["recording_id"]
    assert world.ok("GET", f"/recordings/{recording}")["items"] == 1
    world.refused("PATCH", f"/gallery/{kept}", json={"detect": "never"})
    assert world.ok("DELETE", f"/recordings/{recording}")["deleted"] == 1
    world.admin.delete(f"/gallery/{moved}").raise_for_status()


@probe("PUT /gallery/{id}/labels", "POST /labels")
def labels(world):
    world.as_if_absent("PUT", "/gallery/{}/labels", world.hidden.item, lambda _: {"json": {"captions": ["a coat"]}})
    for hidden in (world.hidden.item, f"{HIDDEN}.jpg"):
        world.as_if_absent("POST", "/labels", hidden, lambda name: {"files": {"file": f"image,caption\n{name},a coat"}})


@probe("POST /feedback", "POST /feedback/marks")
def marks(world):
    def mark(item):
        return {"json": {"description": "a coat", "id": item, "relevant": False}}

    world.as_if_absent("POST", "/feedback", world.hidden.item, mark)
    world.ok("POST", "/feedback", **mark(world.own.item))
    assert ids(world.ok("POST", "/feedback/marks", json={"description": "a coat"})["marks"]) == {world.own.item}


@probe("GET /jobs", "GET /jobs/{id}", "DELETE /jobs/{id}")
def jobs(world):
    assert ids(world.ok("GET", "/jobs")["jobs"]) == {world.own.job}
    activation = world.site.finish(world.admin.post(f"/admin/models/{world.ok('GET', '/session')['model']}/activate"))
    for method in ("GET", "DELETE"):
        for hidden in (world.hidden.job, activation["id"]):
            world.as_if_absent(method, "/jobs/{}", hidden)


@probe("POST /embed")
def embed(world):
    reply = world.ok("POST", "/embed", json={"texts": [f"a red coat at camera {HIDDEN}"]})
    assert not any(phrase.get("camera") for phrase in reply["understood"][0]["ignored"])
    found = world.ok("POST", "/search", json={"vector": reply["vectors"][0], "top_k": 100})
    assert ids(found["results"]) == world.own_ids()


@probe("PUT /recordings/{id}/metadata")
def metadata(world):
    noting = {"json": {"metadata": {"ticket": 7}}}
    world.as_if_absent("PUT", "/recordings/{}/metadata", world.hidden.recording, lambda _: noting)
    world.ok("PUT", f"/recordings/{world.own.recording}/metadata", **noting)
    world.admin.put(f"/recordings/{world.hidden.recording}/metadata", **noting).raise_for_status()
    assert ids(world.ok("GET", "/gallery", params={"metadata": '{"ticket": 7}'})["items"]) == {world.own.item}
    world.admin.put(f"/recordings/{world.hidden.recording}/metadata", json={"metadata": {}}).raise_for_status()
