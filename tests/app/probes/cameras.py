from benchmarks.harness import free_port
from tests.app.probes import HIDDEN, OWN, probe


@probe("GET /cameras", "GET /cameras/{name}", "PUT /cameras/{name}", "DELETE /cameras/{name}")
def cameras(world):
    assert world.ok("GET", "/cameras")["cameras"] == [OWN]
    for method in ("GET", "DELETE"):
        world.as_if_absent(method, "/cameras/{}", HIDDEN)
    world.as_if_absent("PUT", "/cameras/{}", HIDDEN, lambda _: {"json": {"rotate": 90}})
    assert world.ok("PUT", f"/cameras/{OWN}", json={"timezone": "UTC"})["timezone"] == "UTC"


@probe("GET /outages")
def sources_and_outages(world):
    for camera in (OWN, HIDDEN):
        (world.site.settings["recorder_dir"] / camera).mkdir(parents=True)
        world.admin.put(f"/cameras/{camera}", json={"folder": camera}).raise_for_status()
    listing = world.ok("GET", "/cameras?details=true")
    assert (listing["disk"], listing["recorder_dir"]) == (None, None)
    # With another source, its own camera would show what the other sees.
    for source in ({"folder": HIDDEN}, {"url": f"rtsp://127.0.0.1:{free_port()}/{HIDDEN}"}, {}):
        world.refused("PUT", f"/cameras/{OWN}", json=source)
    world.refused("DELETE", f"/cameras/{OWN}")
    world.ok("PUT", f"/cameras/{OWN}", json={"folder": listing["details"][0]["folder"], "timezone": "UTC"})

    # Nothing listens on this port.
    for camera in (OWN, HIDDEN):
        world.admin.put(f"/cameras/{camera}", json={"url": f"rtsp://127.0.0.1:{free_port()}/main"}).raise_for_status()
    assert {outage["camera"] for outage in world.admin.get("/outages").json()["outages"]} == {OWN, HIDDEN}
    for reply in (world.ok("GET", "/outages"), world.ok("POST", "/search", json={"description": "a coat"})):
        assert {outage["camera"] for outage in reply["outages"]} == {OWN}
    world.as_if_absent("GET", "/outages?cameras={}", HIDDEN)
    for camera in (OWN, HIDDEN):
        world.admin.put(f"/cameras/{camera}", json={}).raise_for_status()
