// The cameras view: how each is doing, the disk, and the outages.

import { addressOf } from "./address.js";
import { get, may, runsSite } from "./api.js";
import { setUpCamera } from "./camera_form.js";
import { arrange, button, facts, fill, h, iconButton, notice, reporting } from "./dom.js";
import { bytes, counted, duration } from "./format.js";
import { outageTable } from "./outages.js";
import { memo, poller } from "./poll.js";
import { moment } from "./time.js";
import { thumbnailButton } from "./viewer.js";

const OUTAGES = 20, MOST_OUTAGES = 1000, LATEST_PEOPLE = 6;
// A passer-by should be searchable within this time.
const BEHIND_SECONDS = 5;
const STATES = { live: ["added", "Live"], offline: ["rejected", "Offline"], paused: ["warning", "Paused"], idle: ["duplicate", "Files only"] };

// A tag's tone and words. A folder is live, since it is being read, even when its recorder has fallen silent.
function stateOf({ name, state, behind_seconds: behind }, outages) {
  if (behind > BEHIND_SECONDS) return ["warning", "Behind"];
  const silent = outages.some(({ camera, until, cause }) => camera === name && !until && cause === "no_recording");
  return state === "live" && silent ? ["warning", "Not recording"] : STATES[state];
}

export function camerasView() {
  const [list, below, outages] = [h("div.tiles"), h("div.below"), h("div.panel", { hidden: true })];
  const [status, paused] = [h("p.quiet.grow", { role: "status" }), h("p.gaps", { role: "alert", hidden: true })];
  const node = h("section.narrow"), drawn = memo(), poll = poller(node, refresh);
  const edit = async (camera) => (await setUpCamera(camera, await get("/cameras", { details: true }))) && poll.now();
  const cards = new Map();
  let limit = OUTAGES;
  fill(node, h("div.row.bar", {}, status, runsSite() && button("Add a camera", () => edit(), { kind: "primary", icon: "plus" })),
    poll.warning, paused, list, below, outages);

  async function refresh(options) {
    const [{ details, disk }, past] = await Promise.all([get("/cameras", { details: true }, options), get("/outages", { limit }, options)]);
    const inOrder = details.toSorted((one, other) => !one.source - !other.source);
    const byState = Object.entries(Object.groupBy(inOrder, (camera) => stateOf(camera, past.outages)[1].toLowerCase()));
    arrange(list, inOrder.map((camera) => {
      if (!cards.has(camera.name)) cards.set(camera.name, card(edit));
      return cards.get(camera.name)(camera, stateOf(camera, past.outages));
    }));
    const summary = [
      details.length > 0 && `${counted(details.length, "camera")}: ${byState.map(([state, some]) => `${some.length} ${state}`).join(", ")}.`,
      disk && `${bytes(disk.free_bytes)} of the disk is free, and intake pauses at ${bytes(disk.keep_free_bytes)}.`,
    ].filter(Boolean).join(" ");
    if (status.textContent !== summary) status.textContent = summary;
    paused.hidden = !(disk?.paused || details.some((camera) => camera.state === "paused"));
    drawn("paused", paused.hidden, () => fill(paused, h("strong", {}, "Intake is paused: the disk is nearly full."), " Delete old pictures or make room, and it goes on by itself."));
    drawn("none", details.length, () => fill(below, !details.length && notice("camera", "There is no camera yet",
      runsSite() ? "Give one an RTSP URL, or the folder that its recorder writes into." : "An admin can add one.")));
    drawn("outages", [past, limit], () => fill(outages, h("h2", {}, "Outages"), h("p.quiet", {}, "Whoever passed in these times may be missing from the gallery."), outageTable(past.outages),
      past.more && limit < MOST_OUTAGES && button("Show older", () => ((limit = Math.min(4 * limit, MOST_OUTAGES)), poll.now()))));
    outages.hidden = !past.outages.length;
  }

  return { node, show: poll.now };
}

// Gives a function that brings the card up to date. Its controls stay in place, so that the keyboard keeps its own.
function card(edit) {
  const [state, known, people, link] = [h("span"), h("div.stack"), h("div.row.thumbnails.large"), h("a.link")];
  let camera, node;

  const showPeople = reporting(async () => {
    const { items } = await get("/gallery", { cameras: camera.name, limit: LATEST_PEOPLE });
    fill(people, items.map((item) => thumbnailButton(item, items)));
  });

  return (now, [tone, words]) => {
    const before = camera;
    camera = now;
    node ??= h("article.panel", { "aria-label": camera.name },
      h("div.row", {}, h("h2.grow", {}, camera.name), state, may("admin") && iconButton("pencil", `Set up ${camera.name}`, () => edit(camera))),
      known, people, h("p", {}, link, h("span.quiet")));
    fill(state, h(`span.tag.live.${tone}`, {}, words), h("span.tag.unknown", {}, "state not known"));
    fill(known, camera.reason && h("p.error", {}, camera.reason), facts([
      ["Stream", camera.url], ["Folder", camera.folder],
      ["Last frame", camera.source && (moment(camera.last_frame_at) ?? "None yet")],
      ["Behind by", camera.behind_seconds != null && duration(camera.behind_seconds)],
      ["Passed over", camera.passed_over > 0 && `${counted(camera.passed_over, "file")} with no readable picture or video`],
      ["Time zone", camera.timezone], ["Turned", camera.rotate > 0 && `${camera.rotate}°`],
    ]));
    Object.assign(link, { href: addressOf("gallery", { cameras: camera.name }), textContent: counted(camera.items, "picture") });
    link.nextSibling.textContent = `, ${bytes(camera.disk_bytes)} on disk`;
    if (camera.source && camera.items !== before?.items) showPeople();
    return node;
  };
}
