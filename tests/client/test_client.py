import copy
import io
import pickle
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager
from datetime import UTC, date, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from passerby import Client, JobError, PasserbyError, UnreachableError, connection, show

from benchmarks.harness import KEY, Site
from benchmarks.street import Walker, film
from tests.helpers import dressed_in


@pytest.fixture(scope="module")
def site(tmp_path_factory, trained):
    with Site(tmp_path_factory.mktemp("client"), model=trained) as running:
        yield running


@pytest.fixture
def api(site):
    site.api.items.delete_matching(all=True)
    return site.api


@contextmanager
def scripted(*replies):
    """A server that gives these statuses and bodies in turn, the last for ever. None hangs up."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            bodies.append(self.rfile.read(int(self.headers.get("content-length", 0))))
            if reply := replies[min(len(bodies), len(replies)) - 1]:
                self.send_response(reply[0])
                self.end_headers()
                self.wfile.write(reply[1])

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield Client(f"http://127.0.0.1:{server.server_port}", "", retry_seconds=1, trust_env=False), bodies
        finally:
            server.shutdown()


BUSY = 503, b'{"detail": "Too busy.", "code": "overloaded"}'
JOB = (
    b'{"id": "1", "kind": "footage", "state": "%s", "stage": null, "progress": 0, "curves": [], "result": null,'
    b' "error": null, "code": null, "created_at": "2027-01-01T00:00Z", "finished_at": null, "request": {}, "new": 1}'
)


def test_a_503_is_retried_with_the_whole_file_and_a_wait_outlasts_a_restart(tmp_path):
    (video := tmp_path / "a.mp4").write_bytes(b"frames" * 50_000)
    with scripted(BUSY, (202, JOB % b"queued"), None, (200, JOB % b"succeeded")) as (client, bodies):
        assert client.add_video(video).state == "succeeded"
    assert [video.read_bytes() in body for body in bodies] == [True, True, False, False]


@pytest.mark.parametrize(
    ("reply", "kind", "code", "tries"),
    [
        (BUSY, PasserbyError, "overloaded", 3),
        ((502, b"<h1>Bad gateway</h1>"), PasserbyError, "unexpected_reply", 1),
        ((200, b"<h1>Another site</h1>"), PasserbyError, "unexpected_reply", 1),
        (None, UnreachableError, "unreachable", 1),
        ((200, JOB % b"cancelled"), JobError, "job_cancelled", 1),
        ((200, JOB % b"running"), JobError, "job_unfinished", 1),
    ],
)
def test_each_failure_has_a_code(reply, kind, code, tries):
    with scripted(reply) as (client, bodies), pytest.raises(kind) as raised:
        client.jobs.wait("1", timeout=0)
    assert pickle.loads(pickle.dumps(raised.value)).code == code and tries - 1 <= len(bodies) <= tries


def test_files_go_in_any_form_and_number_and_lists_are_paged(api, pictures, monkeypatch, caplog):
    monkeypatch.setattr("passerby.client._UPLOADED_AT_ONCE", 2)
    monkeypatch.setattr(connection, "PAGE_SIZE", 2)
    contents = [path.read_bytes() for path in pictures[:5]]
    files = [
        b"hello",
        b"",
        pictures[0],
        str(pictures[1]),
        contents[2],
        io.BytesIO(contents[3]),
        ('a "b".jpg', contents[4]),
    ]
    outcomes = api.add(iter(files), metadata=[{"n": n} for n in range(7)], camera="gate", captured_at=date(2027, 1, 1))
    assert [one.code for one in outcomes] == ["bad_picture"] * 2 + [None] * 5 and "known format" in caplog.text
    listed = list(api.items.all(cameras=["gate", "gat"], until=datetime(2028, 1, 1, tzinfo=UTC)))
    assert [item.metadata["n"] for item in listed] == [6, 5, 4, 3, 2] and "no camera called 'gat'" in caplog.text
    with pytest.raises(ValueError, match="ids is empty"):
        api.items.delete_matching(cameras=["gate"], ids=[])
    with pytest.raises(ValueError, match="needs 2 entries"):
        api.add(pictures[:2], metadata=[{}])
    with pytest.raises(PasserbyError) as raised:
        api.search("a coat", camera="gate")
    assert (raised.value.code, raised.value.status) == ("unknown_field", 422)
    assert "cameras" in raised.value.fields[0].allowed


@pytest.mark.parametrize("name", ["..", "a/b?c#d %2F", "Tür 1.2"])
def test_a_name_stays_one_step_of_a_path(api, name):
    assert api.cameras.set(name, rotate=90).name == api.cameras.get(name).name == name
    api.cameras.delete(name)


def test_a_video_is_waited_for_and_keeps_its_metadata(api, tmp_path, pictures):
    video = film(tmp_path / "street.mp4", [Walker(dressed_in("red"), 100, 120, speed=40)], seconds=3)
    (item,) = api.add_video(video, metadata={"disk": 7}).result["ids"]
    (result,) = api.search("a red coat", metadata={"disk": 7}).results
    assert (result.id, api.recordings.get(result.recording_id).metadata) == (item, {"disk": 7})
    assert api.export([result, 10**6], tmp_path / "a.zip", bystanders="shown") == [10**6]
    assert "results.csv" in zipfile.ZipFile(tmp_path / "a.zip").namelist()
    for file, code in ((video, "not_changed"), (pictures[0], "is_picture"), (b"hello", "bad_video")):
        with pytest.raises(PasserbyError) as raised:
            api.add_video(file, metadata={"disk": 8})
        assert raised.value.code == code
    assert api.add(video, camera="another")[0].code == "is_video"


def test_hits_are_followed_as_they_come(api, pictures):
    watch = api.watches.create("a coat", reason="a test", min_match=0)
    hits = api.watches.follow(seconds=0.05)
    for path in pictures[:2]:
        assert api.add(path)[0].ids == [next(hits).id]
    assert len([*api.watches.hits(watch.id)]) == 2
    api.watches.delete(watch.id)


def test_a_notebook_shows_pictures_but_no_markup_and_no_key(api, site, pictures):
    markup = "<img src=x onerror=alert(1)>"
    api.add([(markup, path.read_bytes()) for path in pictures[:3]], camera=markup)
    reply = api.search("a red coat", cameras=[markup, f"{markup}2"])
    api.items.delete(reply.results[0].id)
    html = reply._repr_html_()
    assert html.count("<img") == html.count('<img src="data:image/jpeg;base64,') == 2 and html.count("&lt;img") == 7
    assert KEY not in html + repr(reply) and str(site.port) not in html.partition("base64")[0]
    assert KEY.encode() not in pickle.dumps(reply) and pickle.loads(pickle.dumps(reply)) == reply
    assert copy.deepcopy(reply)._repr_html_() == html
    assert "first 1 " in show(api.items.all(), limit=1)._repr_html_() and "base64" in api.items.page()._repr_html_()


def test_the_client_imports_nothing_heavy():
    script = "import passerby, sys; assert not {'numpy', 'torch', 'PIL', 'app', 'models'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=connection.__file__.rpartition("passerby")[0])
