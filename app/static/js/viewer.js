// One person, large: in their scene, with what is known of them and why they matched.

import { closeOnBack, go } from "./address.js";
import { call, get, may } from "./api.js";
import { correctItems, deleteItems } from "./changes.js";
import { button, facts, field, fill, form, h, iconButton, modal, reporting, toast } from "./dom.js";
import { clock, fit, percent } from "./format.js";
import { moment, zoneNote } from "./time.js";
import { startWatch } from "./watch_form.js";
import { forget } from "./work.js";

const placed = ([left, top, right, bottom]) =>
  ({ left: percent(left), top: percent(top), width: percent(right - left), height: percent(bottom - top) });

// `list` has `items`, which may change while the viewer is open, and perhaps `focus`.
export function openViewer(list, first, { description, actions = () => null, onCorrect }) {
  // `placeAtFirst` is where the item stood when it was shown, since marking it wrong may take it off the list.
  let item, placeAtFirst;
  const body = h("div.contents"), dialog = modal("viewer", "A picture", body);
  const place = () => list.items.findIndex((other) => other.id === item.id);
  const gone = ({ detail: ids }) => ids.includes(item.id) && dialog.close();
  closeOnBack(dialog);
  addEventListener("picturesgone", gone);
  dialog.addEventListener("keydown", (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (by && !event.target.closest("input, textarea, video")) step(by);
  });
  dialog.addEventListener("close", () => {
    removeEventListener("picturesgone", gone);
    list.focus?.(item.id);
  });

  function step(by) {
    const next = list.items[place() >= 0 ? place() + by : placeAtFirst + Math.min(by, 0)];
    if (next) show(next);
  }

  async function correct() {
    if (!(await correctItems([item.id], item))) return;
    // Taking its file another way replaces the picture.
    const corrected = await get(`/gallery/${item.id}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    if (corrected) show({ ...item, ...corrected });
    else forget([item.id]);
    await onCorrect?.();
  }

  function show(next) {
    item = next;
    placeAtFirst = place();
    const [heat, words, labels] = [h("div.heat"), h("div"), h("div")];
    const stage = h("div.stage", { tabindex: -1 },
      item.source && scene(item),
      h("div.frame.crop", {}, h("img", { src: item.image_url, alt: item.filename }), heat));
    fill(body, stage, h("aside", {},
      h("div.row", {},
        iconButton("previous", "Previous", () => step(-1)), iconButton("next", "Next", () => step(1)),
        h("span.quiet.grow", {}, place() >= 0 && `${place() + 1} of ${list.items.length}`),
        iconButton("close", "Close", () => dialog.close())),
      h("h2", {}, item.filename),
      h("div.row", {},
        item.captured_at && button("Trail", () => go("trail", { from: item.id }), { icon: "trail" }),
        button("Watch for them", () => startWatch({ like: [item.id] }), { icon: "bell" })),
      clip(item), about(item),
      h("div.row", {}, actions(item), h("span.grow"), may("editor") && [
        iconButton("pencil", "Correct camera or time", correct), iconButton("bin", "Delete", () => deleteItems([item.id])),
      ]),
      words, labels));
    stage.focus();
    const { id } = item;
    reporting(() => Promise.all([description && explain(item, description, words, heat), labelForm(item, labels)]).catch((error) => {
      if (error.status !== 404) throw error;
      toast("Someone has deleted that picture.", true);
      forget([id]);
    }))();
  }

  show(first);
}

// A small picture that opens the viewer, in which the arrows go through `items`.
export const thumbnailButton = (item, items = [item]) =>
  h("button.thumbnail", { type: "button", title: moment(item.captured_at), "aria-label": `Open picture ${item.id}`, onclick: () => openViewer({ items }, item, {}) },
    h("img", { src: item.thumbnail_url, alt: "" }));

function scene({ source: { scene_url, box, width, height, path } }) {
  const outline = h("div.box", { style: placed(box.map((edge, at) => edge / (at % 2 ? height : width))) });
  const frame = h("div.frame.scene", {}, h("img", { src: scene_url, alt: "The scene" }), outline, path?.length > 1 && walk(path, width, height));
  frame.style.setProperty("--shape", width / height);
  return frame;
}

// Where the person's feet went, with a dot where they were last seen.
function walk(path, width, height) {
  const [, x, y] = path.at(-1);
  return h("svg.path", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Their path" },
    h("polyline", { points: path.map(([, ...point]) => point).join(" ") }), h("circle", { cx: x, cy: y, r: width / 120 }));
}

function clip({ clip_url: src }) {
  const still = matchMedia("(prefers-reduced-motion)").matches;
  // Only the property, and not the attribute, lets a made element start by itself.
  return src && Object.assign(h("video.clip", { src, "aria-label": "Their clip", controls: true, loop: true, playsinline: true, autoplay: !still }), { muted: true });
}

function about(item) {
  const video = item.source?.seconds != null && item.source;
  const rows = [
    ["Match", item.confirmed ? "Confirmed" : item.match != null && `${fit(item.match)}, ${Math.round(100 * item.match)}%`],
    ["Re-ranked score", item.rerank_score?.toFixed(3)],
    ["Score", item.score?.toFixed(3)],
    ["Camera", item.camera],
    [video ? "First seen" : "Taken", moment(item.captured_at) ?? "Not known"],
    ["Last seen", moment(item.last_seen_at)],
    ["In the video", video && `${clock(video.first_seen)} to ${clock(video.last_seen)}, shown at ${clock(video.seconds)}`],
    ["Id", `${item.id}`],
    ...Object.entries(item.metadata ?? {}).map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]),
  ];
  return [facts(rows), item.captured_at && h("p.quiet.hint", {}, zoneNote())];
}

async function explain(item, description, into, heat) {
  if (!(await get("/session")).reranker) return;
  const { words } = await call("POST", "/search/explain", { description, id: item.id });
  const peak = (word) => Math.max(...word.weights.flat());
  const chips = words.map((word) => h("button.chip", { type: "button", onclick: () => light(word), onfocus: () => light(word), onmouseenter: () => light(word) }, word.word));

  function light(word) {
    chips.forEach((chip, at) => (chip.ariaPressed = words[at] === word));
    heat.style.gridTemplateColumns = `repeat(${word.weights[0].length}, 1fr)`;
    fill(heat, word.weights.flat().map((weight) => h("i", { style: { opacity: 0.75 * (1 - weight / peak(word)) } })),
      h("div.box", { style: placed(word.box) }));
  }

  fill(into, h("h3", {}, "Why this match"), h("p.quiet", {}, "Point at a word to light up where it matched."), h("div.chips", {}, chips));
}

async function labelForm({ id }, into) {
  const { captions, person } = await get(`/gallery/${id}`);
  if (!may("editor")) return fill(into, captions.length > 0 && [h("h3", {}, "Captions"), captions.map((text) => h("p", {}, text))]);
  const save = async (fields) => {
    const lines = fields.captions.value.split("\n").filter((line) => line.trim());
    await call("PUT", `/gallery/${id}/labels`, { captions: lines, person: fields.person.value.trim() || null });
    toast("Labels saved.");
  };
  fill(into, h("h3", {}, "Labels for retraining"), form("stack", save,
    field("Captions, one to a line", h("textarea", { name: "captions", rows: 3 }, captions.join("\n"))),
    field("Person code, the same on all their pictures", h("input", { name: "person", maxlength: 200, value: person })),
    h("button.plain", {}, "Save labels")));
}
