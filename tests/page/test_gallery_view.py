import shutil

from playwright.sync_api import expect

from benchmarks.harness import Site
from benchmarks.street import Walker, film, street
from tests.browsing import button, cards, press, shown_ids, sign_in
from tests.helpers import dressed_in, eventually


def test_an_empty_gallery_is_filled_browsed_captioned_and_emptied(page, site, tmp_path, pictures):
    for camera in ("door", "yard", "@eaDir"):
        (tmp_path / "day" / camera).mkdir(parents=True)
    folder, walkers = tmp_path / "day", [Walker(dressed_in("red"), 100, 120), Walker(dressed_in("blue"), 400, 120)]
    street(walkers).save(folder / "door/scene.png")
    street([]).save(folder / "door/empty.png")
    film(folder / "clip.mp4", walkers[:1], seconds=3)
    (folder / "clip.mp4").rename(folder / "yard/clip.bin")
    shutil.copy(pictures[0], folder / "yard/picture.mp4")
    shutil.copy(pictures[1], folder / "@eaDir")
    (folder / "notes.txt").write_text("notes")
    sign_in(page, site)
    press(page, "Go to the gallery")
    press(page, "Add drawn samples")
    expect(page.get_by_role("status")).to_contain_text("96 pictures")
    cards(page).first.get_by_role("checkbox").check()
    cards(page).locator(".open").nth(1).click()
    page.get_by_label("Camera from folder").evaluate("box => box.click()")
    page.locator("[webkitdirectory]").set_input_files(folder)
    expect(page.get_by_text("6 of 6 files: 2 added, 2 not added, 1 sent as a recording, 1 passed over")).to_be_visible()
    expect(page.get_by_role("status")).to_contain_text("100 pictures")
    assert {item["filename"]: item["camera"] for item in site.items()[:4]} == {
        "day/door/scene.png": "door",
        "day/yard/clip.bin": "yard",
        "day/yard/picture.mp4": "yard",
    }
    # The viewer and the choice are from before the video ended.
    press(page.get_by_role("dialog"), "Delete")
    press(page, "Delete")
    expect(page.get_by_role("status")).to_contain_text("99 pictures")
    expect(button(page, "Export 1")).to_be_visible()
    press(page, "Choose none")
    expect(page.get_by_label("Files", exact=True)).not_to_contain_text("detect")
    press(page, "Take it as one person")
    expect(page.get_by_role("status")).to_contain_text("100 pictures")
    cards(page).last.scroll_into_view_if_needed()
    expect(cards(page)).to_have_count(100)

    press(page, "Open day/yard/clip.bin")
    expect(page.get_by_alt_text("The scene")).to_have_js_property("naturalWidth", 640)
    expect(page.get_by_text("00:00 to 00:02")).to_be_visible()
    page.get_by_label("Captions").fill("a red coat\n\nblack pants")
    press(page, "Save labels")
    eventually(lambda: ["a red coat", "black pants"] in [item["captions"] for item in site.items()])
    press(page, "Close")
    press(page, "Filters")
    page.get_by_label("drawn samples").check()
    expect(page.get_by_role("status")).to_contain_text("95 pictures")
    press(page, "Delete all these")
    press(page, "Delete")
    expect(page.get_by_text("Nothing passes the filters")).to_be_visible()
    (picture,) = (item["id"] for item in site.items() if item["filename"] == "day/yard/picture.mp4")
    site.http.delete(f"/gallery/{picture}")
    page.locator("[webkitdirectory]").set_input_files(folder)
    expect(page.get_by_text("12 of 12 files")).to_be_visible()
    assert len(site.items()) == 4
    press(page, "Add it again")
    eventually(lambda: len(site.items()) == 5)


def test_dates_apply_as_shown_and_only_what_was_confirmed_goes(page, tmp_path, trained, pictures):
    with Site(tmp_path, model=trained, timezone="Asia/Tokyo") as site:
        for picture, at in zip(
            pictures, ("02-28T23:59:59", "03-01T00:00", "03-01T23:59:59", "03-02T00:00"), strict=False
        ):
            site.upload([picture], camera="gate", captured_at=f"2027-{at}+09:00")
        sign_in(page, site, "gallery")
        expect(page.get_by_role("contentinfo")).to_have_text("Times are in Asia/Tokyo.")
        page.get_by_label("Time, if not the file's own date").fill("2027-05-05")
        page.get_by_label("Files to add").set_input_files(pictures[4])
        expect(cards(page)).to_have_count(5)
        assert site.items()[0]["captured_at"] == "2027-05-04T15:00:00Z"

        press(page, "Filters")
        page.get_by_label("gate", exact=True).check()
        page.get_by_label("From date").press_sequentially("0301")
        press(page, "Delete all these")
        expect(page.get_by_role("alert")).to_contain_text("From needs a whole date")
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.get_by_label("From date").fill("2027-03-01")
        page.get_by_label("To date").fill("2027-02-01")
        expect(page.get_by_role("alert")).to_contain_text("From is later than To")
        page.get_by_label("To date").fill("2027-03-01")
        eventually(lambda: shown_ids(page) == [3, 2])
        page.goto(f"{site.url}/#/gallery?since=2027-03-02&until=2027-03-01")
        expect(page.get_by_role("alert")).to_contain_text("From is later than To")
        expect(page.get_by_label("From time")).to_have_value("")
        page.go_back()
        eventually(lambda: shown_ids(page) == [3, 2])

        site.upload(pictures[5:6], camera="gate", captured_at="2027-03-01T12:00+09:00")
        press(page, "Delete all these")
        question = "Delete 2 pictures (camera “gate”, from Mar 1, 2027, to Mar 1, 2027)?"
        expect(page.get_by_role("dialog").get_by_role("heading")).to_have_text(question)
        site.upload(pictures[6:7], camera="gate", captured_at="2027-03-01T12:00+09:00")
        press(page, "Delete")
        eventually(lambda: shown_ids(page) == [7, 6])
        assert [item["id"] for item in site.items()] == [7, 6, 5, 4, 1]

        for card in cards(page).all():
            card.get_by_role("checkbox").check()
        site.http.delete("/gallery/7")
        press(page, "Delete 2")
        press(page, "Delete")
        expect(page.get_by_text("1 picture deleted. Someone had already deleted 1.")).to_be_visible()

        # Either side of a change of the clocks, and in the hour that comes twice.
        convert = """async () => {
          (await import("/static/js/api.js")).session.timezone = "Europe/London";
          const { instant } = await import("/static/js/time.js?london");
          return [["03-28", "00:30"], ["03-28", "02:30"], ["10-31", "01:30"], ["10-31", "01:30", true]]
            .map(([date, ...rest]) => instant(`2027-${date}`, ...rest).slice(11, 16));
        }"""
        assert page.evaluate(convert) == ["00:30", "01:30", "00:30", "01:30"]


def test_pictures_are_corrected_by_filter_and_a_scene_is_taken_again(page, site, tmp_path, pictures):
    street([Walker(dressed_in("red"), 100, 120), Walker(dressed_in("blue"), 400, 120)]).save(tmp_path / "two.png")
    site.upload(pictures[:2], camera="gaet")
    site.upload([tmp_path / "two.png"], camera="yard", detect="never")
    sign_in(page, site, "gallery")
    cards(page).first.get_by_role("checkbox").check()
    press(page, "Correct 1")
    page.get_by_label("How a still picture's file is taken").select_option("always")
    press(page, "Correct")
    expect(cards(page)).to_contain_text(["yard", "yard", "gaet", "gaet"])

    press(page, "Filters")
    page.get_by_label("gaet", exact=True).check()
    expect(cards(page)).to_have_count(2)
    press(page, "Correct all these")
    site.upload(pictures[2:3], camera="gaet")
    page.get_by_role("dialog").get_by_label("Camera").fill("gate")
    press(page, "Correct")
    expect(cards(page)).to_have_count(1)
    assert [item["camera"] for item in site.items()] == ["gaet", "yard", "yard", "gate", "gate"]


def test_recordings_keep_their_outcomes_and_are_corrected_and_deleted(page, site, tmp_path):
    film(tmp_path / "walk.mp4", [Walker(dressed_in("red"), 100, 120, speed=40)], seconds=3)
    film(tmp_path / "cut.avi", [], seconds=6)
    (tmp_path / "cut.avi").write_bytes((whole := (tmp_path / "cut.avi").read_bytes())[: len(whole) // 2])
    damage = site.add_video(tmp_path / "cut.avi")["result"]["error"]
    site.add_video(tmp_path / "walk.mp4", camera="gate", captured_at="2027-03-01T10:00Z")
    sign_in(page, site, "gallery")
    recordings = page.get_by_label("Recordings").get_by_role("listitem")
    expect(recordings).to_contain_text(["Added", damage])
    page.get_by_label("Time, if not the file's own date").fill("2027-05-05")
    page.get_by_label("Files to add").set_input_files([tmp_path / "walk.mp4", tmp_path / "cut.avi"])
    expect(page.get_by_text("One time cannot be the start of several videos")).to_be_visible()

    press(page, "Correct walk.mp4")
    dialog = page.get_by_role("dialog").last
    dialog.get_by_label("Camera").fill("yard")
    dialog.get_by_label("Or move the time by").fill("-1")
    press(dialog, "Correct")
    expect(cards(page)).to_contain_text(["yard"])
    assert site.items()[0]["captured_at"].startswith("2027-03-01T09:00")

    page.get_by_role("link", name="1 person").click()
    expect(page.get_by_text("Only recording")).to_be_visible()
    press(page, "Open walk.mp4")
    expect(page.get_by_role("img", name="Their path")).to_be_visible()
    eventually(lambda: page.get_by_label("Their clip").evaluate("clip => clip.currentTime") > 0, 20)
    press(page, "Correct camera or time")
    dialog.get_by_label("Set the time to date").fill("2026-12-24")
    press(dialog, "Correct")
    expect(page.get_by_role("definition").filter(has_text="Dec 24, 2026").first).to_be_visible()
    press(page, "Close")

    press(page, "Delete walk.mp4")
    press(dialog, "Delete")
    expect(recordings).to_have_count(1)
    assert site.items() == []
