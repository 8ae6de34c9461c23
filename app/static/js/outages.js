// The times when a camera was not being looked at, so that "not found" is not taken for "not there".

import { h, table } from "./dom.js";
import { duration, listed, quoted } from "./format.js";
import { moment, span } from "./time.js";

const inWords = ({ camera, since, until, reason }) =>
  `${quoted(camera)} has a gap ${until ? `from ${span(since, until)}` : `since ${moment(since)}`}. ${reason}`;

export function outageNote(outages = [], more = false) {
  if (!outages.length) return null;
  const warning = "Someone may have passed unseen.", cameras = [...new Set(outages.map(({ camera }) => quoted(camera)))];
  return h("div.gaps", { role: "note" }, outages.length === 1
    ? [h("strong", {}, warning), " ", inWords(outages[0])]
    : h("details", {},
      h("summary", {}, h("strong", {}, warning), ` There are ${more ? "more than " : ""}${outages.length} gaps in this time, on ${listed(more ? [...cameras, "perhaps others"] : cameras)}.`),
      h("ul", {}, outages.map((outage) => h("li", {}, inWords(outage))))));
}

export const outageTable = (outages) => table(["Camera", "From", "For", "Why"], outages.map(({ camera, since, until, reason }) => [
  h("strong.wraps", {}, camera), moment(since),
  until ? duration((Date.parse(until) - Date.parse(since)) / 1000) : h("span.tag.rejected", {}, "Still going on"),
  h("div.detail", {}, reason),
]));
