import zipfile

from playwright.sync_api import expect

from benchmarks.harness import KEY, Site
from benchmarks.street import Walker, street
from tests.browsing import MARKUP, button, cards, describe, press, shown_ids, sign_in, visit
from tests.helpers import dressed_in, eventually

RED = "a woman in a red coat"


def found(site, description, **options):
    return [result["id"] for result in site.search(description, top_k=48, **options)["results"]]


def last_export(site):
    return site.http.get("/admin/audit?action=export").json()["entries"][0]["detail"]


def marked(page):
    return page.locator('.card [aria-pressed="true"]')


def test_search_mark_refine_explain_link_and_export(page, tmp_path, headed, pictures):
    with Site(tmp_path, model=headed) as site:
        site.upload([(MARKUP, pictures[0].read_bytes())])
        site.upload(pictures[1:60], camera="gate", captured_at="2027-03-01")
        sign_in(page, site)
        describe(page, RED)
        expect(cards(page)).to_have_count(48)
        first, second = shown_ids(page)[:2]
        press(page, "Show more")
        expect(cards(page)).to_have_count(60)
        expect(page.get_by_text(MARKUP)).to_be_attached()
        expect(cards(page).locator("img").first).to_have_js_property("naturalWidth", 96)
        assert KEY not in page.url + page.evaluate("document.cookie") + str(page.context.cookies())

        cards(page).locator(".open").first.focus()
        for key in ("y", "ArrowDown", "ArrowUp", "ArrowRight", "n", "x"):
            page.keyboard.press(key)
        expect(marked(page)).to_have_count(2)
        assert len(site.http.get("/admin/audit?action=feedback").json()["entries"]) == 2
        press(page, "Export 1")
        page.get_by_label("Reference").fill("case 17")
        page.get_by_label("Show bystanders").check()
        with page.expect_download() as download:
            press(page, "Download")
        assert last_export(site).items() >= {"reference": "case 17", "bystanders": "shown"}.items()
        assert zipfile.ZipFile(download.value.path()).namelist()[0] == f"0001-{second}.jpg"
        press(page, "Search again with marks")
        press(page, "Filters")
        page.get_by_label("gate", exact=True).check()
        page.wait_for_url(f"**like={first}&unlike={second}&cameras=gate")
        page.reload()
        expect(page.get_by_label("Description")).to_have_value(RED)
        expect(page.get_by_label("gate", exact=True)).to_be_checked()
        page.get_by_label("From date").fill("2027-04-01")
        expect(page.get_by_text("Nothing passes the filters")).to_be_visible()
        press(page, "Clear")

        cards(page).locator(".open").first.click()
        button(page.get_by_role("dialog"), "red").hover()
        expect(page.locator(".heat i")).to_have_count(28)
        page.keyboard.press("ArrowRight")
        expect(page.get_by_text("2 of 48")).to_be_visible()
        press(page.get_by_role("dialog"), "More like this")
        expect(page.get_by_label("Description")).to_have_value("")
        describe(page, "une femme en manteau")
        expect(page.get_by_role("alert")).to_contain_text("reads only the language")

        page.set_viewport_size({"width": 360, "height": 700})
        for view in ("Admin", "Gallery"):
            visit(page, view)
            expect(page.locator(".ghost")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") == 360
        expect(cards(page).first).to_contain_text("2027")
        assert page.locator(".when").evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")


def test_work_outlasts_filters_back_other_views_and_deletions(page, site, pictures):
    site.upload(pictures[:6], camera="gate")
    site.upload(pictures[6:12], camera="hall")
    sign_in(page, site)
    page.get_by_label("Description").fill(RED)
    press(page, "Filters")
    page.get_by_label("gate", exact=True).check()
    expect(cards(page)).to_have_count(6)
    expect(page.get_by_label("Description")).to_have_value(RED)
    right, wrong, chosen = shown_ids(page)[:3]
    press(cards(page).nth(0), "Right person")
    press(cards(page).nth(1), "Wrong person")
    for place in (0, 2):
        cards(page).nth(place).get_by_role("checkbox").check()

    def all_there():
        expect(marked(page)).to_have_count(2)
        expect(page.locator(".choose:checked")).to_have_count(2)

    all_there()
    page.get_by_label("hall", exact=True).check()
    page.get_by_label("gate", exact=True).uncheck()
    expect(page.get_by_text("2 chosen and not shown")).to_be_visible()
    expect(page.get_by_text("Marked wrong")).to_be_visible()
    press(page, "Filters")
    expect(button(page, "Only camera “hall”")).to_be_visible()
    page.go_back()
    all_there()
    visit(page, "Gallery")
    visit(page, "Search")
    all_there()
    page.reload()
    all_there()
    address = page.url
    cards(page).locator(".open").first.click()
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert page.url == address

    other_tab = page.context.new_page()
    other_tab.goto(address)
    expect(marked(other_tab)).to_have_count(2)
    other_tab.close()

    site.http.delete(f"/gallery/{wrong}")
    press(page, "Search again with marks")
    expect(page.get_by_text("Someone has deleted 1 picture that this search went by")).to_be_visible()
    assert shown_ids(page) == found(site, RED, like=[right])
    site.http.delete(f"/gallery/{chosen}")
    press(page, "Export 2")
    with page.expect_download() as download:
        press(page, "Download")
    assert last_export(site)["bystanders"] == "masked"
    assert zipfile.ZipFile(download.value.path()).namelist()[0] == f"0001-{right}.jpg"
    expect(page.get_by_text("Left out: 1 picture that someone has deleted")).to_be_visible()
    expect(button(page, "Export 1")).to_be_visible()


def test_new_words_start_a_new_search_and_combining_is_a_choice(page, site, tmp_path, pictures):
    site.upload(pictures[:20])
    sign_in(page, site)
    describe(page, "blue jeans")
    expect(cards(page)).to_have_count(20)
    liked = shown_ids(page)[0]
    press(cards(page).first, "More like this")
    expect(button(page, "Combine with “blue jeans”")).to_be_visible()
    describe(page, RED)
    eventually(lambda: shown_ids(page) == found(site, RED))
    press(page, "Combine with the last search's pictures")
    eventually(lambda: shown_ids(page) == found(site, RED, like=[liked]) != found(site, RED))

    street([Walker(dressed_in("red"), 100, 120), Walker(dressed_in("blue"), 400, 120)]).save(tmp_path / "two.png")
    page.locator("[type=file]").set_input_files(tmp_path / "two.png")
    expect(button(page, "Person 1")).to_have_attribute("aria-pressed", "true")
    before = shown_ids(page)
    press(page, "Person 2")
    expect(button(page, "Person 2")).to_have_attribute("aria-pressed", "true")
    expect(cards(page)).to_have_count(20)
    assert shown_ids(page) != before
    describe(page, RED)
    eventually(lambda: shown_ids(page) == found(site, RED))

    street([]).save(tmp_path / "nobody.png")
    page.locator("[type=file]").set_input_files(tmp_path / "nobody.png")
    press(page, "Take it as one person")
    expect(cards(page)).to_have_count(20)


def test_weak_results_are_set_apart_and_ignored_phrases_become_filters(page, tmp_path, trained, pictures):
    def with_matches(*matches):
        def answer(route):
            reply = route.fetch().json()
            for result, match in zip(reply["results"], matches, strict=True):
                result["match"] = match
            route.fulfill(json=reply)

        page.route("**/search", answer, times=1)

    with Site(tmp_path, model=trained, timezone="Asia/Tokyo") as site:
        site.upload(pictures[:1], camera="Platform-2", captured_at="2027-03-01T14:30+09:00")
        site.upload(pictures[1:2], camera="Platform-2", captured_at="2027-03-01T16:00+09:00")
        site.upload(pictures[2:3], camera="Platform-2")
        site.upload(pictures[3:4], camera="hall", captured_at="2027-03-01T14:30+09:00")
        sign_in(page, site)
        with_matches(0.3, 0.2, 0.1, 0)
        describe(page, "a red coat")
        expect(page.get_by_role("status")).to_contain_text("Nobody fits")
        with_matches(0.9, 0.4, 0.6, 0.1)
        describe(page, "a blue coat")
        expect(page.get_by_role("status")).to_contain_text("2 pictures may fit")
        expect(page.locator(".grid > li")).to_contain_text(
            ["Good fit", "Possible", "Unlikely to fit", *["Unlikely"] * 2]
        )

        page.get_by_label("Without").fill("shorts")
        describe(page, "a red coat without a backpack on Platform-2 between 14:00 and 15:00")
        read = page.get_by_label("How it was read")
        for words in ("a red coat", "backpack", "shorts", "between 14:00 and 15:00"):
            expect(read).to_contain_text(words)
        press(read, "Filter: camera “Platform-2”")
        expect(cards(page)).to_have_count(3)
        read.get_by_role("button", name="Filter: from Mar 1, 2027, 2:00").click()
        expect(read).to_contain_text("left out 1 picture with no time")
        assert shown_ids(page) == [1]
        expect(page.get_by_label("From time")).to_have_value("14:00")
        page.goto(f"{site.url}/#/search?q=coat&cameras=Concorse")
        expect(read).to_contain_text("There is no camera “Concorse”")
