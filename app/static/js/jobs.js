// How a job is shown.

import { unfinished } from "./api.js";
import { chart } from "./chart.js";
import { button, h, table } from "./dom.js";
import { counted } from "./format.js";
import { moment } from "./time.js";

const RATES = { rank1: "Rank-1", rank5: "Rank-5", rank10: "Rank-10", map: "mAP" };
// The headings and the cells of a model's figures.
export const FIGURES = [...Object.values(RATES), "Measured on"];
export const figures = ({ people, pictures, queries, ...rates }) => [
  ...Object.keys(RATES).map((name) => rates[name]?.toFixed(1) ?? "–"),
  h("div.wraps.hint", {}, people ? [counted(people, "person", "people"), counted(pictures, "picture"), counted(queries, "query", "queries")].join(", ") : "Not recorded"),
];

// What is marked "live" is hidden while the server does not answer.
export const progress = (job, cancel) => [
  h("span.quiet.live", {}, job.stage ?? "waiting"),
  h("progress.live", { "data-job": job.id, "aria-label": "Progress" }),
  h("span.tag.unknown", {}, "state not known"),
  button("Cancel", cancel),
];

// Progress alone draws nothing again, which would take the Cancel button from under a finger. `moveBars` shows it.
export const butProgress = (job) => job && { ...job, progress: null };
export function moveBars(within, jobs) {
  for (const bar of within.querySelectorAll("[data-job]")) bar.value = jobs.find((job) => job.id === bar.dataset.job)?.progress ?? 0;
}

export function jobCard(job, cancel) {
  const { result, curves } = job, retraining = job.kind === "retrain";
  const tone = { succeeded: "added", failed: "rejected" }[job.state] ?? (unfinished(job) ? "live" : "duplicate");
  return h("article.panel", {},
    h("div.row", {},
      h("h3.grow", {}, retraining ? "Retraining" : `Activating ${job.request.model}`, " ", h("span.quiet", {}, moment(job.created_at))),
      h(`span.tag.${tone}`, {}, job.state)),
    unfinished(job) && h("div.row", {}, progress(job, cancel)),
    job.error && h("p.error", {}, job.error),
    retraining && result && [
      h("p", {}, h("strong", {}, result.promoted ? "Promoted. " : unfinished(job) ? "" : "Not promoted. "), result.reason),
      table(["On the held-out people", ...FIGURES],
        [["active", "Before"], ["candidate", "Candidate"]].map(([side, label]) => [`${label}: ${result[side].name}`, ...figures(result[side])])),
    ],
    curves.length > 0 && h("div.charts", {},
      chart("Training loss", curves, { loss: "Loss" }), chart("Validation, %", curves, { rank1: "Rank-1", map: "mAP" }, [0, 100])));
}
