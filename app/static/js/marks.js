// Right and wrong marks on a search's results. An editor's marks on a description are also stored, for retraining.

import { call, may } from "./api.js";
import { iconButton, toast } from "./dom.js";
import { forget } from "./work.js";

// The most that a search takes of each kind.
const MOST = 100;

// `marks` is the search's Map in the user's work.
export function marking(marks, description, onChange) {
  const stored = description && may("editor");
  const having = (value) => [...marks].filter(([, mark]) => mark === value).map(([id]) => id).slice(-MOST);

  function changed() {
    // The grid and the viewer each have these buttons.
    for (const control of document.querySelectorAll("[data-marks]")) {
      control.ariaPressed = marks.get(Number(control.dataset.marks)) === control.matches(".right");
    }
    onChange();
  }

  async function set(id, relevant) {
    try {
      if (stored) await call("POST", "/feedback", { description, id, relevant });
    } catch (error) {
      if (error.status !== 404) throw error;
      toast("Someone has deleted that picture.", true);
      return forget([id]);
    }
    marks.set(id, relevant);
    changed();
  }

  async function load(options) {
    if (!stored) return;
    const reply = await call("POST", "/feedback/marks", { description }, options);
    for (const { id, relevant } of reply.marks) marks.set(id, relevant);
    changed();
  }

  const buttons = ({ id }) => [["right", "Right person", true], ["wrong", "Wrong person", false]].map(([name, label, value]) => {
    const control = iconButton(name, label, () => set(id, marks.get(id) === value ? null : value));
    control.dataset.marks = id;
    control.ariaPressed = marks.get(id) === value;
    return control;
  });

  return { set, load, buttons, all: () => ({ like: having(true), unlike: having(false) }) };
}
