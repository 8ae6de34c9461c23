// Sightings along a line of time, with a row for each camera.

import { fill, h } from "./dom.js";
import { counted, percent } from "./format.js";
import { hourAndMinute, moment, span, timeOfDay, wallClock } from "./time.js";

const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE;
const STEPS = [5 * SECOND, 15 * SECOND, 30 * SECOND, MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 4 * HOUR, 6 * HOUR, 12 * HOUR];
const LEAST_MARGIN = 10 * SECOND;
// In pixels. Pictures that are closer than their width would overlap, so they share a place.
const PICTURE_WIDTH = 46, TICK_WIDTH = 95;
const first = (sighting) => Date.parse(sighting.captured_at);
const last = (sighting) => Date.parse(sighting.last_seen_at ?? sighting.captured_at);

// `sightings` are in time order. `open` is called with the one that is pressed.
export function timeline(sightings, outages, open) {
  const [rows, axis] = [h("ol", { "aria-label": "Time line" }), h("div.track")];
  new ResizeObserver(([{ contentRect: { width } }]) => width && draw(rows, axis, width, sightings, outages, open)).observe(axis);
  return h("div.timeline", {}, rows, h("div.axis", { "aria-hidden": "true" }, h("span"), axis));
}

function draw(rows, axis, width, sightings, outages, open) {
  const pictureShare = PICTURE_WIDTH / width;
  const [earliest, latest] = [first(sightings[0]), Math.max(...sightings.map(last))];
  const margin = Math.max(LEAST_MARGIN, pictureShare * (latest - earliest)), [start, end] = [earliest - margin, latest + margin];
  const share = (at) => Math.min(Math.max((at - start) / (end - start), 0), 1);
  const stretch = (from, to) => ({ left: percent(share(from)), width: percent(share(to) - share(from)) });
  const gaps = outages.map((outage) => ({ ...outage, from: Date.parse(outage.since), to: outage.until ? Date.parse(outage.until) : Date.now() }))
    .filter(({ from, to }) => to > start && from < end);
  const marks = ticks(start, end, width / TICK_WIDTH).filter(({ at }) => Math.min(share(at), 1 - share(at)) * width > TICK_WIDTH / 3);

  function picture(group) {
    const shown = group.find((sighting) => sighting.confirmed) ?? group.reduce((best, other) => (other.match > best.match ? other : best));
    const label = `${shown.camera ?? "No camera"}, ${moment(group[0].captured_at)}: ${counted(group.length, "sighting")}`;
    return h(shown.confirmed ? "button.stop.confirmed" : "button.stop", { type: "button", title: label, "aria-label": label, style: { left: percent(share(first(group[0]))) }, onclick: () => open(shown) },
      h("img", { src: shown.thumbnail_url, alt: "", loading: "lazy" }), group.length > 1 && h("span.count", {}, group.length));
  }

  function row(camera) {
    const theirs = sightings.filter((sighting) => sighting.camera === camera), groups = [];
    for (const sighting of theirs) {
      if (groups.length && share(first(sighting)) - share(first(groups.at(-1)[0])) < pictureShare) groups.at(-1).push(sighting);
      else groups.push([sighting]);
    }
    return h("li", {}, h("strong.name", {}, camera ?? "No camera"), h("div.track", {},
      marks.map(({ at }) => h("i.rule", { style: { left: percent(share(at)) } })),
      gaps.filter((gap) => gap.camera === camera).map((gap) => h("i.gap", { style: stretch(gap.from, gap.to), title: `${span(gap.from, gap.to)}: ${gap.reason}` })),
      theirs.map((sighting) => h("i.stay", { style: stretch(first(sighting), last(sighting)) })),
      groups.map(picture)));
  }

  const cameras = new Set([...sightings, ...gaps].map(({ camera }) => camera));
  fill(rows, [...cameras].map(row));
  fill(axis, marks.map(({ at, label }) => h("span", { style: { left: percent(share(at)) } }, label)));
}

// Round times on the site's clock.
function ticks(start, end, most) {
  const step = STEPS.find((step) => (end - start) / step <= most) ?? STEPS.at(-1), marks = [];
  const offset = Date.parse(`${wallClock(start).join("T")}Z`) - Math.floor(start / SECOND) * SECOND;
  for (let at = Math.ceil((start + offset) / step) * step - offset; at < end; at += step) marks.push({ at, label: (step < MINUTE ? timeOfDay : hourAndMinute)(at) });
  return marks;
}
