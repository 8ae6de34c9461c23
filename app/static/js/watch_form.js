// Starts a watch, or changes how long one lasts.

import { go } from "./address.js";
import { call, session } from "./api.js";
import { cameraChoice } from "./choice.js";
import { asking, field, h, select } from "./dom.js";
import { phrasesIn } from "./format.js";

const HOUR_MS = 3_600_000, DAY_HOURS = 24;
const LASTING = [[1, "An hour"], [4, "4 hours"], [DAY_HOURS, "A day"], [3 * DAY_HOURS, "3 days"], [7 * DAY_HOURS, "A week"]];

// Nothing links a person across days, so a watch for marked pictures lasts a day at most.
function lasting(like) {
  const hours = select("hours", LASTING.filter(([hours]) => !like.length || hours <= DAY_HOURS));
  hours.value = DAY_HOURS;
  return hours;
}

const hoursAhead = (hours) => new Date(Math.min(Date.now() + hours * HOUR_MS, Date.parse(session.expires_at) || Infinity)).toISOString();
const leastMatch = (share) => h("input", { type: "number", min: 1, max: 99, step: "any", placeholder: "The usual", value: share && +(100 * share).toFixed(1) });

export async function startWatch({ description = "", exclude = [], like = [], cameras: ticked = [] } = {}) {
  const words = h("input", { maxlength: 2000, required: !like.length, value: description, placeholder: like.length ? "Nothing more" : "a girl in a yellow raincoat" });
  const without = h("input", { maxlength: 2000, value: exclude.join(", "), placeholder: "such as a hat" });
  const reason = h("input", { maxlength: 2000, required: true, placeholder: "Lost child, reported at the desk", autofocus: Boolean(description || like.length) });
  const [hours, least, cameras] = [lasting(like), leastMatch(), cameraChoice("Cameras. With none ticked, all of them")];
  let made;

  async function save() {
    made = await call("POST", "/watches", {
      description: words.value.trim() || null, exclude: phrasesIn(without.value), like, reason: reason.value,
      cameras: cameras.ticked().length ? cameras.ticked() : null, min_match: least.value ? least.value / 100 : null,
      // The server's own day does not depend on this device's clock.
      expires_at: Number(hours.value) === DAY_HOURS ? null : hoursAhead(hours.value),
    });
  }

  cameras.tick(ticked);
  await cameras.load();
  const saved = await asking("Watch for this person", "Start watching", save,
    h("p.quiet", {}, "From now on, anyone who fits is announced on this page, and at the addresses that an admin has set up."),
    h("div.row.thumbnails.large", {}, like.map((id) => h("span.thumbnail", {}, h("img", { src: `/gallery/${id}/thumbnail`, alt: `Picture ${id}` })))),
    field("Who to look for", words), field("Without", without), field("Reason, for the record", reason),
    h("div.row.fields", {}, field("For", hours), field("Least match, %", least)), cameras.node);
  if (saved) go("watches", { id: made.id });
}

export function changeWatch(watch) {
  const hours = lasting(watch.like), least = leastMatch(watch.min_match);
  hours.prepend(h("option", { value: "" }, "As it is"));
  hours.value = "";
  const save = () => call("PATCH", `/watches/${watch.id}`, {
    ...(hours.value && { expires_at: hoursAhead(hours.value) }), ...(least.value && least.value !== least.defaultValue && { min_match: least.value / 100 }),
  });
  return asking("Change this watch", "Save", save,
    h("div.row.fields", {}, field("From now, for", hours), field("Least match, %", least)),
    h("p.quiet.hint", {}, "A higher match gives fewer false alarms, and misses more."));
}
