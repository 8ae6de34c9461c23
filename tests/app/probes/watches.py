from tests.app.probes import HIDDEN, OWN, probe

EVERYONE = {"description": "a man", "reason": "lost", "min_match": 0}


@probe(
    *("POST /watches", "GET /watches", "GET /watches/{id}/hits", "GET /hits"),
    *("GET /watches/{id}", "PATCH /watches/{id}", "DELETE /watches/{id}"),
)
def watches(world):
    others = world.admin.post("/watches", json=EVERYONE | {"reason": HIDDEN}).json()["id"]
    own = world.ok("POST", "/watches", json=EVERYONE)["id"]
    world.as_if_absent("POST", "/watches", world.hidden.item, lambda item: {"json": EVERYONE | {"like": [item]}})
    world.refused("POST", "/watches", json=EVERYONE | {"cameras": [HIDDEN]})
    seen, unseen = (world.add_picture(camera)["id"] for camera in (OWN, HIDDEN))
    for url in (f"/watches/{own}/hits", "/hits?after=0"):
        assert [hit["id"] for hit in world.ok("GET", url)["hits"]] == [seen]
    assert [(watch["id"], watch["hits"]) for watch in world.ok("GET", "/watches")["watches"]] == [(own, 1)]
    for method, url in (("GET", "/watches/{}"), ("GET", "/watches/{}/hits"), ("DELETE", "/watches/{}")):
        world.as_if_absent(method, url, others)
    world.as_if_absent("PATCH", "/watches/{}", others, lambda _: {"json": {"min_match": 1}})
    for url in (f"/gallery/{unseen}", f"/watches/{own}", f"/watches/{others}"):
        world.admin.delete(url).raise_for_status()


@probe("GET /gallery/{id}/trail")
def trail(world):
    timed = [
        world.site.upload([next(world.pictures)], camera=camera, captured_at="2027-03-01T12:00")[0]["ids"][0]
        for camera in (OWN, HIDDEN)
    ]
    url = f"/gallery/{timed[0]}/trail"
    assert [one["id"] for one in world.ok("GET", url, params={"min_match": 0})["sightings"]] == timed[:1]
    world.as_if_absent("GET", "/gallery/{}/trail", timed[1])
    for name, hidden in (("like", timed[1]), ("unlike", timed[1]), ("cameras", HIDDEN)):
        world.as_if_absent("GET", url, hidden, lambda value, name=name: {"params": {name: value}})
    world.admin.delete("/gallery", params={"ids": timed}).raise_for_status()
