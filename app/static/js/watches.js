// The watches view: the standing searches, and the hits of the one that the address names.

import { addressOf, go } from "./address.js";
import { markSeen, unseenHits } from "./alerts.js";
import { call, get } from "./api.js";
import { arrange, button, confirmed, facts, fill, h, notice } from "./dom.js";
import { exportChosen } from "./export.js";
import { counted, listed, quoted, sought } from "./format.js";
import { grid } from "./grid.js";
import { outageNote } from "./outages.js";
import { memo, poller } from "./poll.js";
import { limitInWords } from "./time.js";
import { openViewer } from "./viewer.js";
import { changeWatch, startWatch } from "./watch_form.js";
import { workOn } from "./work.js";

const PAGE = 48, MOST = 1000;
const STATES = { active: ["added", "Watching"], paused: ["warning", "Paused"], ended: ["duplicate", "Ended"] };
const stateTag = ({ state }) => [h(`span.tag.live.${STATES[state][0]}`, {}, STATES[state][1]), h("span.tag.unknown", {}, "state not known")];

export function watchesView() {
  let wanted, current, shown, limit = PAGE, visits = 0;
  const [list, about, gaps, tools, more, below] = [h("nav.watches", { "aria-label": "Watches" }), h("div.panel"), h("div.stack"), h("div.row"), h("div.below"), h("div.below")];
  const status = h("p.quiet.grow", { role: "status" });
  const chosen = () => workOn(`watch ${current}`).chosen;
  const hits = grid({ label: "Hits", open: (hit) => openViewer(hits, hit, { onCorrect: listAgain }), chosen, onChange: showTools, inOrder: true });
  const newWatch = () => button("New watch", () => startWatch(), { kind: "primary", icon: "plus" });
  const both = h("div.beside", { hidden: true },
    h("div.stack", {}, newWatch(), list), h("div.stack", {}, about, gaps, h("div.row.bar", {}, status, tools), hits.node, more));
  const node = h("section"), drawn = memo(), poll = poller(node, refresh);
  fill(node, poll.warning, both, below);
  addEventListener("hitschanged", () => node.isConnected && unseenHits() && poll.now());

  function showTools() {
    const { size } = chosen();
    fill(tools, (hits.items.length > 0 || size > 0) && [
      button(size ? `Export ${size}` : "Export", () => exportChosen(chosen()), { icon: "download" }),
      button(size ? "Choose none" : "Choose all", () => hits.chooseAll(!size)),
    ]);
  }

  async function end({ id, created_at: past }) {
    if (!(await confirmed("End this watch?", "Nobody more is announced. Its hits are kept.", "End"))) return;
    await call("PATCH", `/watches/${id}`, { expires_at: past });
    await poll.now();
  }

  async function remove({ id }) {
    if (!(await confirmed("Delete this watch?", "Its list of hits goes with it. The pictures stay in the gallery.", "Delete"))) return;
    await call("DELETE", `/watches/${id}`);
    go("watches", {});
  }

  const controls = (watch) => [
    watch.state !== "ended" && [button("Change", async () => (await changeWatch(watch)) && poll.now(), { icon: "pencil" }), button("End", () => end(watch))],
    button("Delete", () => remove(watch), { icon: "bin" }),
  ];

  async function refresh(options) {
    const visit = visits;
    // Those that have not ended are listed however many newer ones there are.
    const pages = await Promise.all([{ ended: false, limit: MOST }, {}].map((query) => get("/watches", query, options)));
    const watches = new Map(pages.flatMap((page) => page.watches).map((watch) => [watch.id, watch]));
    // Another watch has been chosen meanwhile, and its own refresh follows.
    if (visit !== visits) return;
    const asked = wanted ?? [...watches.keys()].find(unseenHits) ?? (watches.has(current) ? current : watches.keys().next().value);
    const watch = watches.get(asked) ?? (asked && await get(`/watches/${asked}`, {}, options).catch((error) => (error.status < 500 ? null : Promise.reject(error))));
    if (watch) await showWatch(watch, options);
    // From here on it stays, so that a hit of another watch does not take the view away.
    if (watch && visit === visits) wanted = watch.id;
    markSeen((id) => !watches.has(id) || (id === watch?.id && node.isConnected && !document.hidden));
    arrange(list, [...watches.values()].map((one) => drawn(one.id, [one, one.id === watch?.id, unseenHits(one.id)], () => entry(one, one.id === watch?.id))));
    both.hidden = !watch;
    drawn("none", [Boolean(watch), asked], () => fill(below, !watch && (asked
      ? notice("bell", "There is no such watch", "It has been deleted, or it is someone else's.", button("Show the others", () => go("watches", {})))
      : notice("bell", "Nobody is being watched for", "A watch is a standing search. It tells you as soon as someone who fits is seen.", newWatch()))));
  }

  async function showWatch(watch, options) {
    const during = { cameras: watch.cameras, since: watch.created_at, until: watch.expires_at };
    // Each listing of hits goes on the audit record, so they are asked for only when they have changed.
    const version = `${[watch.id, watch.hits, watch.last_hit_at, limit]}`;
    const [page, missed] = await Promise.all([version !== shown && get(`/watches/${watch.id}/hits`, { limit }, options), get("/outages", during, options)]);
    [current, shown] = [watch.id, version];
    drawn("about", { ...watch, hits: null, last_hit_at: null, up_to_date: null }, () => fill(about, description(watch), h("div.row", {}, controls(watch))));
    drawn("gaps", missed, () => fill(gaps, outageNote(missed.outages, missed.more)));
    drawn("verdict", verdict(watch), () => fill(status, verdict(watch)));
    if (!page) return;
    hits.set(page.hits);
    showTools();
    fill(more, page.next_cursor && limit < MOST && button("Show older", () => ((limit = Math.min(2 * limit, MOST)), poll.now())));
  }

  function listAgain() {
    shown = null;
    return poll.now();
  }

  function show(query) {
    visits += 1;
    wanted = Number(query.get("id")) || null;
    if (wanted !== current) limit = PAGE;
    return listAgain();
  }

  return { node, show };
}

function verdict({ hits, state, up_to_date: upToDate }) {
  const found = hits ? `${counted(hits, "hit")}, newest first. They are leads to check.` : `Nobody who fits ${state === "ended" ? "was seen" : "has been seen yet"}.`;
  return upToDate ? found : `${found} The latest pictures have yet to be looked at.`;
}

const entry = (watch, open) => h("a", { href: addressOf("watches", { id: watch.id }), "aria-current": open && "true" },
  watch.like.length > 0 && h("img", { src: `/gallery/${watch.like[0]}/thumbnail`, alt: "" }),
  h("strong", {}, sought(watch)), watch.reason && h("span.quiet", {}, watch.reason),
  h("span.row", {}, stateTag(watch), h("span.quiet.grow", {}, counted(watch.hits, "hit")), unseenHits(watch.id) > 0 && h("span.count", {}, `${unseenHits(watch.id)} new`)));

function description(watch) {
  const { excluded = [], ignored = [] } = watch.understood ?? {};
  return [
    h("div.row", {},
      h("span.row.thumbnails", {}, watch.like.map((id) => h("span.thumbnail", {}, h("img", { src: `/gallery/${id}/thumbnail`, alt: `Picture ${id}` })))),
      h("h2.grow", {}, sought(watch)), stateTag(watch)),
    watch.notice && h("p.gaps", {}, watch.notice),
    facts([
      ["Reason", watch.reason],
      ["Without", excluded.map(quoted).join(", ")],
      ...ignored.map(({ phrase, reason }) => ["Left out", `${quoted(phrase)}: ${reason}`]),
      ["Cameras", `${watch.cameras ? listed(watch.cameras) : "All"}${watch.unknown_cameras.length ? `. There is no camera ${watch.unknown_cameras.map(quoted).join(" or ")}.` : ""}`],
      ["Least match", `${Math.round(100 * watch.min_match)}%`],
      ["Started", `${limitInWords(watch.created_at)}, by ${watch.owner}`],
      [watch.state === "ended" ? "Ended" : "Ends", limitInWords(watch.expires_at)],
    ]),
  ];
}
