// Models: compare, activate, go back, retrain, and watch the jobs.

import { call, get, unfinished } from "./api.js";
import { arrange, button, confirmed, field, fill, form, h, select, table, toast } from "./dom.js";
import { butProgress, FIGURES, figures, jobCard, moveBars, progress } from "./jobs.js";
import { labelsChooser } from "./labels.js";
import { memo, poller } from "./poll.js";

const FINISHED_SHOWN = 8;

export async function modelsTab(body) {
  const [models, jobs] = [h("div.panel"), h("div.stack")];
  const drawn = memo(), poll = poller(body, refresh);
  const act = (...request) => call(...request).then((reply) => (reply?.warning && toast(reply.warning, true), poll.now()));
  const cancel = (job) => () => act("DELETE", `/jobs/${job.id}`);

  async function refresh(options) {
    const [listed, { jobs: all }, switches] = await Promise.all([
      get("/admin/models", {}, options),
      get("/jobs", { kind: ["retrain", "activate"] }, options),
      get("/admin/audit", { action: "activate", limit: 1 }, options),
    ]);
    const previous = listed.models.find((model) => model.name === switches.entries[0]?.detail.previous);
    const activations = all.filter((job) => job.kind === "activate").filter((job, at) => !at || unfinished(job));
    const shown = [...all.filter(unfinished), ...all.filter((job) => !unfinished(job)).slice(0, FINISHED_SHOWN)];
    drawn("models", [listed, previous, activations.map(butProgress)], () => fill(models, modelTable(listed.models, previous, activations, act, cancel)));
    arrange(jobs, shown.map((job) => drawn(job.id, butProgress(job), () => jobCard(job, cancel(job)))));
    for (const part of [models, jobs]) moveBars(part, all);
    return all.some(unfinished);
  }

  const [choices] = await Promise.all([get("/admin/recipes"), poll.now()]);
  fill(body, poll.warning, models, retrainForm(choices, act), jobs);
}

function modelTable(models, previous, activations, act, cancel) {
  const address = (model) => `/admin/models/${encodeURIComponent(model.name)}`;
  const activate = (model) => () => act("POST", `${address(model)}/activate`);
  const remove = (model) => async () => (await confirmed(`Remove ${model.name}?`, "Its weights and vectors are deleted.", "Remove")) && act("DELETE", address(model));
  const activationOf = (model) => activations.find((job) => job.request.model === model.name);
  const switching = (model) => activationOf(model) && unfinished(activationOf(model));

  function row(model) {
    const job = activationOf(model);
    const controls = switching(model) ? progress(job, cancel(job))
      : model.active ? h("span.tag.added", {}, "Active")
      : [!model.shipped && button("Remove", remove(model)), button("Activate", activate(model))];
    return [
      h("div.wraps", { title: model.licence }, h("strong", {}, model.name), " ", model.reranker && h("span.tag", {}, "re-ranker"),
        job?.error && h("p.error", {}, `Not activated: ${job.error}`)),
      model.recipe, ...figures(model.validation), h("div.row.end", {}, controls),
    ];
  }

  return [
    h("div.row", {}, h("h2.grow", {}, "Models"),
      previous && !previous.active && !switching(previous) && button(`Go back to ${previous.name}`, activate(previous), { icon: "previous" })),
    h("p.quiet", {}, "Each model's figures are from its own validation data, and fewer people give higher figures. Only a retraining compares two models on the same people."),
    table(["Model", "Recipe", ...FIGURES, ""], models.map(row)),
  ];
}

function retrainForm({ recipes, datasets }, act) {
  const start = ({ recipe, dataset, epochs, promote }) => act("POST", "/admin/retrain", {
    recipe: recipe.value || null, dataset: dataset.value || null, promote: promote.value,
    overrides: epochs.value ? { epochs: Number(epochs.value) } : {},
  });
  const named = (names) => names.map((name) => [name, name]);
  return form("panel", start,
    h("h2", {}, "Retrain"),
    h("p.quiet", {}, "Learns from captions and from right and wrong marks, while search goes on. It needs captions for 20 people or more."),
    h("div.row.fields", {},
      field("Recipe", select("recipe", [["", "The active model's"], ...named(recipes)])),
      field("Data", select("dataset", [["", "The gallery's labels"], ...named(datasets)])),
      field("Epochs", h("input", { name: "epochs", type: "number", min: 1, placeholder: "The recipe's" })),
      field("Switch to it", select("promote", [["if_better", "If it is better"], ["never", "Never"]]))),
    h("div.row", {}, h("button.primary", {}, "Start retraining"), labelsChooser()));
}
