from tests.app.probes import HIDDEN, OWN, probe


@probe("GET /health")
def health(world):
    assert world.ok("GET", "/health") == {"status": "ok"}


@probe("GET /session", "POST /session", "DELETE /session")
def session(world):
    assert world.ok("GET", "/session")["cameras"] == [OWN]
    browser = world.site.client(None)
    browser.cookies = world.ok("POST", "/session").cookies
    assert [browser.get(f"/gallery/{one.item}").status_code for one in (world.own, world.hidden)] == [200, 404]
    world.ok("DELETE", "/session")


@probe("POST /admin/keys", "GET /admin/keys", "DELETE /admin/keys/{id}")
def keys(world):
    wider = [world.new_key(HIDDEN, "viewer", **limits) for limits in ({}, {"cameras": [OWN, HIDDEN]})]
    for cameras in ([HIDDEN], [OWN, HIDDEN], ["a camera to come"]):
        world.refused("POST", "/admin/keys", json={"name": "wider", "cameras": cameras})
    made = [world.ok("POST", "/admin/keys", json={"name": "desk"} | limits) for limits in ({}, {"cameras": None})]
    assert [key["cameras"] for key in made] == [[OWN]] * 2
    assert {key["id"] for key in world.ok("GET", "/admin/keys")["keys"]} >= {key["id"] for key in made}
    for key in wider:
        world.as_if_absent("DELETE", "/admin/keys/{}", key["id"])
        assert world.site.client(key["key"]).get("/session").is_success
    world.ok("DELETE", f"/admin/keys/{made[0]['id']}")
