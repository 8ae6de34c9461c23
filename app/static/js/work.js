// The user's marks and chosen pictures. They are kept here and not in a view, so that they outlast a filter,
// a visit to another view and a reload. They go when the tab closes or someone else signs in.

import { session } from "./api.js";

const MOST_SUBJECTS = 50;
let subjects;

function restored() {
  const { owner, saved } = JSON.parse(sessionStorage.work ?? "{}");
  const entries = owner === session.id ? saved : [];
  return new Map(entries.map(([subject, marks, chosen]) => [subject, { marks: new Map(marks), chosen: new Map(chosen) }]));
}

// The work on one search, or on the gallery. By id, `marks` has true for right, false for wrong and null for taken
// back, and `chosen` has the score that the picture was chosen at.
export function workOn(subject) {
  subjects ??= restored();
  const work = subjects.get(subject) ?? { marks: new Map(), chosen: new Map() };
  subjects.delete(subject);
  subjects.set(subject, work);
  return work;
}

// For pictures that are no longer in the gallery.
export function forget(ids) {
  for (const { marks, chosen } of subjects?.values() ?? []) {
    for (const id of ids) for (const kept of [marks, chosen]) kept.delete(id);
  }
  dispatchEvent(new CustomEvent("picturesgone", { detail: ids }));
}

export function dropWork() {
  subjects = undefined;
  sessionStorage.removeItem("work");
}

addEventListener("pagehide", () => {
  if (!subjects) return;
  const saved = [...subjects].map(([subject, { marks, chosen }]) => [subject, [...marks], [...chosen]]);
  const started = saved.filter(([, marks, chosen]) => marks.length || chosen.length);
  sessionStorage.work = JSON.stringify({ owner: session.id, saved: started.slice(-MOST_SUBJECTS) });
});
