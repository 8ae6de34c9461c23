// The trail view: where else one person was seen. Each confirmation or rejection asks again.

import { addressOf, go } from "./address.js";
import { get } from "./api.js";
import { button, copy, failure, fill, h, iconButton, notice } from "./dom.js";
import { exportChosen } from "./export.js";
import { counted } from "./format.js";
import { grid } from "./grid.js";
import { marking } from "./marks.js";
import { outageNote } from "./outages.js";
import { span } from "./time.js";
import { timeline } from "./timeline.js";
import { openViewer } from "./viewer.js";
import { startWatch } from "./watch_form.js";
import { forget, workOn } from "./work.js";

const WEAK_MATCH = 0.1;

export function trailView() {
  let asked, work, marks, running;
  const [notes, rejected, line, tools, below] = [h("div.stack"), h("div.chips"), h("div.stack"), h("div.row"), h("div.below")];
  const status = h("p.quiet", { role: "status" });
  const actions = (item) => (item.id === asked.from ? h("span.quiet.start", {}, "The trail starts here") : marks.buttons(item));
  const open = (item) => openViewer(sightings, item, { actions, onCorrect: run });
  const sightings = grid({ label: "Sightings", open, actions, chosen: () => work.chosen, onChange: showTools, inOrder: true });
  const node = h("section", {}, h("div.row", {}, h("div.grow.heading", {}, h("h1", {}, "Trail"), status), tools), notes, line, rejected, sightings.node, below);
  addEventListener("picturesgone", ({ detail: ids }) => node.isConnected && ids.length && run());

  function showTools() {
    const { chosen } = work, { like } = marks.all(), confirmed = [asked.from, ...like];
    const exporting = () => exportChosen(chosen.size ? chosen : new Map(confirmed.map((id) => [id, null])));
    const link = () => new URL(addressOf("trail", { ...asked, ...marks.all() }), location).href;
    fill(tools, sightings.items.length > 0 && [
      button(asked.weak ? "Hide weaker leads" : "Show weaker leads", () => go("trail", { from: asked.from, weak: asked.weak ? null : 1 })),
      button("Watch", () => startWatch({ like: confirmed }), { icon: "bell" }),
      button(chosen.size ? `Export ${chosen.size}` : `Export ${confirmed.length} confirmed`, exporting, { icon: "download" }),
      button("Copy link", () => copy(link(), "The link to this trail is copied."), { icon: "link" }),
    ]);
  }

  function showTrail(trail) {
    const found = trail.sightings, cameras = new Set(found.map(({ camera }) => camera));
    sightings.set(found);
    status.textContent = found.length > 1
      ? `${counted(found.length, "sighting")} on ${counted(cameras.size, "camera")}, in time order. They only look alike: mark each right or wrong, and the rest follow.`
      : "Nobody else looks the same.";
    fill(notes, outageNote(trail.outages, trail.more_outages), trail.notice && h("p.gaps", {}, trail.notice));
    fill(line, h("div.panel", {}, timeline(found, trail.outages, open), h("p.quiet.hint", {}, [
      `Looked through ${span(trail.since, trail.until)}.`,
      trail.outages.length > 0 && "Hatching marks a gap.",
      trail.undated > 0 && `That left out ${counted(trail.undated, "picture")} with no time.`,
      trail.truncated && "There are more sightings than can be shown.",
    ].filter(Boolean).join(" "))));
    fill(below);
  }

  async function run() {
    running?.abort();
    const options = { signal: (running = new AbortController()).signal }, marked = marks.all();
    fill(rejected, marked.unlike.map((id) => h("span.chip.pictured", {},
      h("img", { src: `/gallery/${id}/thumbnail`, alt: "" }), "Not them", iconButton("close", "Remove: Not them", () => marks.set(id, null)))));
    try {
      const trail = await get(`/gallery/${asked.from}/trail`, { ...marked, min_match: asked.weak && WEAK_MATCH }, options);
      if (trail.missing.length) return forget(trail.missing);
      showTrail(trail);
    } catch (error) {
      if (error.name === "AbortError") return;
      clear();
      sightings.set([]);
      fill(below, error.status === 404 ? notice("picture", "The picture is not there", "This trail started from a picture that has been deleted, or that your key does not show.") : failure(error, run));
    }
    showTools();
  }

  function clear() {
    for (const part of [status, notes, line, tools, below]) fill(part);
  }

  function show(query) {
    const before = asked;
    asked = { from: Number(query.get("from")), weak: query.get("weak") };
    work = workOn(`trail ${asked.from}`);
    for (const name of ["like", "unlike"]) for (const id of query.getAll(name).map(Number)) if (!work.marks.has(id)) work.marks.set(id, name === "like");
    marks = marking(work.marks, null, run);
    if (asked.from !== before?.from) {
      clear();
      sightings.loading();
    }
    return run();
  }

  return { node, show };
}
