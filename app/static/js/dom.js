// Small building blocks. Strings only ever become text nodes, so no user's text can become markup.

const SVG = new Set(["svg", "path", "polyline", "line", "circle", "text"]);
const TOAST_MS = 3000, BAD_TOAST_MS = 8000, DOUBLE_CLICK_MS = 500;
const ICONS = {
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M16 16l5 5",
  gallery: "M4 4h7v7H4zM14 4h6v7h-6zM4 14h7v6H4zM14 14h6v6h-6z",
  admin: "M4 7h9M17 7h3M4 17h3M11 17h9M15 4v6M9 14v6",
  right: "M5 13l5 5 9-11",
  wrong: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16M6.5 6.5l11 11",
  close: "M6 6l12 12M18 6L6 18",
  similar: "M9 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6M3 20a6 6 0 0 1 12 0M16 5a3 3 0 0 1 0 6M18 15a6 6 0 0 1 3.5 5",
  plus: "M12 5v14M5 12h14",
  pencil: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  picture: "M4 5h16v14H4zM4 16l5-5 4 4 2-2 5 5M15.5 9h.01",
  filter: "M4 6h16M7 12h10M10 18h4",
  order: "M8 4v16M4 16l4 4 4-4M14 6h6M14 11h4",
  link: "M10 14l4-4M8 11l-2 2a3.5 3.5 0 0 0 5 5l2-2M16 13l2-2a3.5 3.5 0 0 0-5-5l-2 2",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
  bin: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  previous: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  theme: "M20 14A8 8 0 0 1 10 4a8 8 0 1 0 10 10",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  video: "M8 5l11 7-11 7z",
  camera: "M3 7h12v10H3zM15 11l6-3v8l-6-3",
  bell: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
  trail: "M5 17a2 2 0 1 0 0 4 2 2 0 0 0 0-4M19 3a2 2 0 1 0 0 4 2 2 0 0 0 0-4M7 19h8.5a3.5 3.5 0 0 0 0-7h-7a3.5 3.5 0 0 1 0-7H17",
  alert: "M12 4l9 16H3zM12 10v4M12 17h.01",
};

const kept = (children) => children.flat(Infinity).filter((child) => child || child === 0);
export const fill = (parent, ...children) => parent.replaceChildren(...kept(children));

// Like `fill`, but a child that stays is not moved, so it keeps the focus.
export function arrange(parent, children) {
  const staying = new Set(children);
  for (const child of [...parent.childNodes]) if (!staying.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

// h("button.primary", { onclick }, "Save")
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") node.addEventListener("click", reporting(oneAtATime(node, value)));
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), reporting(value));
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...kept(children));
  return node;
}

export const icon = (name) => h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));
export const button = (label, onclick, { kind = "plain", icon: name } = {}) =>
  h(`button.${kind}`, { type: "button", onclick }, name && icon(name), label);
export const iconButton = (name, label, onclick) =>
  h(`button.round.${name}`, { type: "button", title: label, "aria-label": label, onclick }, icon(name));
export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);
export const select = (name, options) => h("select", { name }, options.map(([value, text]) => h("option", { value }, text)));
export const notice = (name, title, text, ...more) =>
  h("div.notice", { role: name === "alert" && "alert" }, icon(name), h("h2", {}, title), h("p", {}, text), more);
export const failure = (error, retry) => notice("alert", "That did not work", error.message, button("Try again", retry));

export function form(selector, submit, ...children) {
  const node = h(`form.${selector}`, { onsubmit: (event) => (event.preventDefault(), send(node.elements)) }, children);
  const send = oneAtATime(node, submit);
  return node;
}

// A control does nothing more, and looks busy, until what it started has ended.
function oneAtATime(node, action) {
  return async (...values) => {
    if (node.ariaBusy) return;
    node.ariaBusy = true;
    try {
      await action(...values);
    } finally {
      node.ariaBusy = null;
    }
  };
}

// A row with no value is left out.
export const facts = (rows) => h("dl.facts", {}, rows.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]));

export function table(headings, rows) {
  const line = (tag) => (cells) => h("tr", {}, cells.map((cell) => h(tag, {}, cell)));
  return h("div.table", {}, h("table", {}, h("thead", {}, line("th")(headings)), h("tbody", {}, rows.map(line("td")))));
}

// A file chooser behind a real button, so that the keyboard reaches it.
export function chooser(make, attributes, take) {
  const input = h("input", { type: "file", hidden: true, ...attributes });
  input.addEventListener("change", reporting(() => {
    const files = [...input.files];
    input.value = "";
    return files.length && take(files);
  }));
  return [make(() => input.click()), input];
}

export function toast(text, bad) {
  const note = h(bad ? "div.toast.bad" : "div.toast", {}, text);
  // An open dialog would cover anything outside it.
  const toasts = document.getElementById("toasts");
  toasts.append(note);
  toasts.hidePopover();
  toasts.showPopover();
  setTimeout(() => note.remove(), bad ? BAD_TOAST_MS : TOAST_MS);
}

export function reporting(action) {
  return async (...values) => {
    try {
      await action(...values);
    } catch (error) {
      if (error.name !== "AbortError") toast(error.message, true);
    }
  };
}

export function modal(selector, label, ...children) {
  const dialog = h(`dialog.${selector}`, { "aria-label": label, onclose: () => dialog.remove() }, children);
  // The second half of the double click that opened it must not count as a click outside.
  setTimeout(() => dialog.setAttribute("closedby", "any"), DOUBLE_CLICK_MS);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function confirmed(question, consequence, action, ...evidence) {
  const answers = h("form.row.end", { method: "dialog" }, h("button.plain", {}, "Cancel"), h("button.danger", { value: "yes" }, action));
  const dialog = modal("ask", question, h("h2", {}, question), evidence, h("p", {}, consequence), answers);
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")));
}

// A form in a dialog, which stays open and says why if `save` throws. `save` gets a signal that aborts when the dialog
// is closed. The promise tells whether it was saved.
export function asking(title, action, save, ...fields) {
  const problem = h("p.error", { role: "alert" }), running = new AbortController();

  async function submit() {
    problem.textContent = "";
    try {
      await save(running.signal);
      dialog.close("done");
    } catch (error) {
      if (!dialog.open) throw error;
      problem.textContent = error.message;
    }
  }

  const dialog = modal("ask", title, h("h2", {}, title), form("stack", submit,
    fields, problem, h("div.row.end", {}, button("Cancel", () => dialog.close()), h("button.primary", {}, action))));
  dialog.addEventListener("close", () => running.abort());
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "done")));
}

export async function copy(text, done) {
  // There is no clipboard over plain HTTP to another machine.
  if (!navigator.clipboard) return prompt("Copy this:", text);
  await navigator.clipboard.writeText(text);
  toast(done);
}
