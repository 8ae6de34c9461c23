import shutil

from playwright.sync_api import expect, sync_playwright

from benchmarks.harness import KEY

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
NAME = "<img src=x onerror=alert(1)>.jpg"


def test_the_sign_in_link_leads_to_a_search(site, pictures):
    site.upload([(NAME, pictures[0].read_bytes()), *pictures[1:4]])
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        page.goto(site.url)
        expect(page.get_by_role("status")).to_contain_text("sign-in link")
        page.goto(f"{site.url}/#key={KEY}")
        page.get_by_label("Description").fill("a woman in a red coat")
        page.keyboard.press("Enter")
        expect(page.get_by_role("listitem")).to_have_count(4)
        expect(page.get_by_text(NAME)).to_be_visible()
        expect(page.locator("img").first).to_have_js_property("naturalWidth", 96)
        assert KEY not in page.url + page.evaluate("document.cookie")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("listitem")).to_have_count(0)
        assert page.request.get(f"{site.url}/gallery").status == 401
