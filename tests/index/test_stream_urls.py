from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from index.store.stream_urls import parse
from models.support.errors import PasserbyError


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("rtsp://cam/main", "rtsp://cam/main"),
        (" RTSPS://admin:secret@[::1]:322/a/b \n", "rtsps://admin:***@[::1]:322/a/b"),
        ("rtsp://secret@cam", "rtsp://***@cam"),
        ("rtsp://a:secret@cam/real?channel=1&subtype=0", "rtsp://a:***@cam/real?channel=1&subtype=0"),
        ("rtsp://cam/s?channel=1&pwd=se&cret&x=1", "rtsp://cam/s?channel=1&pwd=***"),
        ("rtsp://cam/s?password=sec@ret", "rtsp://cam/s?password=***"),
        ("rtsp://admin:12/a=b@10.0.0.5/main", "rtsp://admin:***@10.0.0.5/main"),
        ("rtsp://cam/s?secret", "rtsp://cam/s?***"),
        ("rtsp://cam/user=admin_password=secret_channel=1.sdp", "rtsp://cam/user=***"),
        ("rtsp://cam/channel=1&password=secret?channel=1", "rtsp://cam/channel=1&password=***"),
        ("rtsp://cam/live/channel=1_password=secret", "rtsp://cam/live/channel=***"),
        ("rtsp://admin:s@ec/r#e?t@10.0.0.5:554/main", "rtsp://admin:***@10.0.0.5:554/main"),
    ],
)
def test_a_password_is_hidden_wherever_cameras_take_it(typed, shown):
    assert parse(typed).shown == shown


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126), min_size=1, max_size=12), st.booleans())
def test_any_password_reaches_the_right_host_or_is_refused(odd, encoded):
    password = f"zq{odd}qz"
    try:
        url = parse(f"rtsp://admin:{quote(password, safe='') if encoded else password}@10.0.0.5/main")
    except PasserbyError as error:
        assert not encoded and "zq" not in str(error)
        return
    opened = urlsplit(url.whole)
    assert (opened.hostname, url.shown) == ("10.0.0.5", "rtsp://admin:***@10.0.0.5/main")
    assert unquote(opened.password) == (password if encoded else unquote(password))


@pytest.mark.parametrize(
    "typed",
    [
        "http://a:secret@cam/",
        "file:///secret",
        "concat:rtsp://secret",
        "rtsp://",
        "rtsp://a:secret/main",
        "rtsp://admin:1234/secret@cam1/main",
        "rtsp://john.doe:2024?secret@nvr/main",
        "rtsp://a:secret@cam/s?password=a@b.c",
        "rtsp://a:secret@cam:99999/",
        "rtsp://a:secret@cam/x\r\nRange: 0",
        "rtsp://a:secret@cam.one/x@cam.two/",
        f"rtsp://a:{'secret' * 30}@cam/",
    ],
)
def test_other_urls_are_refused_without_being_quoted(typed):
    with pytest.raises(PasserbyError) as refusal:
        parse(typed)
    assert "secret" not in str(refusal.value)
