// Says how a description was read: what was searched for, excluded and left out.

import { button, h } from "./dom.js";
import { filterNotes, inWords, NO_FILTERS } from "./filters.js";
import { counted, quoted } from "./format.js";
import { instant, wallClock } from "./time.js";

const DAY_MS = 86_400_000;
// How far to either side of "at 14:00" the offered filter reaches.
const AROUND_MS = 15 * 60_000;

// The filter that a phrase about a time or a camera asks for. A time of day needs a date: the phrase's own,
// or else that of the present filter, of the best result, or today's.
function filterFor({ camera, date, since, until, at }, asked, results) {
  if (camera) return { cameras: [camera] };
  if (!(date || since || until || at)) return null;
  date ??= wallClock(asked.since ?? asked.until ?? results.find((result) => result.captured_at)?.captured_at ?? Date.now())[0];
  if (at) {
    const [from, to] = [-AROUND_MS, AROUND_MS + 59_999].map((by) => new Date(Date.parse(instant(date, at)) + by).toISOString());
    return { since: from, until: to };
  }
  const overnight = since && until && until < since;
  const lastDate = overnight ? new Date(Date.parse(date) + DAY_MS).toISOString().slice(0, 10) : date;
  return { since: instant(date, since ?? "00:00"), until: instant(lastDate, `${until ?? "23:59"}:59.999`, true) };
}

export function understanding(answer, asked, onFilter) {
  const { description, excluded = [], ignored = [] } = answer.understood ?? {};
  // A pasted appeal has dozens of phrases that are only its story.
  const { story = [], others = [] } = Object.groupBy(ignored, ({ kind }) => (kind === "story" ? kind : "others"));
  const line = (label, ...more) => h("li", {}, h("span.quiet", {}, label), h("div.row", {}, more));
  const offer = (filter) => {
    const unused = filter && Object.entries(filter).some(([name, value]) => `${asked[name]}` !== `${value}`);
    return unused && button(`Filter: ${inWords({ ...NO_FILTERS, ...filter }).join(" ")}`, () => onFilter(filter), { kind: "chip", icon: "filter" });
  };
  return [
    description && (excluded.length > 0 || ignored.length > 0) && line("Searched for", h("span", {}, quoted(description))),
    excluded.length > 0 && line("Without", h("span", {}, excluded.map(quoted).join(", "))),
    others.map((part) => line("Left out", h("span", {}, `${quoted(part.phrase)}: ${part.reason}`), offer(filterFor(part, asked, answer.results)))),
    story.length > 0 && line("Left out", h("details.grow", {},
      h("summary", {}, `${counted(story.length, "phrase")}: ${story[0].reason}`), story.map((part) => quoted(part.phrase)).join(", "))),
    answer.truncated && line("Note", h("span", {}, "The description is long, so it was read in parts.")),
    filterNotes(answer).map((note) => line("Note", h("span", {}, note))),
  ];
}
