import socket

import pytest

from benchmarks.harness import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory, trained):
    with Site(tmp_path_factory.mktemp("errors"), model=trained, worker="false") as running:
        yield running


@pytest.mark.parametrize(
    ("method", "path", "sent", "status", "code"),
    [
        ("GET", "/nowhere", {}, 404, "not_found"),
        ("GET", "/static/nowhere.js", {}, 404, "not_found"),
        ("GET", "/static/icon.svg", {"headers": {"range": "bytes=999999-"}}, 416, "invalid"),
        ("GET", "/gallery/7", {}, 404, "not_found"),
        ("PUT", "/search", {}, 405, "method_not_allowed"),
        ("GET", "/gallery", {"headers": {"authorization": "Bearer wrong"}}, 401, "unauthorized"),
        ("GET", "/gallery/seven", {}, 422, "invalid"),
        ("GET", "/gallery?camera=gate", {}, 422, "unknown_field"),
        ("DELETE", "/gallery?all=true&expected=3", {}, 409, "conflict"),
        ("POST", "/search", {"json": {"description": "a coat", "top_k": 0}}, 422, "invalid"),
        ("POST", "/search", {"content": "{", "headers": {"content-type": "application/json"}}, 422, "malformed"),
        ("POST", "/search", {"data": {"description": "a coat"}}, 422, "malformed"),
        ("POST", "/search", {"json": {"description": "a" * (2 << 20)}}, 413, "too_large"),
        ("POST", "/search", {"content": [bytes(1 << 20)] * 2}, 413, "too_large"),
        ("POST", "/search/image", {"files": [("file", b"1"), ("file", b"2")]}, 413, "too_large"),
        ("POST", "/gallery", {"content": "x", "headers": {"content-type": "multipart/form-data"}}, 400, "malformed"),
    ],
)
def test_every_error_has_a_code(site, method, path, sent, status, code):
    reply = site.http.request(method, path, **sent)
    assert (reply.status_code, reply.json()["code"]) == (status, code) and reply.json()["detail"]
    assert reply.headers["cache-control"] == "no-store"


def test_what_is_not_http_gets_a_code_too(site):
    with socket.create_connection(("127.0.0.1", site.port)) as connection:
        connection.sendall(b"hello\r\n\r\n")
        assert b'"code":"malformed"' in connection.recv(1000)


@pytest.mark.parametrize(
    ("method", "path", "sent", "name", "meant"),
    [
        ("POST", "/search", {"json": {"descripton": "a coat"}}, "descripton", "description"),
        ("GET", "/gallery?camera=gate", {}, "camera", "cameras"),
        ("POST", "/gallery", {"files": {"file": b"1"}}, "file", "files"),
        ("POST", "/export", {"json": {"results": [{"id": 1, "scor": 1}]}}, "results.0.scor", "score"),
        ("POST", "/admin/retrain", {"json": {"recipes": "person"}}, "recipes", "recipe"),
    ],
)
def test_an_unknown_field_is_told_the_known_ones(site, method, path, sent, name, meant):
    problem = site.http.request(method, path, **sent).json()
    assert problem["code"] == "unknown_field" and problem["fields"][0]["name"] == name
    assert meant in problem["fields"][0]["allowed"] and ", ".join(problem["fields"][0]["allowed"]) in problem["detail"]
