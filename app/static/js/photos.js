// The photos that this tab has searched by, and the choice of whom in one of them is meant.

import { h } from "./dom.js";

export const WHOLE = [0, 0, 1, 1];
const SHOWN_HEIGHT = 96;
// By the name that the address has for each. They are in no link, and gone after a reload.
export const photos = new Map();

export function keepPhoto(file) {
  const name = Date.now().toString(36);
  photos.set(name, { file, url: URL.createObjectURL(file), people: [] });
  return name;
}

// A box is left, top, right and bottom, from 0 to 1.
export function cutOut({ url }, [left, top, right, bottom]) {
  const canvas = h("canvas", { width: 0, height: SHOWN_HEIGHT }), image = new Image();
  image.src = url;
  // A browser that cannot decode the photo leaves the canvas empty.
  image.onload = () => {
    const [width, height] = [(right - left) * image.width, (bottom - top) * image.height];
    canvas.width = Math.ceil((SHOWN_HEIGHT * width) / height);
    canvas.getContext("2d").drawImage(image, left * image.width, top * image.height, width, height, 0, 0, canvas.width, SHOWN_HEIGHT);
  };
  return canvas;
}

export function whomChoice(photo, box, onChoose) {
  return photo.people.length > 1 && h("div.chips.whom", { role: "group", "aria-label": "People in your photo" },
    h("span.quiet", {}, `Your photo shows ${photo.people.length} people. Whom do you mean?`),
    photo.people.map((person, at) =>
      h("button.chip.pictured", { type: "button", "aria-label": `Person ${at + 1}`, "aria-pressed": `${`${person}` === `${box}`}`, onclick: () => onChoose(person) },
        cutOut(photo, person), at + 1)));
}
