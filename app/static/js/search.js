// The search view. The address holds what is asked, and work.js the marks and choices.

import { go } from "./address.js";
import { call, get, pack } from "./api.js";
import { button, chooser, copy, failure, fill, form, h, icon, iconButton, notice, reporting, toast } from "./dom.js";
import { exportChosen } from "./export.js";
import { anySet, filterBar, filtersIn } from "./filters.js";
import { counted, phrasesIn, quoted, unlikely } from "./format.js";
import { grid } from "./grid.js";
import { marking } from "./marks.js";
import { outageNote } from "./outages.js";
import { cutOut, keepPhoto, photos, WHOLE, whomChoice } from "./photos.js";
import { understanding } from "./understood.js";
import { openViewer } from "./viewer.js";
import { startWatch } from "./watch_form.js";
import { forget, workOn } from "./work.js";

const PAGE = 48, MOST = 1000;
const EXAMPLES = ["a woman in a red coat with a black backpack", "a man in a blue jacket and grey pants", "yellow t-shirt and shorts"];
const NO_PICTURES = { like: [], unlike: [], picture: null, box: [] };

function askedIn(query) {
  const numbers = (name) => query.getAll(name).map(Number);
  return {
    q: query.get("q") ?? "", exclude: query.getAll("exclude"), like: numbers("like"), unlike: numbers("unlike"),
    picture: query.get("picture"), box: numbers("box"), sort: query.get("sort") === "time" ? "time" : undefined, ...filtersIn(query),
  };
}

// Searches that differ only in their filters and marks are about the same person, and share their work.
const subjectOf = ({ q, picture, box, like }) => (q ? `words ${q.toLowerCase()}` : picture ? `photo ${picture} ${box}` : `like ${like[0]}`);
const byPictures = ({ picture, like }) => Boolean(picture || like.length);

export function searchView() {
  // `left` is what the present search could be combined with: the words or the pictures of the one before.
  let asked, work, marks, running, count, left;
  const box = h("input", { type: "search", "aria-label": "Description", maxlength: 2000, placeholder: "Describe what the person wears and carries", autocomplete: "off" });
  const without = h("input", { "aria-label": "Without", maxlength: 2000, placeholder: "such as a hat", autocomplete: "off", onchange: () => submit() });
  const filters = filterBar(searchTyped);
  const [basis, whom, understood, gaps, tools, below] = [h("div.chips"), h("div.stack"), h("ul.understood", { "aria-label": "How it was read" }), h("div.stack"), h("div.row"), h("div.below")];
  const status = h("p.quiet.grow", { role: "status" });
  const actions = (item) => [marks.buttons(item), iconButton("similar", "More like this", () => searchByPictures({ like: [item.id] }))];
  const results = grid({
    label: "Results",
    open: (item) => openViewer(results, item, { description: asked.q, actions, onCorrect: () => run(count) }),
    actions,
    chosen: () => work.chosen,
    onChange: showWork,
  });
  const byPhoto = chooser((choose) => iconButton("picture", "Search by a picture", choose), { accept: "image/*,.heic" },
    ([file]) => searchByPictures({ picture: keepPhoto(file) }));
  const node = h("section", {},
    h("div.row.top", {},
      form("finder", submit, icon("search"), box, byPhoto, h("button.primary", {}, "Search")),
      h("label.finder.without", {}, h("span.quiet", {}, "Without"), without), filters.toggle),
    filters.node, basis, whom, understood, gaps, h("div.row.bar", {}, status, tools), results.node, below);

  addEventListener("keydown", (event) => {
    if (event.key === "/" && node.isConnected && !event.target.closest("input, textarea, dialog")) {
      event.preventDefault();
      box.select();
    }
  });

  function search(changes) {
    go("search", { ...asked, ...changes });
  }

  function submit() {
    filters.check();
    searchTyped();
  }

  // New words start a new search, without the pictures of the last.
  function searchTyped(changes) {
    const q = box.value.trim(), exclude = phrasesIn(without.value);
    const fresh = q && q !== asked.q, { like, unlike, picture, box: person } = asked;
    if (fresh) left = byPictures(asked) && { subject: subjectOf({ q }), label: "the last search's pictures", changes: { like, unlike, picture, box: person } };
    search({ ...(fresh && NO_PICTURES), q, exclude, ...changes });
  }

  function searchByPictures(pictures) {
    const next = { ...NO_PICTURES, ...pictures, q: "", exclude: [] }, q = box.value.trim();
    left = q && { subject: subjectOf(next), label: quoted(q), changes: { q, exclude: asked.exclude } };
    search(next);
  }

  function showWork() {
    const { chosen } = work, marked = marks.all(), hidden = results.hiddenChoices();
    const unused = ["like", "unlike"].some((name) => `${marked[name].toSorted()}` !== `${asked[name].toSorted()}`);
    showBasis(marked);
    // A photo is not stored, so nothing can go on looking for it.
    const watchable = (asked.q || marked.like.length > 0) && results.node.ariaBusy !== "true";
    const watch = watchable && button("Watch", () => startWatch({ description: asked.q, exclude: asked.exclude, like: marked.like, cameras: asked.cameras }), { icon: "bell" });
    fill(tools, !(results.items.length > 0 || chosen.size > 0) ? watch : [
      unused && button("Search again with marks", () => search(marked), { kind: "primary" }),
      hidden > 0 && h("span.quiet", {}, `${hidden} chosen and not shown`),
      button(asked.sort ? "Order by match" : "Order by time", () => search({ sort: asked.sort ? undefined : "time" }), { icon: "order" }), watch,
      button(chosen.size ? `Export ${chosen.size}` : "Export", () => exportChosen(chosen, asked.q || null), { icon: "download" }),
      button(chosen.size ? "Choose none" : "Choose all", () => results.chooseAll(!chosen.size)),
      !asked.picture && button("Copy link", () => copy(location.href, "The link to this search is copied."), { icon: "link" }),
    ]);
  }

  // The pictures that the search goes by, and the marks that no result on the screen shows.
  function showBasis(marked) {
    const chip = (picture, label, remove) => h("span.chip.pictured", {}, picture, label, iconButton("close", `Remove: ${label}`, remove));
    const thumbnail = (id) => h("img", { src: `/gallery/${id}/thumbnail`, alt: "" });
    const used = (name, label) => asked[name].map((id) => chip(thumbnail(id), label, async () => {
      await marks.set(id, null);
      search({ [name]: asked[name].filter((other) => other !== id) });
    }));
    const unseen = (name, label) => results.node.ariaBusy !== "true" && marked[name]
      .filter((id) => !asked[name].includes(id) && !results.items.some((item) => item.id === id))
      .map((id) => chip(thumbnail(id), label, () => marks.set(id, null)));
    const photo = photos.get(asked.picture), person = asked.box.length ? asked.box : photo?.people[0] ?? WHOLE;
    const combinable = left?.subject === subjectOf(asked) && !(asked.q && byPictures(asked));
    fill(basis,
      photo && chip(cutOut(photo, person), "Your picture", () => search({ picture: null, box: [] })),
      used("like", "Like"), used("unlike", "Not like"), unseen("like", "Marked right"), unseen("unlike", "Marked wrong"),
      combinable && button(`Combine with ${left.label}`, () => search(left.changes), { kind: "chip", icon: "plus" }));
    fill(whom, photo && whomChoice(photo, person, (chosen) => search({ box: chosen })));
  }

  function ask(top_k) {
    const { q, picture, box: person, ...rest } = asked, photo = photos.get(picture);
    const body = { ...rest, description: q || null, top_k }, options = { signal: running.signal };
    if (!photo) return call("POST", "/search", body, options);
    // Once the people are known, naming one spares finding them again.
    const form = pack({ ...body, file: photo.file, box: person.length ? person : photo.people[0] }, new FormData());
    return call("POST", "/search/image", form, options).then((answer) => (photo.people = photo.people.length ? photo.people : answer.people, answer));
  }

  async function run(wanted) {
    const answer = await ask(wanted), found = answer.results;
    count = wanted;
    if (answer.missing?.length) dropDeleted(answer.missing);
    results.set(found);
    status.replaceChildren(...verdict(found, asked.sort, found.length === count));
    fill(understood, understanding(answer, asked, search));
    fill(gaps, outageNote(answer.outages, answer.more_outages));
    showWork();
    if (found.length) fill(below, found.length === count && count < MOST && button("Show more", () => run(Math.min(2 * count, MOST))));
    else if (anySet(asked)) fill(below, notice("filter", "Nothing passes the filters", "Try more cameras or a longer time."));
    else await welcome();
  }

  function dropDeleted(ids) {
    toast(`Someone has deleted ${counted(ids.length, "picture")} that this search went by. It goes on without.`, true);
    for (const name of ["like", "unlike"]) asked[name] = asked[name].filter((id) => !ids.includes(id));
    forget(ids);
  }

  async function welcome() {
    const { total } = await get("/gallery", { limit: 1 }, { signal: running.signal });
    const examples = h("div.chips", {}, EXAMPLES.map((q) => button(q, () => search({ ...NO_PICTURES, q }), { kind: "chip" })));
    fill(below, total
      ? notice("search", "Who are you looking for?", `Search ${counted(total, "picture")} by clothing, colours and what is carried.`, examples,
        h("p.keys", {}, "Keys: / search · arrows move · Enter opens · Y right · N wrong · M more like this · X chooses"))
      : notice("gallery", "The gallery is empty", "Add pictures, videos or a live camera first.", h("div.row", {},
        button("Go to the gallery", () => go("gallery", {}), { kind: "primary" }), button("Go to the cameras", () => go("cameras", {})))));
  }

  function trouble(error, retry) {
    if (error.code === "nobody_found") {
      return notice("picture", "Nobody was found in this picture", "If it shows just one person, search by all of it.",
        button("Take it as one person", () => search({ box: WHOLE }), { kind: "primary" }));
    }
    if (error.status !== 404) return failure(error, retry);
    return notice("picture", "The picture has been deleted", "Someone has deleted what this search went by. Describe the person instead.");
  }

  async function show(query) {
    const before = asked;
    asked = askedIn(query);
    if (asked.picture && !photos.has(asked.picture)) {
      toast("A photo is not kept with its search. Choose it again to search by it.", true);
      Object.assign(asked, { picture: null, box: [] });
    }
    const again = JSON.stringify(asked) === JSON.stringify(before) && results.items.length > 0;
    const searching = asked.q || byPictures(asked);
    running?.abort();
    running = new AbortController();
    work = workOn(subjectOf(asked));
    for (const id of [...asked.like, ...asked.unlike]) if (!work.marks.has(id)) work.marks.set(id, asked.like.includes(id));
    marks = marking(work.marks, asked.q, showWork);
    // What is typed and not yet searched for stays, unless the address brings another search.
    if (asked.q !== before?.q || subjectOf(asked) !== subjectOf(before)) box.value = asked.q;
    if (`${asked.exclude}` !== `${before?.exclude}`) without.value = asked.exclude.join(", ");
    filters.show(asked);
    if (!again) {
      for (const part of [understood, gaps, below]) fill(part);
      status.textContent = searching ? "Searching…" : "";
      if (searching) results.loading();
      else results.set([]);
      showWork();
    }
    if (!searching && !before) box.focus();
    reporting(marks.load)({ signal: running.signal });
    try {
      await (searching ? run(again ? count : PAGE) : welcome());
    } catch (error) {
      if (error.name === "AbortError") return;
      results.set([]);
      status.textContent = "";
      showWork();
      fill(below, trouble(error, () => show(query)));
    }
  }

  return { node, show };
}

function verdict(found, byTime, cut) {
  const fitting = found.filter((result) => !unlikely(result)).length;
  if (!found.length) return [];
  if (found[0].match == null) return [`The ${counted(found.length, "closest picture")}${byTime ? ", earliest first" : ""}. This model cannot tell whether any of them fits.`];
  if (!fitting) return [h("strong.nobody", {}, "Nobody fits."), " The person may not be in these pictures."];
  if (byTime && cut && fitting === found.length) return [`The ${fitting} best, earliest first. More may fit, also from earlier.`];
  return [`${counted(fitting, "picture")} may fit, ${byTime ? "earliest" : "best"} first. They are leads to check.`];
}
