"""Keys that are limited to cameras, or that expire."""

import importlib
import pkgutil
import re
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.harness import Site
from tests.app import probes
from tests.app.probes import HIDDEN, OWN, PROBES, World
from tests.helpers import eventually

for module in pkgutil.iter_modules(probes.__path__):
    importlib.import_module(f"{probes.__name__}.{module.name}")


@pytest.fixture(scope="module")
def world(tmp_path_factory, headed, pictures):
    (folder := tmp_path_factory.mktemp("limits") / "recorders").mkdir()
    with Site(folder.parent, model=headed, timezone="Asia/Tokyo", recorder_dir=folder) as site:
        yield World(site, pictures)


def test_every_route_has_a_probe_or_is_closed_to_a_limited_key(world):
    paths = world.admin.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}": paths[path][method] for path in paths for method in paths[path]}
    closed = {route for route, operation in routes.items() if operation.get("x-whole-site")}
    assert set(routes) - closed == set(PROBES), "tests/app/probes/__init__.py says how to add a probe"
    assert closed >= {"GET /metrics", "GET /admin/audit", "POST /admin/retrain"}
    for route in closed:
        world.refused(*re.sub(r"\{\w+\}", "1", route).split())


@pytest.mark.parametrize("probe", dict.fromkeys(PROBES.values()), ids=lambda probe: probe.__name__)
def test_a_limited_key_neither_sees_nor_changes_another_camera(world, probe):
    def others():
        admin = world.admin
        return (
            [item for item in world.site.items() if item["camera"] != OWN],
            admin.get("/recordings", params={"cameras": HIDDEN}).json(),
            admin.get(f"/cameras/{HIDDEN}").json()["rotate"],
            admin.post("/feedback/marks", json={"description": "a coat"})
            .json()["marks"]
            .count({"id": world.hidden.item, "relevant": True}),
        )

    before, world.asked = others(), []
    probe(world)
    assert others() == before
    for route in (route for route in PROBES if PROBES[route] is probe):
        pattern = re.sub(r"\{\w+\}", "[^/]+", route)
        assert any(re.fullmatch(pattern, " ".join(asked)) for asked in world.asked), f"{route} was not tried"


def test_a_hit_that_is_moved_to_another_camera_leaves_a_limited_key_s_watch(world):
    watch = world.ok("POST", "/watches", json={"description": "a man", "reason": "lost", "min_match": 0})["id"]
    item = world.add_picture(OWN)["id"]
    assert [hit["id"] for hit in world.ok("GET", f"/watches/{watch}/hits")["hits"]] == [item]
    world.admin.patch(f"/gallery/{item}", json={"camera": HIDDEN}).raise_for_status()
    assert item not in [hit["id"] for hit in world.ok("GET", "/hits?after=0")["hits"]]
    assert world.ok("GET", f"/watches/{watch}/hits")["hits"] == []
    assert world.ok("GET", f"/watches/{watch}")["hits"] == 0


def test_a_key_and_its_session_end_at_its_expiry(world):
    ends = datetime.now(UTC) + timedelta(seconds=4)
    holder = world.site.client(world.new_key(expires_at=ends.isoformat())["key"])
    browser = world.site.client(None)
    browser.cookies = holder.post("/session").raise_for_status().cookies
    assert datetime.fromisoformat(browser.get("/session").json()["expires_at"]) == ends
    eventually(lambda: holder.get("/gallery").status_code == 401)
    assert datetime.now(UTC) >= ends and browser.get("/gallery").status_code == 401


def test_a_key_cannot_outlive_or_revoke_its_betters(world):
    lasting, passing = world.new_key(), world.new_key(expires_at="2999-03-01")
    assert passing["expires_at"] == "2999-03-01T14:59:59.999999Z"
    holder = world.site.client(passing["key"])
    assert holder.post("/admin/keys", json={"name": "later", "expires_at": "2999-03-02"}).status_code == 403
    assert holder.post("/admin/keys", json={"name": "heir"}).json()["expires_at"] == passing["expires_at"]
    assert holder.delete(f"/admin/keys/{lasting['id']}").status_code == 404


@pytest.mark.parametrize("limits", [{"cameras": []}, {"cameras": [" "]}, {"expires_at": "2001-01-01"}])
def test_a_limit_that_would_mean_something_else_is_refused(world, limits):
    assert world.admin.post("/admin/keys", json={"name": "desk"} | limits).status_code == 422


def test_the_command_line_makes_a_limited_key_and_names_a_misspelt_camera(world):
    made = world.site.run(
        "keys", "create", "desk", "--camera", "GATE", "--camera", "gaet", "--expires-at", "2999-03-01"
    )
    session = world.site.client(made.stdout.strip()).get("/session").json()
    assert session["cameras"] == ["gaet", OWN] and "no camera 'gaet'" in made.stderr
    assert re.search(r"2999-03-01 23:59:59\+09:00 +gaet, gate", world.site.run("keys").stdout)


def test_a_viewing_is_on_record_once_and_a_thumbnail_is_not(world):
    holder = world.site.client(world.new_key("onlooker", "viewer", cameras=[OWN])["key"])
    for part in ("thumbnail", "image", "scene", "clip") * 3:
        holder.get(f"/gallery/{world.own.item}/{part}", headers={"range": "bytes=0-99"}).raise_for_status()
        holder.get(f"/gallery/{world.hidden.item}/{part}")
    entries = world.admin.get("/admin/audit", params={"actor": "onlooker"}).json()["entries"]
    assert [(entry["action"], entry["detail"]) for entry in entries] == [
        ("view", {"ids": [world.own.item], "part": part}) for part in ("clip", "scene", "image")
    ]
