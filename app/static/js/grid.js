// A grid of people that can be walked with the arrow keys, opened, and chosen from.

import { arrange, fill, h, icon } from "./dom.js";
import { clock, fit, unlikely } from "./format.js";
import { day, timeOfDay } from "./time.js";

const GHOSTS = 16;

// `chosen` gives the Map of chosen ids, which belongs to the user's work. `onChange` follows a choice or a deletion.
// Unlikely results are set apart at the end, unless all are to stay `inOrder`.
export function grid({ label, open, actions, chosen, onChange, inOrder = false }) {
  const node = h("ol.grid", { "aria-label": label, onkeydown: walk });
  const divider = h("li.divider", {}, h("h2", {}, "Unlikely to fit"), h("p.quiet", {}, "They are only the closest of the rest."));
  const self = { node, items: [], set, loading, chooseAll, focus, hiddenChoices };
  const apart = (item) => !inOrder && unlikely(item);
  let cards = new Map();

  addEventListener("picturesgone", ({ detail: ids }) => {
    if (node.ariaBusy !== "true") set(self.items.filter((item) => !ids.includes(item.id)));
    onChange();
  });

  function card(item) {
    const seen = item.source?.first_seen;
    const box = h("input.choose", { type: "checkbox", "aria-label": `Choose ${item.filename}`, onchange() {
      if (box.checked) chosen().set(item.id, item.score ?? null);
      else chosen().delete(item.id);
      onChange();
    } });
    return h("li.card", {},
      h("button.open", { type: "button", "aria-label": `Open ${item.filename}`, onclick: () => open(item) },
        h("img", { loading: "lazy", decoding: "async", alt: "", src: item.thumbnail_url }),
        "score" in item && badge(item),
        seen != null && h("span.badge.seen", {}, icon("video"), clock(seen))),
      box,
      h("div.about", { title: item.filename },
        h("strong", {}, item.camera ?? item.filename),
        h("span.quiet.when", {}, item.captured_at ? [day, timeOfDay].map((part) => h("span", {}, part(item.captured_at))) : "No time")),
      actions && h("div.actions", {}, actions(item)));
  }

  // A card that stays is left in place, so that it keeps the focus and its picture.
  function set(items) {
    const held = [...cards].find(([, made]) => made.node.contains(document.activeElement))?.[0];
    const heldAt = self.items.findIndex((item) => item.id === held);
    self.items = [...items.filter((item) => !apart(item)), ...items.filter(apart)];
    cards = new Map(self.items.map((item) => {
      const json = JSON.stringify(item), old = cards.get(item.id);
      return [item.id, old?.json === json ? old : { json, node: card(item) }];
    }));
    const wanted = [...cards.values()].map((made) => made.node), firstUnlikely = self.items.findIndex(apart);
    if (firstUnlikely >= 0) wanted.splice(firstUnlikely, 0, divider);
    arrange(node, wanted);
    node.ariaBusy = false;
    tick();
    // Otherwise the focus goes to the card's new form, or to the one that takes its place.
    if (heldAt >= 0 && !node.contains(document.activeElement)) focus(cards.has(held) ? held : (self.items[heldAt] ?? self.items.at(-1))?.id);
  }

  function loading() {
    set([]);
    node.ariaBusy = true;
    fill(node, Array.from({ length: GHOSTS }, () => h("li.card.ghost", { "aria-hidden": "true" })));
  }

  function tick() {
    for (const [id, made] of cards) made.node.querySelector(".choose").checked = chosen().has(id);
  }

  function chooseAll(all) {
    if (all) for (const item of self.items) chosen().set(item.id, item.score ?? null);
    else chosen().clear();
    tick();
    onChange();
  }

  function hiddenChoices() {
    return [...chosen().keys()].filter((id) => !cards.has(id)).length;
  }

  function focus(id) {
    cards.get(id)?.node.querySelector(".open").focus();
  }

  function walk(event) {
    const here = event.target.closest(".card");
    if (!here || event.ctrlKey || event.metaKey || event.altKey) return;
    const all = [...node.querySelectorAll(".card")];
    const inLine = /Up|Down/.test(event.key) ? all.filter((other) => other.offsetLeft === here.offsetLeft) : all;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 }[event.key];
    const control = { x: ".choose", y: ".right", n: ".wrong", m: ".similar" }[event.key];
    if (step) inLine[inLine.indexOf(here) + step]?.querySelector(".open").focus();
    else if (control) here.querySelector(control)?.click();
    else return;
    event.preventDefault();
  }

  return self;
}

function badge({ match, score, rerank_score: reranked, confirmed }) {
  if (confirmed) return h("span.badge.score", { "data-fit": "Confirmed" }, "Confirmed");
  if (match == null) return h("span.badge.score", { title: "Score" }, (reranked ?? score).toFixed(3));
  return h("span.badge.score", { "data-fit": fit(match) }, fit(match));
}
