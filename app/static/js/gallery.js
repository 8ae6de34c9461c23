// The gallery view: browse, add, correct and delete.

import { go } from "./address.js";
import { call, get, may, session } from "./api.js";
import { correctItems, correctPassing, deleteItems, deletePassing } from "./changes.js";
import { button, failure, fill, h, notice, reporting } from "./dom.js";
import { exportChosen } from "./export.js";
import { anySet, filterBar, filterNotes, filtersIn } from "./filters.js";
import { counted } from "./format.js";
import { grid } from "./grid.js";
import { recordingList } from "./recordings.js";
import { uploader } from "./uploads.js";
import { openViewer } from "./viewer.js";
import { forget, workOn } from "./work.js";

const PAGE = 96, MOST_AT_ONCE = 1000;

export function galleryView() {
  let asked, cursor, total, running;
  const { chosen } = workOn("gallery");
  const filters = filterBar((values) => go("gallery", { ...asked, ...values }));
  const [tools, notes, below] = [h("div.row"), h("div.stack"), h("div.below")];
  const status = h("p.quiet.grow", { role: "status" });
  const actions = (item) => button("More like this", () => go("search", { like: item.id }), { icon: "similar" });
  const pictures = grid({
    label: "Pictures",
    open: (item) => openViewer(pictures, item, { actions, onCorrect: refresh }),
    chosen: () => chosen,
    onChange: showTools,
  });
  const recordings = may("editor") && recordingList(refresh);
  const node = h("section", {},
    recordings && [uploader(refresh, recordings.refresh), recordings.node],
    h("div.row.bar", {}, status, tools, filters.toggle), filters.node, notes, pictures.node, below);
  const nearEnd = new IntersectionObserver(([end]) => end.isIntersecting && reporting(more)(), { rootMargin: "1200px" });
  addEventListener("picturesgone", refresh);

  function showTools() {
    const hidden = pictures.node.ariaBusy !== "true" && pictures.hiddenChoices(), editing = may("editor");
    fill(tools,
      hidden > 0 && h("span.quiet", {}, `${hidden} chosen and not shown`),
      (total > 0 || chosen.size > 0) && button(chosen.size ? `Export ${chosen.size}` : "Export", () => exportChosen(chosen), { icon: "download" }),
      chosen.size > 0 && [
        editing && button(`Correct ${chosen.size}`, correctChosen, { icon: "pencil" }),
        editing && button(`Delete ${chosen.size}`, () => deleteItems([...chosen.keys()]), { kind: "danger", icon: "bin" }),
        button("Choose none", () => pictures.chooseAll(false)),
      ],
      !chosen.size && total > 0 && anySet(asked) && editing && [
        button("Correct all these", () => onAllShown(correctPassing).then(refresh), { icon: "pencil" }),
        button("Delete all these", deleteAllShown, { icon: "bin" }),
      ]);
  }

  async function correctChosen() {
    if (!(await correctItems([...chosen.keys()]))) return;
    pictures.chooseAll(false);
    await refresh();
  }

  async function onAllShown(change) {
    filters.check();
    return change(asked, pictures.items[0].id);
  }

  async function deleteAllShown() {
    const ids = pictures.items.map((item) => item.id);
    if (await onAllShown(deletePassing)) forget(ids);
  }

  function showPage(page, items) {
    ({ total, next_cursor: cursor } = page);
    pictures.set(items);
    status.textContent = total ? `${counted(total, "picture")}, newest first` : "";
    fill(notes, filterNotes(page).map((note) => h("p.quiet", {}, note)));
    showTools();
    fill(below, !total && emptiness());
    nearEnd.unobserve(below);
    if (cursor) nearEnd.observe(below);
  }

  function emptiness() {
    if (anySet(asked)) return notice("filter", "Nothing passes the filters", "Try more cameras or a longer time.");
    if (session.cameras) return notice("gallery", "Nothing from your cameras yet", "Your key does not show the pictures of other cameras.");
    if (!may("editor")) return notice("gallery", "The gallery is empty", "Someone with an editor's key can add pictures and videos.");
    return notice("gallery", "The gallery is empty", "Drop pictures, folders or videos above. Or try the search on some drawn people first.",
      button("Add drawn samples", () => call("POST", "/gallery/samples").finally(refresh), { kind: "primary" }));
  }

  async function more() {
    nearEnd.unobserve(below);
    const page = await get("/gallery", { ...asked, limit: PAGE, cursor }, { signal: running.signal });
    showPage(page, [...pictures.items, ...page.items]);
  }

  // Reads again as far as has been scrolled, and changes only the cards that differ.
  async function refresh() {
    if (!node.isConnected) return;
    running?.abort();
    const { signal } = (running = new AbortController()), wanted = Math.max(PAGE, pictures.items.length), items = [];
    nearEnd.unobserve(below);
    filters.show(asked);
    try {
      let page;
      do {
        page = await get("/gallery", { ...asked, limit: Math.min(wanted - items.length, MOST_AT_ONCE), cursor: page?.next_cursor }, { signal });
        items.push(...page.items);
      } while (page.next_cursor && items.length < wanted);
      showPage(page, items);
    } catch (error) {
      if (error.name === "AbortError") return;
      showPage({ total: 0 }, []);
      fill(below, failure(error, refresh));
    }
  }

  function show(query) {
    const before = asked;
    asked = { ...filtersIn(query), recording: query.get("recording") };
    if (JSON.stringify(asked) !== JSON.stringify(before)) {
      total = null;
      pictures.loading();
      showTools();
      fill(below);
    }
    if (recordings) recordings.refresh();
    return refresh();
  }

  return { node, show };
}
