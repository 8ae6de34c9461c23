// The audit record.

import { go } from "./address.js";
import { get } from "./api.js";
import { button, field, fill, form, h, icon, select, table } from "./dom.js";
import { counted } from "./format.js";
import { moment, timeField } from "./time.js";
import { openViewer } from "./viewer.js";

const PAGE = 50, PICTURES_AT_FIRST = 8, PICTURES_AT_ONCE = 200;
const ACTIONS = [
  "search", "explain", "embed", "view", "trail", "export", "upload", "delete", "delete_recording", "correct", "label", "feedback",
  "create_watch", "change_watch", "end_watch", "pause_watch", "delete_watch", "hit", "view_hits", "notify", "notify_failed", "set_address", "test_address", "remove_address",
  "set_camera", "remove_camera", "activate", "add_model", "remove_model", "request_retrain", "request_activate", "request_footage", "cancel_job",
  "create_key", "revoke_key", "sign_in", "sign_out",
];
// The details that are lists of pictures, and what the page calls them.
const PICTURES = { ids: "pictures", like: "like", unlike: "not like" };
const FILTERS = ["actor", "action", "words", "item", "since", "until"];
const spoken = (name) => name.replaceAll("_", " ");

function thumbnail(id) {
  const open = async () => {
    const item = await get(`/gallery/${id}`);
    openViewer({ items: [item] }, item, {});
  };
  const shown = h("button.thumbnail", { type: "button", title: `Picture ${id}`, "aria-label": `Open picture ${id}`, onclick: open },
    h("img", { src: `/gallery/${id}/thumbnail`, loading: "lazy", alt: "", onerror: () => shown.replaceWith(erased(id)) }), h("span", {}, id));
  return shown;
}

const erased = (id) => h("span.thumbnail.quiet", { title: `Picture ${id} has been deleted` }, icon("bin"), h("span", {}, id));

function pictures(ids, show, count = PICTURES_AT_FIRST) {
  const rest = ids.slice(count);
  const more = button(`${counted(rest.length, "more", "more")}`, () => more.replaceWith(...pictures(rest, show, PICTURES_AT_ONCE)));
  return [...ids.slice(0, count).map(show), ...(rest.length ? [more] : [])];
}

function detail(action, name, value) {
  const label = h("span.quiet", {}, `${PICTURES[name] ?? spoken(name)} `);
  if (name in PICTURES) return h("span.row.thumbnails", {}, label, pictures(value, action === "delete" ? erased : thumbnail));
  if (["since", "until", "captured_at", "expires_at"].includes(name)) return h("span", {}, label, moment(value));
  return h("span", {}, label, inWords(value));
}

function inWords(value) {
  if (Array.isArray(value)) return value.map(inWords).join(", ");
  if (value && typeof value === "object") return Object.entries(value).map(([name, inner]) => `${name}: ${inWords(inner)}`).join(", ");
  return value === true ? "yes" : `${value}`;
}

const row = ({ at, actor, action, detail: details }) => [
  moment(at), h("div.wraps", {}, actor), h("span.tag", {}, spoken(action)),
  h("div.detail", {}, Object.entries(details).map(([name, value]) => value != null && detail(action, name, value))),
];

export async function auditTab(body, query) {
  const filters = Object.fromEntries(FILTERS.map((name) => [name, query.get(name)]));
  const [list, rows] = [h("div.stack"), []];
  const [since, until] = [timeField("From"), timeField("To", { end: true })];
  const action = select("action", [["", "Anything"], ...ACTIONS.map((name) => [name, spoken(name)])]);
  const text = (name, placeholder) => h("input", { name, maxlength: 200, placeholder, value: filters[name] });
  const picture = h("input", { type: "number", min: 1, placeholder: "Its id", value: filters.item });

  async function load(cursor) {
    const page = await get("/admin/audit", { ...filters, cursor, limit: PAGE });
    rows.push(...page.entries.map(row));
    fill(list, rows.length ? table(["When", "Who", "Did", "Detail"], rows) : h("p.quiet", {}, "Nothing on record matches."),
      page.next_cursor && button("Show older", () => load(page.next_cursor)));
  }

  const apply = ({ actor, words }) => go("admin", {
    tab: "audit", actor: actor.value.trim(), action: action.value, words: words.value.trim(), item: picture.value, since: since.read(), until: until.read(),
  });
  action.value = filters.action ?? "";
  since.set(filters.since);
  until.set(filters.until);
  await load().catch((error) => (error.status === 422 ? fill(list, h("p.error", { role: "alert" }, error.message)) : Promise.reject(error)));
  fill(body, h("div.panel", {},
    h("h2", {}, "Audit record"),
    form("row.fields", apply,
      field("Who", text("actor", "A key's name")), field("Did", action), field("Words", text("words", "From a description")), field("Picture", picture),
      since.node, until.node, h("button.plain", {}, "Filter")),
    list));
}
