from tests.app.probes import HIDDEN, OWN, probe


@probe("GET /cameras", "GET /cameras/{name}", "PUT /cameras/{name}", "DELETE /cameras/{name}")
def cameras(world):
    assert world.ok("GET", "/cameras")["cameras"] == [OWN]
    for method in ("GET", "DELETE"):
        world.as_if_absent(method, "/cameras/{}", HIDDEN)
    world.as_if_absent("PUT", "/cameras/{}", HIDDEN, lambda _: {"json": {"rotate": 90}})
    assert world.ok("PUT", f"/cameras/{OWN}", json={"timezone": "UTC"})["timezone"] == "UTC"
