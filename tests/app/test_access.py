import json
import re
import socket
import sqlite3
import stat
from contextlib import closing

import httpx

from benchmarks.harness import KEY, Site
from tests.helpers import eventually, files_holding

ROLES = ["viewer", "editor", "admin"]
# Written out, so that a route that is given the wrong role fails here.
NEEDS = {
    "viewer": {
        *("GET /recordings", "GET /recordings/{id}", "GET /cameras/{name}", "GET /gallery/{id}/clip"),
        *("POST /search", "GET /gallery", "GET /gallery/{id}", "GET /gallery/{id}/image"),
        *("GET /gallery/{id}/thumbnail", "POST /session", "DELETE /session"),
        *("GET /gallery/{id}/trail", "GET /outages", "POST /embed", "GET /hits", "GET /watches/{id}/hits"),
        *("POST /watches", "GET /watches", "GET /watches/{id}", "PATCH /watches/{id}", "DELETE /watches/{id}"),
        *(
            "GET /session",
            "GET /cameras",
            "GET /gallery/{id}/scene",
            "POST /search/image",
            "POST /search/explain",
            "POST /export",
        ),
    },
    "editor": {
        *("POST /gallery", "DELETE /gallery", "DELETE /gallery/{id}", "PUT /recordings/{id}/metadata"),
        *("PUT /gallery/{id}/labels", "POST /labels", "POST /feedback", "POST /feedback/marks"),
        *("PATCH /gallery", "PATCH /gallery/{id}", "PATCH /recordings/{id}", "DELETE /recordings/{id}"),
        *("POST /gallery/footage", "POST /gallery/samples", "GET /jobs", "GET /jobs/{id}", "DELETE /jobs/{id}"),
    },
}


def new_key(site, role):
    return site.http.post("/admin/keys", json={"name": f"the {role}", "role": role}).json()


def test_every_route_with_no_key_and_each_role(site):
    clients = {role: site.client(new_key(site, role)["key"]) for role in ROLES}
    paths = site.client(None).get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods} - {"GET /health"}
    assert routes > NEEDS["viewer"] | NEEDS["editor"]
    for route in routes:
        method, url = re.sub(r"\{\w+\}", "1", route).split()
        needed = next((role for role in NEEDS if route in NEEDS[role]), "admin")
        for key in (None, "wrong"):
            assert site.client(key).request(method, url).status_code == 401, route
        for role, client in clients.items():
            status = client.request(method, url).status_code
            assert (status == 403) == (ROLES.index(role) < ROLES.index(needed)) and status not in (401, 500), route


def test_an_editor_sees_no_job_about_models(tmp_path, trained):
    with Site(tmp_path, model=trained, worker="false") as site:
        editor, job = (
            site.client(new_key(site, "editor")["key"]),
            site.http.post("/admin/models/trained/activate").json(),
        )
        assert editor.get("/jobs").json() == {"jobs": []}
        assert [editor.request(method, f"/jobs/{job['id']}").status_code for method in ("GET", "DELETE")] == [404, 404]
        assert site.job(job["id"])["state"] == "queued"


def test_the_key_and_the_size_are_checked_before_a_body_is_read(site):
    for header, size, status in (("X: y", 10**9, b"401"), (f"Authorization: Bearer {KEY}", 10**10, b"413")):
        with socket.create_connection(("127.0.0.1", site.port), timeout=10) as connection:
            head = f"POST /gallery HTTP/1.1\r\nHost: x\r\n{header}\r\nContent-Length: {size}\r\n"
            connection.sendall(f"{head}Content-Type: multipart/form-data; boundary=b\r\n\r\n".encode())
            assert connection.recv(100).split()[1] == status


def test_keys_are_hashed_revocable_and_never_logged(site):
    made = new_key(site, "viewer")
    client = site.client(made["key"])
    assert client.get("/gallery").is_success
    for url in (f"/gallery?key={made['key']}", f"/{made['key']}", f"/gallery/{made['key']}"):
        assert site.client(None).get(url).status_code in (401, 404)
    assert made["key"] not in site.http.get("/admin/keys").text
    site.run("keys", "revoke", made["id"])
    assert client.get("/gallery").status_code == 401
    assert site.client(site.run("keys", "create", "desk").stdout.strip()).get("/gallery").is_success
    assert not any(files_holding(site.log.parent, key.encode()) for key in (made["key"], KEY))


def test_the_first_start_makes_a_private_key_and_prints_its_link_once(tmp_path, trained):
    site = Site(tmp_path, model=trained, admin_key=None)
    for _ in range(2):
        with site:
            (key,) = re.findall(r"/#key=(\S+)", site.log.read_text())
            assert site.client(key).get("/admin/keys").is_success
            assert site.http.get("/gallery").status_code == 401
    assert [stat.S_IMODE(path.stat().st_mode) for path in (site.data, site.data / "admin.key")] == [0o700, 0o600]


def test_other_sites_cannot_use_the_cookie(site):
    reply = site.http.post("/session")
    assert re.search("HttpOnly.*SameSite=strict", reply.headers["set-cookie"])
    browser = site.client(None)
    browser.cookies = reply.cookies
    for headers, status in (
        ({"sec-fetch-site": "same-origin"}, 404),
        ({"origin": site.url}, 404),
        ({"sec-fetch-site": "same-site"}, 401),
        ({"origin": "http://127.0.0.1:1"}, 401),
        ({"origin": "null"}, 401),
    ):
        assert browser.delete("/gallery/1", headers=headers).status_code == status


def test_a_session_is_not_the_key_and_ends_in_every_way(site):
    def status(token, method="GET", **headers):
        return (
            site.client(None).request(method, "/session", headers={"cookie": f"passerby={token}"} | headers).status_code
        )

    keys = [new_key(site, "viewer") for _ in range(2)]
    tokens = [
        site.client(key).post("/session").cookies["passerby"] for key in (KEY, KEY, *(made["key"] for made in keys))
    ]
    leaving, admins, revoked, expiring = tokens
    assert [status(token) for token in tokens] == [200] * 4
    assert not any(files_holding(site.data, token.encode()) for token in tokens)
    assert [status(KEY), site.client(admins).get("/session").status_code, status(admins, "POST")] == [401] * 3
    assert [status(revoked, **{"passerby-caller": made["id"]}) for made in keys] == [200, 401]

    assert status(leaving, "DELETE") == 204
    site.http.delete(f"/admin/keys/{keys[0]['id']}")
    assert [status(token) for token in tokens] == [401, 200, 401, 200]
    site.stop()
    site.settings["admin_key"] = "another-key"
    site.start()
    assert [status(admins), status(expiring)] == [401, 200]
    with closing(sqlite3.connect(site.data / "passerby.db")) as database, database:
        database.execute("UPDATE sessions SET expires_at = expires_at - 12 * 3600 * 1000000")
    assert status(expiring) == 401


def test_the_cookie_is_secure_behind_a_tls_proxy_on_another_address(site):
    transport = httpx.HTTPTransport(local_address="127.0.0.2")
    proxy = httpx.Client(base_url=site.url, headers=site.http.headers, transport=transport, trust_env=False)
    for headers in ({}, {"x-forwarded-proto": "https"}, {"origin": "https://passerby.example"}):
        assert ("Secure" in proxy.post("/session", headers=headers).headers["set-cookie"]) == bool(headers)


def test_who_did_what_is_on_record(site, pictures):
    made = new_key(site, "editor")
    editor, name = site.client(made["key"]), f"the editor ({made['id']})"
    editor.post("/gallery", files={"files": pictures[0].read_bytes()})
    editor.delete("/gallery/1")
    editor.post("/search", json={"description": "a red coat", "cameras": ["gate"]})
    site.run("search", "a blue coat")
    site.stop()
    site.start()
    entries = site.http.get("/admin/audit", params={"actor": name}).json()["entries"]
    assert [(entry["action"], entry["detail"]) for entry in entries] == [
        ("search", {"description": "a red coat", "results": 0, "cameras": ["gate"]}),
        ("delete", {"ids": [1]}),
        ("upload", {"ids": [1]}),
    ]
    others = site.http.get("/admin/audit").json()["entries"]
    assert {"activate", "create_key"} < {entry["action"] for entry in others} and "a blue coat" in str(others)


def test_metrics_and_structured_logs(site, pictures):
    site.upload(pictures[:3])
    site.search("a red coat")
    eventually(lambda: "POST /search" in site.log.read_text())
    metrics = site.http.get("/metrics").text
    assert "passerby_pictures 3.0" in metrics
    assert 'passerby_requests_total{route="POST /search",status="200"} 1.0' in metrics
    line = next(json.loads(line) for line in site.log.read_text().splitlines() if "POST /search" in line)
    assert (line["status"], line["actor"]) == (200, "admin") and "red coat" not in site.log.read_text()
