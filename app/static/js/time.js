// Times are shown and typed in the site's zone, so that they agree with its recorders wherever the browser is.

import { session } from "./api.js";
import { h } from "./dom.js";

const DAY_MS = 86_400_000;
const DAY_START = "00:00:00.000", DAY_END = "23:59:59.999";

// Making a format takes far longer than using one.
function format(locale, options) {
  let made;
  return (at) => at && (made ??= new Intl.DateTimeFormat(locale, { ...options, timeZone: session.timezone })).format(new Date(at));
}

export const moment = format([], { dateStyle: "medium", timeStyle: "medium" });
export const day = format([], { dateStyle: "medium" });
export const timeOfDay = format([], { timeStyle: "medium" });
export const hourAndMinute = format([], { timeStyle: "short" });
const minute = format([], { dateStyle: "medium", timeStyle: "short" });
// Swedish writes dates and times as ISO 8601 does.
const sortable = format("sv", { dateStyle: "short", timeStyle: "medium" });

// What the site's calendar and clock show at an instant, as ["2027-03-01", "14:20:00"].
export const wallClock = (at) => sortable(at).split(" ");

// The day is said once if both ends are on it.
export const span = (since, until) => `${moment(since)} to ${(day(since) === day(until) ? timeOfDay : moment)(until)}`;

// The instant at which they show a date and time. When clocks go back there are two: `last` takes the later.
export function instant(date, time, last = false) {
  const asUtc = Date.parse(`${date}T${time}Z`);
  const offset = (at) => Date.parse(`${wallClock(new Date(at)).join("T")}Z`) - Math.floor(at / 1000) * 1000;
  const guesses = [asUtc - DAY_MS, asUtc + DAY_MS].map((near) => asUtc - offset(near));
  const exact = guesses.filter((at) => at + offset(at) === asUtc);
  return new Date(exact.at(last ? -1 : 0) ?? guesses[0]).toISOString();
}

const isTime = (iso) => Boolean(iso) && !Number.isNaN(Date.parse(iso));

// A link may give a limit with no offset, or only a date. It becomes the instant that the page will show.
export function limitIn(text, end) {
  const [, date, time = ""] = text?.match(/^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?))?$/) ?? [];
  return date && isTime(text) ? limitAt(date, time, end) : text;
}

const limitAt = (date, time, end) => instant(date, time + (end ? DAY_END : DAY_START).slice(time.length), end);
const wholeDay = (iso, end) => (end ? DAY_END : DAY_START).startsWith(wallClock(iso)[1]);
export const limitInWords = (iso, end) => (isTime(iso) ? (wholeDay(iso, end) ? day : minute)(iso) : iso);

// A date and an optional time. A single datetime input would hide a date that has no time from the page.
// With `end`, it stands for the last instant of its day or minute.
export function timeField(label, { end = false, seconds = false } = {}) {
  const date = h("input", { type: "date", "aria-label": `${label} date`, min: "1900-01-01", max: "9999-12-31" });
  const time = h("input", { type: "time", "aria-label": `${label} time`, step: seconds && 1 });
  const node = h("div.field.when", {}, h("span", {}, label), h("div.row", {}, date, time));

  // Throws rather than pass over what was typed.
  function read() {
    if (!date.validity.valid || (time.value && !date.value)) throw new Error(`${label} needs a whole date.`);
    if (time.validity.badInput) throw new Error(`${label} needs a whole time, or none.`);
    return date.value ? limitAt(date.value, time.value, end) : null;
  }

  function set(iso) {
    const [shownDate, shownTime] = isTime(iso) ? wallClock(iso) : ["", ""];
    date.value = shownDate;
    time.value = !shownTime || wholeDay(iso, end) ? "" : shownTime.slice(0, seconds ? 8 : 5);
  }

  return { node, read, set };
}

export const zoneNote = () => `Times are in ${session.timezone.replaceAll("_", " ")}.`;
