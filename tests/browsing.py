"""Steps that the page's tests share."""

from playwright.sync_api import expect

from benchmarks.harness import KEY

MARKUP = "<img src=x onerror=alert(1)>.jpg"
expect.set_options(timeout=120_000)


def sign_in(page, site, view="search", key=KEY):
    page.goto(f"{site.url}/#/{view}?key={key}")
    expect(page.get_by_label("Sign out")).to_be_visible()


def cards(page):
    return page.locator(".card:not(.ghost)")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True).last


def press(within, name):
    button(within, name).click()


def visit(page, view):
    page.get_by_role("link", name=view, exact=True).click()


def describe(page, description):
    page.get_by_label("Description").fill(description)
    page.keyboard.press("Enter")


def shown_ids(page):
    sources = cards(page).locator("img").evaluate_all("images => images.map(image => image.src)")
    return [int(source.split("/")[-2]) for source in sources]
