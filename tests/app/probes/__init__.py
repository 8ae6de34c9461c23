"""For each route, a way to try it with an admin's key that is limited to the camera `gate`.

A new route needs a function in any module of this folder, or else `test_limits.py` fails:

    @probe("GET /gallery/{id}/example")
    def example(world):
        world.as_if_absent("GET", "/gallery/{}/example", world.hidden.item)
        assert world.ok("GET", f"/gallery/{world.own.item}/example")

Everything about the other camera has `HIDDEN` in its name. Any reply that shows that word unasked fails the probe, and
so does any change to what the other camera has. A route that is guarded with `whole_site` needs no probe.
"""

import re
from typing import NamedTuple

from benchmarks.street import Walker, film, street
from tests.helpers import dressed_in, saved

OWN, HIDDEN, ABSENT = "gate", "vault", 987654
PROBES = {}


def probe(*routes):
    def register(function):
        PROBES.update(dict.fromkeys(routes, function))
        return function

    return register


class Holdings(NamedTuple):
    """One camera's video: its only passer-by, its recording and its job."""

    item: int
    recording: int
    job: str


class World:
    def __init__(self, site, pictures):
        self.site, self.admin, self.pictures = site, site.http, iter(pictures)
        walkers = [Walker(dressed_in("red"), 100, 120), Walker(dressed_in("blue"), 400, 120)]
        self.scene = saved(street(walkers), "PNG")
        film(path := site.log.with_name("walker.mp4"), walkers[:1], seconds=2)
        self.video = path.read_bytes()
        self.own, self.hidden = (self.add_video(camera) for camera in (OWN, HIDDEN))
        self.without_camera = site.upload([(f"{HIDDEN}-no-camera.jpg", next(self.pictures).read_bytes())])[0]["ids"][0]
        self.add_picture(HIDDEN)
        self.admin.put(f"/gallery/{self.hidden.item}/labels", json={"captions": [f"a {HIDDEN} guard"]})
        self.admin.post("/feedback", json={"description": "a coat", "id": self.hidden.item, "relevant": True})
        self.key = self.new_key(cameras=[OWN.upper()])
        self.limited = site.client(self.key["key"])
        self.asked = []

    def new_key(self, name="guard", role="admin", **limits):
        return self.admin.post("/admin/keys", json={"name": name, "role": role} | limits).raise_for_status().json()

    def add_video(self, camera, **form):
        sent = {"files": {"file": (f"{camera}.mp4", self.video)}, "data": {"camera": camera} | form}
        job = self.site.finish(self.admin.post("/gallery/footage", **sent))
        item = job["result"]["ids"][0]
        return Holdings(item, self.admin.get(f"/gallery/{item}").json()["recording_id"], job["id"])

    def add_video_of_nobody(self, camera):
        """Gives its recording."""
        film(path := self.site.log.with_name("nobody.mp4"), [], seconds=1)
        self.site.add_video(path, camera=camera)
        return self.admin.get("/recordings").json()["recordings"][0]["id"]

    def add_picture(self, camera):
        """Gives its item."""
        (added,) = self.site.upload([(f"{camera}.jpg", next(self.pictures).read_bytes())], camera=camera)
        return self.admin.get(f"/gallery/{added['ids'][0]}").json()

    def own_ids(self):
        return {item["id"] for item in self.site.items(cameras=OWN)}

    def ask(self, method, url, **request):
        reply = self.limited.request(method, url, **request)
        self.asked.append((method, reply.request.url.path))
        assert reply.status_code < 500 and reply.status_code != 401, reply.text
        if HIDDEN not in f"{url}{request}".lower():
            assert HIDDEN.encode() not in reply.content.lower() + str(reply.headers).encode(), reply.text
        return reply

    def ok(self, method, url, **request):
        reply = self.ask(method, url, **request)
        assert reply.is_success, reply.text
        return reply.json() if "json" in reply.headers.get("content-type", "") and reply.content else reply

    def refused(self, method, url, **request):
        assert self.ask(method, url, **request).status_code == 403

    def as_if_absent(self, method, url, hidden, request=lambda _: {}):
        """The key cannot tell `hidden` from what was never there. It goes into the URL's {}, and to `request`."""

        def answer(name):
            reply = self.ask(method, url.format(name), **request(name))
            text = re.sub(r'"took_ms":[\d.]+', "", reply.text)
            # Both names go from both answers, since a small id can also be part of a time.
            return reply.status_code, re.sub(rf"\b({hidden}|{ABSENT})\b", "#", text)

        assert answer(hidden) == answer(type(hidden)(ABSENT))
