"""The page's flows in Chromium."""

import shutil
import zipfile

from playwright.sync_api import expect

from benchmarks.harness import KEY, Site
from benchmarks.street import Walker, film, street
from tests.helpers import dressed_in, eventually

NAME = "<img src=x onerror=alert(1)>.jpg"
expect.set_options(timeout=120_000)


def cards(page):
    return page.locator(".card:not(.ghost)")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_search_mark_refine_explain_link_and_export(page, tmp_path, headed, pictures):
    with Site(tmp_path, model=headed) as site:
        site.upload([(NAME, pictures[0].read_bytes())])
        site.upload(pictures[1:60], camera="gate", captured_at="2027-03-01")
        page.goto(site.url)
        page.get_by_label("Key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("not valid")
        page.goto(f"{site.url}/#key={KEY}")
        page.get_by_label("Description").fill("a woman in a red coat")
        page.keyboard.press("Enter")
        expect(cards(page)).to_have_count(48)
        press(page, "Show more")
        expect(cards(page)).to_have_count(60)
        expect(page.get_by_text(NAME)).to_be_attached()
        expect(cards(page).locator("img").first).to_have_js_property("naturalWidth", 96)
        assert KEY not in page.url + page.evaluate("document.cookie")

        first, second = (result["id"] for result in site.search("a woman in a red coat")["results"][:2])
        cards(page).locator(".open").first.focus()
        for key in ("y", "ArrowRight", "n", "x"):
            page.keyboard.press(key)
        expect(page.locator('[aria-pressed="true"]')).to_have_count(2)
        assert len(site.http.get("/admin/audit?action=feedback").json()["entries"]) == 2
        with page.expect_download() as download:
            press(page, "Export 1")
        assert zipfile.ZipFile(download.value.path()).namelist() == [f"0001-{second}.jpg", "results.csv"]
        press(page, "Search again with marks")
        press(page, "Filters")
        page.get_by_label("gate", exact=True).check()
        page.wait_for_url(f"**like={first}&unlike={second}&cameras=gate")
        page.reload()
        expect(page.get_by_label("Description")).to_have_value("a woman in a red coat")
        expect(page.get_by_label("gate", exact=True)).to_be_checked()
        page.get_by_label("From").fill("2027-04-01T00:00")
        expect(page.get_by_text("Nothing passes the filters")).to_be_visible()
        press(page, "Clear")

        cards(page).locator(".open").first.click()
        page.get_by_role("dialog").get_by_role("button", name="red", exact=True).hover()
        expect(page.locator(".heat i")).to_have_count(28)
        page.keyboard.press("ArrowRight")
        expect(page.get_by_text("2 of 48")).to_be_visible()
        page.get_by_role("dialog").get_by_label("More like this").click()
        expect(page.get_by_label("Description")).to_have_value("")
        expect(cards(page).first).to_contain_text("1.000")
        page.get_by_label("Description").fill("une femme en manteau")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("reads only the language")

        page.set_viewport_size({"width": 360, "height": 700})
        for view in ("Gallery", "Admin"):
            page.get_by_role("link", name=view).click()
            expect(page.locator(".ghost")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") == 360
        press(page, "Sign out")
        expect(page.get_by_label("Key")).to_be_visible()
        assert page.request.get(f"{site.url}/gallery").status == 401


def test_an_empty_gallery_is_filled_browsed_captioned_and_emptied(page, site, tmp_path, pictures):
    (folder := tmp_path / "day").mkdir()
    walkers = [Walker(dressed_in("red"), 100, 120), Walker(dressed_in("blue"), 400, 120)]
    street(walkers).save(folder / "scene.png")
    film(folder / "clip.mp4", walkers[:1], seconds=3)
    shutil.copy(pictures[0], folder)
    (folder / "notes.txt").write_text("notes")
    page.goto(f"{site.url}/#key={KEY}")
    press(page, "Go to the gallery")
    press(page, "Add drawn samples")
    expect(page.get_by_role("status")).to_contain_text("96 pictures")
    page.get_by_label("Camera", exact=True).fill("door")
    page.locator("[webkitdirectory]").set_input_files(folder)
    expect(page.get_by_text("4 of 4 files: 3 added, 0 already there, 1 not added")).to_be_visible()
    expect(page.get_by_label("Files", exact=True)).to_contain_text("not a picture")
    expect(page.get_by_role("status")).to_contain_text("100 pictures")
    cards(page).last.scroll_into_view_if_needed()
    expect(cards(page)).to_have_count(100)

    press(page, "Open day/clip.mp4")
    expect(page.get_by_alt_text("The scene")).to_have_js_property("naturalWidth", 640)
    expect(page.get_by_text("00:00 to 00:02")).to_be_visible()
    page.get_by_label("Captions").fill("a red coat\n\nblack pants")
    press(page, "Save labels")
    eventually(lambda: ["a red coat", "black pants"] in [item["captions"] for item in site.items()])
    press(page, "Delete")
    press(page, "Delete")
    expect(page.get_by_role("status")).to_contain_text("99 pictures")
    press(page, "Filters")
    page.get_by_label("drawn samples").check()
    expect(page.get_by_role("status")).to_contain_text("96 pictures")
    press(page, "Delete all these")
    press(page, "Delete")
    expect(cards(page)).to_have_count(3)
    eventually(lambda: not list(site.data.glob("footage/*")))


def test_an_admin_retrains_goes_back_and_hands_out_a_key(page, site, strangers):
    site.run("add", strangers)
    page.goto(f"{site.url}/#key={KEY}")
    page.get_by_role("link", name="Admin").click()
    press(page, "Start retraining")
    expect(page.get_by_text("needs captions for at least 20 people")).to_be_visible()
    page.locator("[type=file]").set_input_files(strangers / "captions.csv")
    expect(page.get_by_text("120 pictures labelled")).to_be_visible()
    before = site.search("a red coat")["results"]
    page.get_by_label("Recipe").select_option("imram")
    page.get_by_label("Epochs").fill("1")
    page.get_by_label("Switch to it").select_option("never")
    press(page, "Start retraining")
    expect(page.get_by_role("img", name="Training loss by epoch")).to_be_visible()
    expect(page.get_by_text("Not promoted.")).to_be_visible()
    press(page, "Activate")
    eventually(lambda: site.http.get("/session").json()["reranker"])
    assert site.search("a red coat", rerank=False)["results"] == before
    assert "rerank_score" in site.search("a red coat", rerank=True)["results"][0]
    press(page, "Go back to trained")
    expect(page.get_by_role("row", name="trained").first).to_contain_text("Active")

    page.get_by_role("link", name="Keys").click()
    page.get_by_label("Name").fill(NAME)
    press(page, "Make key")
    key = page.locator("code").inner_text()
    page.get_by_role("link", name="Audit record").click()
    expect(page.get_by_role("row", name="create key")).to_contain_text(NAME)
    page.goto(f"{site.url}/#key={key}")
    expect(page.get_by_role("link", name="Admin")).to_have_count(0)
    page.get_by_role("link", name="Gallery").click()
    expect(cards(page).first).to_be_visible()
    expect(page.get_by_text("Drop pictures")).to_have_count(0)
