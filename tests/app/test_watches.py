"""Watches, addresses and trails over HTTP and on the command line."""

import json
import shutil
import signal
import subprocess

import pytest

from benchmarks.harness import PASSERBY, Site
from tests.helpers import eventually
from tests.receiver import TOKEN, receiving

EVERYONE = {"description": "a man in a red coat, no backpack", "reason": "lost", "min_match": 0}


@pytest.fixture
def receiver():
    with receiving() as running:
        yield running


def announced(receiver):
    return sum(int(message.split()[2]) for message in receiver.messages)


def test_a_kill_loses_neither_a_hit_nor_its_notification(site, receiver, pictures, tmp_path):
    site.http.put("/admin/addresses/desk", json={"url": receiver.url}).raise_for_status()
    site.http.post("/watches", json=EVERYONE).raise_for_status()
    # The first message is on its way when the server dies, and the next pictures have hardly been acknowledged.
    receiver.status = 500
    receiver.answering.clear()
    site.upload(pictures[:3])
    eventually(lambda: receiver.tried, 10)
    site.upload(pictures[3:6])
    site.stop(signal.SIGKILL)
    receiver.status = 200
    receiver.answering.set()
    site.run("add", *(shutil.copy(picture, tmp_path) for picture in pictures[6:9]))
    worker = site.spawn("worker")
    try:
        eventually(lambda: announced(receiver) >= 9)
        site.start().upload(pictures[9:12])
        eventually(lambda: announced(receiver) >= 12)
    finally:
        worker.terminate()
        worker.wait()
    polled = site.http.get("/hits", params={"after": 0}).json()
    assert [hit["id"] for hit in polled["hits"]] == list(range(1, 13)) and polled["last"] == announced(receiver) == 12
    assert TOKEN not in site.log.read_text()


def test_a_watch_from_its_start_to_the_revoking_of_its_key(site, receiver, pictures):
    key = site.http.post("/admin/keys", json={"name": "desk"}).json()
    desk = site.client(key["key"])
    for wrong in ({"reason": " "}, {"description": None}, {"min_match": 2}, {"unlike": [1]}, {"expires_at": "soon"}):
        assert desk.post("/watches", json=EVERYONE | wrong).status_code == 422
    made = desk.post("/watches", json=EVERYONE)
    assert made.status_code == 201 and made.json()["understood"] == site.search(EVERYONE["description"])["understood"]
    site.upload(pictures[:3], camera="gate")
    eventually(lambda: len(desk.get("/hits", params={"after": 0}).json()["hits"]) == 3, 10)
    first = desk.get("/watches/1/hits", params={"limit": 2}).json()
    rest = desk.get("/watches/1/hits", params={"cursor": first["next_cursor"]}).json()
    assert [hit["id"] for hit in first["hits"] + rest["hits"]] == [3, 2, 1] and not rest["next_cursor"]
    assert desk.get(first["hits"][0]["thumbnail_url"]).is_success
    assert desk.patch("/watches/1", json={"expires_at": "2999-01-01"}).json()["state"] == "active"
    assert desk.put("/admin/addresses/mine", json={"url": receiver.url}).status_code == 403

    site.http.delete(f"/admin/keys/{key['id']}").raise_for_status()
    site.upload(pictures[3:5], camera="gate")
    (ended,) = site.http.get("/watches").json()["watches"]
    assert (ended["state"], ended["hits"]) == ("ended", 3) and "revoked" in ended["notice"]
    assert not site.http.get("/watches", params={"ended": False}).json()["watches"]
    assert site.http.delete("/watches/1").status_code == 204 and site.http.get("/watches/1/hits").status_code == 404

    replies = [site.http.put("/admin/addresses/desk", json={"url": url}) for url in (f"no://{TOKEN}", receiver.url)]
    for receiver.status in (200, 401):
        replies.append(site.http.post("/admin/addresses/desk/test"))
    replies += [site.http.get(path) for path in ("/admin/addresses", "/admin/audit")]
    assert [reply.status_code for reply in replies] == [422, 200, 204, 409, 200, 200] and len(receiver.messages) == 1
    assert TOKEN not in "".join(reply.text for reply in replies) + site.log.read_text()


def test_the_command_line_needs_no_server(tmp_path, trained, receiver, pictures):
    site = Site(tmp_path, model=trained, timezone="Asia/Tokyo")
    site.run("add", pictures[0], "--camera", "gate", "--captured-at", "2027-03-01T09:00")
    made = site.run("watches", "create", "a man, no backpack", "--like", 1, "--reason", "lost", "--min-match", 0)
    assert made.stdout == "1\n" and "Without: backpack" in made.stderr
    site.run("add", pictures[0], "--camera", "yard", "--captured-at", "2027-03-01T08:00")
    assert [hit["id"] for hit in json.loads(site.run("watches", "hits", 1, "--json").stdout)["hits"]] == [2]
    assert "has ended" in site.run("watches", "end", 1).stdout and "ended  1" in site.run("watches").stdout
    lines = site.run("trail", 1).stdout.splitlines()[1:]
    assert [line.split()[1:4] for line in lines] == [["08:00:00", "JST", "yard"], ["09:00:00", "JST", "gate"]]
    setting = [PASSERBY, "addresses", "set", "desk"]
    subprocess.run(setting, input=f"{receiver.url}\n", env=site.environment, text=True, check=True)
    site.run("addresses", "test", "desk")
    assert len(receiver.messages) == 1 and site.run("addresses").stdout.split()[5:7] == ["desk", "JSON"]
