// Cameras to tick.

import { get } from "./api.js";
import { fill, h } from "./dom.js";

export function cameraChoice(label) {
  const chips = h("div.chips", { role: "group", "aria-label": "Cameras" });
  const ticked = () => [...chips.querySelectorAll(":checked")].map((box) => box.value);
  let known = [], listed;

  // A ticked name is listed even if there is no such camera, so that it can be unticked.
  function tick(wanted) {
    const names = [...new Set([...known, ...wanted])];
    if (listed !== (listed = JSON.stringify(names))) {
      const boxes = names.map((name) => h("label.chip", {}, h("input", { type: "checkbox", value: name }), name));
      fill(chips, boxes.length ? boxes : h("span.quiet", {}, "There is no camera yet."));
    }
    for (const box of chips.querySelectorAll("input")) box.checked = wanted.includes(box.value);
  }

  async function load() {
    known = (await get("/cameras")).cameras;
    tick(ticked());
  }

  return { node: h("div.field.cameras", {}, h("span", {}, label), chips), ticked, tick, load };
}
