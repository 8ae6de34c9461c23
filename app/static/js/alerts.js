// Announces the hits of watches in whichever view is open, and remembers which have not been looked at.

import { addressOf } from "./address.js";
import { get, session } from "./api.js";
import { fill, h, iconButton } from "./dom.js";
import { counted, fit, sought } from "./format.js";
import { moment } from "./time.js";

const POLL_MS = 2000, PATIENCE_MS = 10_000, AT_ONCE = 100;
// One answer that is missed is no news.
const MISSES_BEFORE_WARNING = 3;
const node = document.getElementById("alerts");
// `last` is the number of the latest hit heard of, and `unseen` has a count by the watch's id. They outlast the tab,
// so that what was found while the page was closed is announced when it opens.
let last, unseen = {}, announced, misses = 0, started = false;

export const unseenHits = (watchId) => (watchId ? unseen[watchId] ?? 0 : Object.values(unseen).reduce((sum, count) => sum + count, 0));

// `seen` takes a watch's id, and tells whether its hits need no more pointing out.
export function markSeen(seen) {
  const ids = Object.keys(unseen).map(Number).filter(seen);
  for (const id of ids) delete unseen[id];
  if (ids.includes(announced?.watch.id)) announced = null;
  if (ids.length) changed();
}

function changed() {
  localStorage[`hits ${session.id}`] = JSON.stringify({ last, unseen });
  draw();
  dispatchEvent(new Event("hitschanged"));
}

function draw() {
  fill(node, announced && card(announced),
    misses >= MISSES_BEFORE_WARNING && h("p.toast.bad", {}, "The server does not answer, so no hit of a watch can be announced."));
  bringToFront();
}

// Outside an open dialog it could be seen but not pressed, and a press would go to whatever lies under it.
function bringToFront() {
  const parent = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  if (node.parentNode !== parent) parent.append(node);
  node.togglePopover(true);
}

function card({ hit, watch }) {
  const others = unseenHits() - 1;
  return h("div.alert", {},
    h("a.row", { href: addressOf("watches", { id: watch.id }) },
      h("img", { src: hit.thumbnail_url, alt: "" }),
      h("div.grow", {},
        h("strong", {}, `Hit: ${watch.description ?? watch.reason}`),
        h("p", {}, [hit.camera, moment(hit.captured_at)].filter(Boolean).join(" · ")),
        h("p.quiet", {}, fit(hit.match), others > 0 && `, and ${counted(others, "more new hit")}`))),
    iconButton("close", "Dismiss", () => ((announced = null), draw())));
}

async function hear() {
  const options = { signal: AbortSignal.timeout(PATIENCE_MS) };
  if (last === undefined) {
    const present = (await get("/hits", {}, options)).last, kept = JSON.parse(localStorage[`hits ${session.id}`] ?? "{}");
    // A restored gallery may have fewer hits than were heard of.
    [last, unseen] = [Math.min(kept.last ?? present, present), kept.unseen ?? {}];
    changed();
  }
  const reply = await get("/hits", { after: last, limit: AT_ONCE }, options), hit = reply.hits.at(-1);
  if (hit) announced = { hit, watch: await get(`/watches/${hit.watch_id}`, {}, options) };
  for (const { watch_id: id } of reply.hits) unseen[id] = unseenHits(id) + 1;
  last = reply.last;
  if (hit) changed();
  return reply.hits.length === AT_ONCE;
}

async function listen() {
  const missedBefore = misses;
  let more = false;
  try {
    if (!document.body.matches(".signed-out")) more = await hear();
    misses = 0;
  } catch (error) {
    misses = error.status === 401 ? 0 : misses + 1;
  }
  if (misses === MISSES_BEFORE_WARNING || (missedBefore && !misses)) draw();
  setTimeout(listen, more ? 0 : POLL_MS);
}

export function listenForHits() {
  if (!started) listen();
  started = true;
}

addEventListener("close", bringToFront, { capture: true });
addEventListener("picturesgone", ({ detail: ids }) => ids.includes(announced?.hit.id) && ((announced = null), draw()));
