import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from playwright.sync_api import expect

from tests.browsing import MARKUP, button, cards, describe, press, shown_ids, sign_in, visit
from tests.helpers import eventually


@pytest.fixture
def webhook():
    """Its URL as Apprise spells it, and what it has been sent."""
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"json://127.0.0.1:{server.server_port}/hook", received
        server.shutdown()


def test_a_hit_is_announced_in_any_view_and_waits_for_a_closed_page(page, site, pictures, webhook):
    url, received = webhook
    site.upload(pictures[:1], camera="gate")
    sign_in(page, site, "admin")
    visit(page, "Addresses")
    press(page, "Add an address")
    page.get_by_label("Name").fill("control room")
    page.get_by_label("URL").fill(url)
    press(page, "Save")
    press(page, "Send a test")
    expect(page.get_by_text("A test has been sent")).to_be_visible()

    visit(page, "Gallery")
    cards(page).locator(".open").click()
    press(page, "Watch for them")
    page.get_by_label("Reason").fill(MARKUP)
    press(page, "Start watching")
    expect(page.get_by_role("status")).to_have_text("Nobody who fits has been seen yet.")
    visit(page, "Gallery")
    cards(page).locator(".open").click()
    (first,) = site.upload(pictures[:1], camera="yard")[0]["ids"]
    alert = page.get_by_label("Hits of watches")
    expect(alert).to_contain_text("yard", timeout=10_000)
    expect(page).to_have_title("(1) Gallery · Passerby")
    press(alert, "Dismiss")
    expect(alert).to_be_empty()
    expect(page.get_by_role("dialog")).to_be_visible()
    eventually(lambda: len(received) == 2)

    page.goto("about:blank")
    (second,) = site.upload(pictures[:1], camera="lobby")[0]["ids"]
    page.goto(site.url)
    expect(page).to_have_title("(2) Search · Passerby")
    alert.get_by_role("link", name="lobby").click()
    expect(page).to_have_title("Watches · Passerby")
    expect(alert).to_be_empty()
    assert shown_ids(page) == [second, first]

    press(page, "End")
    press(page, "End")
    expect(page.get_by_role("navigation", name="Watches")).to_contain_text("Ended")
    expect(cards(page)).to_have_count(2)
    press(page, "Delete")
    press(page, "Delete")
    expect(page.get_by_text("Nobody is being watched for")).to_be_visible()


def test_a_search_that_finds_nothing_becomes_a_watch(page, site):
    sign_in(page, site)
    page.get_by_label("Without").fill("a hat")
    describe(page, "a red coat")
    press(page, "Watch")
    page.get_by_label("Reason").fill("lost child")
    press(page, "Start watching")
    press(page, "Change")
    page.get_by_label("Least match").fill("70")
    press(page, "Save")
    expect(page.get_by_role("main")).to_contain_text("70%")
    (watch,) = site.http.get("/watches").json()["watches"]
    assert (watch["description"], watch["exclude"], watch["min_match"]) == ("a red coat", ["a hat"], 0.7)


def test_a_trail_has_a_row_for_each_camera_and_keeps_its_marks(page, site, pictures):
    for camera, time in (("yard", "10:20"), ("gate", "10:00"), ("gate", "11:00"), ("roof", "23:59")):
        site.upload(pictures[:1], camera=camera, captured_at=f"2027-03-01T{time}", metadata={"ticket": "T-7"})
    sign_in(page, site)
    page.goto(f"{site.url}/#/search?like=1")
    press(page, "Order by time")
    expect(page.get_by_role("status")).to_contain_text("earliest first")
    assert shown_ids(page) == [2, 1, 3, 4]
    cards(page).nth(1).locator(".open").click()
    expect(page.get_by_role("dialog")).to_contain_text("ticketT-7")
    press(page, "Trail")
    rows = page.get_by_role("list", name="Time line").get_by_role("listitem")
    expect(rows).to_have_text(["gate", "yard"])
    assert shown_ids(page) == [2, 1, 3]
    expect(rows.get_by_role("button")).to_have_count(3)
    lefts = [rows.nth(row).get_by_role("button").nth(at).bounding_box()["x"] for row, at in ((0, 0), (1, 0), (0, 1))]
    assert (lefts[1] - lefts[0]) / (lefts[2] - lefts[0]) == pytest.approx(1 / 3, abs=0.01)

    cards(page).first.locator(".open").press("y")
    expect(cards(page).first).to_contain_text("Confirmed")
    for key in ("ArrowRight", "ArrowRight", "n"):
        page.keyboard.press(key)
    expect(cards(page)).to_have_count(2)
    expect(cards(page).last.locator(".open")).to_be_focused()
    visit(page, "Gallery")
    visit(page, "Trail")
    page.reload()
    expect(button(page, "Remove: Not them")).to_be_visible()
    press(page, "Export 2 confirmed")
    with page.expect_download() as download:
        press(page, "Download")
    assert zipfile.ZipFile(download.value.path()).namelist()[:2] == ["0001-1.jpg", "0002-2.jpg"]
    site.http.delete("/gallery/2")
    press(page, "Remove: Not them")
    expect(button(page, "Export 1 confirmed")).to_be_visible()
    eventually(lambda: shown_ids(page) == [1, 3])
