import re

from playwright.sync_api import expect

from benchmarks.harness import KEY
from tests.browsing import cards, describe, press, sign_in, visit


def new_key(site, name, role="viewer"):
    return site.http.post("/admin/keys", json={"name": name, "role": role}).json()


def test_a_shared_search_survives_signing_in_and_bad_links_say_so(page, site, pictures):
    site.upload(pictures[:3])
    page.goto(f"{site.url}/#key=wrong")
    expect(page.get_by_role("status")).to_contain_text("link is not valid")
    page.goto(f"{site.url}/#/search?q=a+red+coat")
    page.get_by_label("Key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("key is not valid")

    other_tab = page.context.new_page()
    other_tab.goto(f"{site.url}/#key={KEY}")
    for tab in (page, other_tab):
        expect(tab.get_by_label("Description")).to_have_value("a red coat")
        expect(cards(tab)).to_have_count(3)
    page.goto(f"{site.url}/#key=wrong")
    expect(page.get_by_text("You are still signed in as admin")).to_be_visible()
    expect(cards(page)).to_have_count(3)

    (cookie,) = page.context.cookies()
    press(page, "Sign out")
    expect(other_tab.get_by_role("status")).to_contain_text("Your session has ended")
    expect(page.get_by_label("Key")).to_be_visible()
    assert site.client(None).get("/gallery", headers={"cookie": f"passerby={cookie['value']}"}).status_code == 401


def test_a_tab_never_acts_as_whoever_signed_in_after_it(page, site, pictures):
    site.upload(pictures[:3])
    desk, guard = new_key(site, "desk"), new_key(site, "guard")
    sign_in(page, site)
    sign_in(page.context.new_page(), site, key=desk["key"])
    expect(page.get_by_role("alert")).to_contain_text("signed this browser in as desk")
    press(page, f"Go on as desk ({desk['id']})")
    expect(page.get_by_label("Description")).to_be_visible()
    expect(page.get_by_role("link", name="Admin")).to_have_count(0)

    # No tab announces this one, so only the server can notice.
    page.request.post(f"{site.url}/session", headers={"authorization": f"Bearer {guard['key']}"})
    describe(page, "a red coat")
    expect(page.get_by_role("alert")).to_contain_text("signed this browser in as guard")
    assert site.http.get("/admin/audit?action=search").json()["entries"] == []


def test_a_key_for_one_camera_is_made_and_shows_only_that(page, site, pictures):
    site.upload(pictures[:2], camera="gate")
    site.upload(pictures[2:5], camera="vault")
    sign_in(page, site, "admin")
    visit(page, "Keys")
    page.get_by_label("Name").fill("guard")
    page.get_by_label("Role").select_option("admin")
    page.get_by_label("gate").check()
    page.get_by_label("Expires, if ever date").fill("2999-03-01")
    press(page, "Make key")
    expect(page.get_by_role("row", name="guard")).to_contain_text(re.compile("gate.*Mar 1, 2999"))
    key = page.locator("code").inner_text()
    press(page, "Sign out")
    expect(page.get_by_label("Key", exact=True)).to_be_visible()

    sign_in(page, site, "gallery", key)
    expect(cards(page)).to_have_count(2)
    expect(page.locator("footer")).to_contain_text("Your key sees only “gate”. Your key works until Mar 1, 2999.")
    expect(page.get_by_label("Camera", exact=True)).to_have_value("gate")
    visit(page, "Admin")
    expect(page.get_by_role("navigation", name="Admin")).to_have_text("Keys")
    expect(page.get_by_role("group", name="Cameras")).to_have_text("gate")
