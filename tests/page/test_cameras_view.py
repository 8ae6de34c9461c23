import re
import shutil

from playwright.sync_api import expect

from benchmarks.harness import Site, free_port
from benchmarks.street import Walker, street
from tests.browsing import MARKUP, cards, describe, press, sign_in, visit
from tests.helpers import dressed_in


def test_a_folder_goes_live_and_a_search_tells_of_an_offline_stream(page, tmp_path, trained):
    (folder := tmp_path / "recorders" / "gate").mkdir(parents=True)
    with Site(tmp_path / "site", model=trained, recorder_dir=folder.parent) as site:
        sign_in(page, site, "cameras")
        press(page, "Add a camera")
        page.get_by_label("Name").fill("gate")
        page.get_by_label("Its pictures come from").select_option("folder")
        page.get_by_label("Folder", exact=True).fill("../site")
        press(page, "Save")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("under")
        page.get_by_label("Folder", exact=True).fill("gate")
        press(page, "Save")
        street([Walker(dressed_in("red"), 100, 120)]).save(tmp_path / "still.png")
        shutil.move(tmp_path / "still.png", folder)
        expect(page.get_by_role("article", name="gate")).to_contain_text(re.compile(r"Live.*1 picture, [\d.]+ kB"))

        # Nothing listens on this port.
        port, stream = free_port(), page.get_by_role("article", name=MARKUP)
        press(page, "Add a camera")
        page.get_by_label("Name").fill("GATE")
        page.get_by_label("URL").fill(f"rtsp://guard:hunter2@127.0.0.1:{port}/main")
        press(page, "Save")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("already a camera “gate”")
        page.get_by_label("Name").fill(MARKUP)
        press(page, "Save")
        expect(stream).to_contain_text("Offline")
        expect(page.get_by_role("row", name=MARKUP).first).to_contain_text("Still going on")
        press(page, f"Set up {MARKUP}")
        page.get_by_label("Turn its pictures").select_option("180")
        press(page, "Save")
        expect(stream).to_contain_text(re.compile(rf"guard:\*\*\*@127.0.0.1:{port}.*180°"))
        assert "hunter2" not in page.content()

        visit(page, "Search")
        describe(page, "a red coat")
        expect(page.get_by_role("note")).to_contain_text("Someone may have passed unseen")
        expect(page.get_by_role("note")).to_contain_text(MARKUP)
        page.goto(f"{site.url}/#/search?q=a+red+coat&until=2001-01-01")
        expect(page.get_by_text("Nothing passes the filters")).to_be_visible()
        expect(page.get_by_role("note")).to_have_count(0)

        visit(page, "Cameras")
        press(page, f"Set up {MARKUP}")
        press(page, "Remove this camera")
        press(page, "Remove")
        expect(page.get_by_role("status")).to_contain_text("1 camera: 1 live.")

        site.stop()
        expect(page.get_by_text("no hit of a watch can be announced")).to_be_visible()
        expect(page.get_by_text("state not known")).to_be_visible()
        site.settings["keep_free_gb"] = 10**6
        site.start()
        expect(page.get_by_role("alert")).to_contain_text("Intake is paused")
        expect(page.get_by_role("article", name="gate")).to_contain_text("Paused")
        expect(page.get_by_label("Hits of watches")).to_be_empty()
        visit(page, "1 picture")
        expect(cards(page)).to_have_count(1)
