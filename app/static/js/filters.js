// The camera and time filters. What they show is applied, or they say why it is not.

import { cameraChoice } from "./choice.js";
import { button, fill, h, icon, reporting } from "./dom.js";
import { counted, quoted } from "./format.js";
import { limitIn, limitInWords, timeField, zoneNote } from "./time.js";

export const NO_FILTERS = { cameras: [], since: null, until: null };
export const filtersIn = (query) => ({ cameras: query.getAll("cameras"), since: limitIn(query.get("since")), until: limitIn(query.get("until"), true) });
export const anySet = (filters) => inWords(filters).length > 0;
const same = (one, other) => Object.keys(NO_FILTERS).every((name) => `${[one[name]].flat().sort()}` === `${[other[name]].flat().sort()}`);

// A phrase for each filter that is on.
export const inWords = ({ cameras, since, until, recording }) => [
  recording && `recording ${recording}`,
  cameras.length > 0 && `${cameras.length > 1 ? "cameras" : "camera"} ${cameras.map(quoted).join(", ")}`,
  since && `from ${limitInWords(since)}`,
  until && `to ${limitInWords(until, true)}`,
].filter(Boolean);

// What a reply says that the filters left out unasked.
export const filterNotes = ({ undated, unknown_cameras: unknown }) => [
  unknown?.length > 0 && `There is no camera ${unknown.map(quoted).join(" or ")}.`,
  undated > 0 && `The time filter left out ${counted(undated, "picture")} with no time.`,
].filter(Boolean);

export function filterBar(onChange) {
  const [since, until] = [timeField("From"), timeField("To", { end: true })];
  const cameras = cameraChoice("Cameras");
  const problem = h("p.error", { role: "alert", hidden: true });
  const clear = button("Clear", () => (display(NO_FILTERS), onChange({ ...NO_FILTERS, recording: null })));
  const panel = h("div.filters", { hidden: true, onchange: changed, onfocusout: changed },
    cameras.node, since.node, until.node, clear,
    h("p.quiet.hint", {}, `A date with no time stands for the whole day. ${zoneNote()}`));
  const summary = h("button.chip.on", { type: "button", hidden: true, onclick: () => open(true) });
  const toggle = button("Filters", () => open(panel.hidden), { icon: "filter" });
  let applied = NO_FILTERS, drawn = false;

  // Throws if a field is half filled in.
  function read() {
    const filters = { cameras: cameras.ticked(), since: since.read(), until: until.read() };
    if (filters.since && filters.until && filters.since > filters.until) throw new Error("From is later than To.");
    return filters;
  }

  function readOrExplain() {
    try {
      problem.hidden = true;
      return read();
    } catch (error) {
      clear.hidden = false;
      Object.assign(problem, { hidden: false, textContent: `${error.message} So the pictures below do not follow these filters yet.` });
      return null;
    }
  }

  function changed() {
    const filters = readOrExplain();
    if (filters && !same(filters, applied)) onChange((applied = filters));
  }

  function open(shown) {
    panel.hidden = !shown;
    toggle.ariaExpanded = shown;
    toggle.classList.toggle("on", anySet(applied));
    // The panel has no field for a recording.
    summary.hidden = (shown && !applied.recording) || !anySet(applied);
    fill(summary, icon("filter"), `Only ${inWords(applied).join(", ")}`);
  }

  function display(filters) {
    since.set(filters.since);
    until.set(filters.until);
    cameras.tick(filters.cameras);
    drawn = true;
    problem.hidden = true;
  }

  const show = reporting(async (filters) => {
    // The fields are left as typed unless the address was changed from elsewhere.
    const elsewhere = !drawn || !same(filters, applied);
    if (elsewhere) display(filters);
    applied = filters;
    clear.hidden = !anySet(filters) && problem.hidden;
    open(!panel.hidden || (elsewhere && anySet(filters)));
    await cameras.load();
  });

  return { node: [panel, problem, summary], toggle, show, check: read };
}
