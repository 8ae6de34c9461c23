from playwright.sync_api import expect

from benchmarks.harness import Site
from tests.browsing import MARKUP, button, cards, press, sign_in, visit
from tests.helpers import eventually


def test_an_admin_retrains_activates_and_goes_back(page, site, strangers):
    def scores():
        return [(result["id"], result["score"]) for result in site.search("a red coat", rerank=False)["results"]]

    site.run("add", strangers)
    sign_in(page, site, "admin")
    press(page, "Start retraining")
    expect(page.get_by_text("needs captions for at least 20 people")).to_be_visible()
    page.get_by_label("Labels to import").set_input_files(strangers / "captions.csv")
    expect(page.get_by_text("120 pictures labelled")).to_be_visible()
    before = scores()
    page.get_by_label("Recipe").select_option("imram")
    page.get_by_label("Epochs").fill("1")
    page.get_by_label("Switch to it").select_option("never")
    press(page, "Start retraining")
    expect(page.get_by_role("img", name="Training loss by epoch")).to_be_visible()
    expect(page.get_by_text("Not promoted.")).to_be_visible()
    press(page, "Activate")
    eventually(lambda: site.http.get("/session").json()["reranker"])
    assert scores() == before
    assert "rerank_score" in site.search("a red coat", rerank=True)["results"][0]
    press(page, "Go back to trained")
    expect(page.get_by_role("row", name="trained").first).to_contain_text("Active")


def test_jobs_show_where_they_were_asked_for_and_never_claim_a_state_that_is_unknown(page, tmp_path, trained, stock):
    with Site(tmp_path, model=trained, worker="false") as site:
        site.run("models", "add", stock)
        sign_in(page, site, "admin")
        row = page.get_by_role("row", name="stock")
        button(row, "Activate").dblclick(delay=80)
        expect(row).to_contain_text("waiting")
        assert len(site.http.get("/jobs").json()["jobs"]) == 1
        for _ in range(9):
            site.http.delete(f"/jobs/{site.http.post('/admin/models/trained/activate').json()['id']}")
        expect(page.get_by_role("article")).to_have_count(9)
        waiting = page.get_by_role("article").first
        expect(waiting).to_contain_text("Activating stock")
        site.stop()
        expect(page.get_by_role("alert")).to_contain_text("The server did not answer")
        expect(waiting.get_by_text("queued")).to_be_hidden()
        site.start()
        expect(waiting.get_by_text("queued")).to_be_visible()

        axis = """async () => {
          const { chart } = await import("/static/js/chart.js");
          const drawn = chart("Validation", [{ epoch: 1, rank1: 100 }], { rank1: "Rank-1" }, [0, 100]);
          return [...drawn.querySelectorAll("text")].slice(0, 3).map((label) => Number(label.textContent));
        }"""
        assert page.evaluate(axis) == [90, 95, 100]


def test_a_key_is_made_once_and_what_it_does_can_be_found_on_record(page, site, pictures):
    name = MARKUP + "x" * 160
    sign_in(page, site, "admin")
    visit(page, "Keys")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Role").select_option("editor")
    button(page, "Make key").dblclick(delay=80)
    expect(button(page, "Revoke")).to_be_in_viewport(ratio=1)
    assert len(site.http.get("/admin/keys").json()["keys"]) == 1
    key = page.locator("code").inner_text()
    editor = site.client(key)
    editor.post("/gallery", files=[("files", picture.read_bytes()) for picture in pictures[:12]])
    editor.post("/search", json={"description": "a Red coat"})
    site.http.get("/admin/audit")
    editor.delete("/gallery/2")

    visit(page, "Audit record")
    rows = page.locator("tbody tr")
    expect(page.get_by_role("row", name="create key")).to_contain_text(name)
    for label, value, actions in (
        ("Who", name, ["delete", "search", "upload"]),
        ("Words", "red", ["search"]),
        ("Picture", "2", ["delete", "upload"]),
    ):
        visit(page, "Audit record")
        expect(page.get_by_role("row", name="create key")).to_be_visible()
        page.get_by_label(label, exact=True).fill(value)
        press(page, "Filter")
        expect(rows.locator(".tag")).to_have_text(actions)
    press(page, "4 more")
    expect(rows.last.get_by_title("Picture 2 has been deleted")).to_be_visible()
    press(page, "Open picture 12")
    expect(page.get_by_role("dialog").get_by_role("img").first).to_have_js_property("naturalWidth", 96)
    press(page, "Close")
    page.get_by_label("To date").fill("2020-01-01")
    press(page, "Filter")
    expect(page.get_by_text("Nothing on record matches")).to_be_visible()

    page.goto(f"{site.url}/#/gallery?key={key}")
    expect(cards(page)).to_have_count(11)
    expect(page.get_by_role("link", name="Admin")).to_have_count(0)
    expect(button(page, "Import labels")).to_be_visible()
