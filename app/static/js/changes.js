// Deletes and corrects pictures, after a dialog that shows and names exactly which.

import { call, get, pack } from "./api.js";
import { asking, confirmed, field, h, select, toast } from "./dom.js";
import { inWords } from "./filters.js";
import { counted } from "./format.js";
import { plain } from "./messages.js";
import { timeField, zoneNote } from "./time.js";
import { forget } from "./work.js";

// Ids go in the URL, which proxies limit to about 8 KB.
const IDS_AT_ONCE = 400, PREVIEWS = 12;
const UNITS = [[3600, "hours"], [60, "minutes"], [1, "seconds"], [86400, "days"]];
const FOR_GOOD = "Their files and labels are erased, and they are painted out of stored scenes. This cannot be undone.";

// A selection has the `queries` that name its pictures to the server, how many they are, and a few to show.
function chosen(ids) {
  const queries = [];
  for (let at = 0; at < ids.length; at += IDS_AT_ONCE) queries.push({ ids: ids.slice(at, at + IDS_AT_ONCE) });
  return { queries, count: ids.length, shown: ids.slice(0, PREVIEWS), words: counted(ids.length, "picture") };
}

// Those up to the newest that the user has seen. What has arrived since is left alone.
async function passing(filters, newest) {
  const query = { ...filters, max_id: newest }, { items, total } = await get("/gallery", { ...query, limit: PREVIEWS });
  const words = `${counted(total, "picture")} (${inWords(filters).join(", ")})`;
  return { queries: [{ ...query, expected: total }], count: total, shown: items.map((item) => item.id), words };
}

async function recorded({ id, filename }) {
  const { items, total } = await get("/gallery", { recording: id, limit: PREVIEWS });
  const words = `${filename} and everyone in it`;
  return { path: `/recordings/${id}`, queries: [{}], count: total, shown: items.map((item) => item.id), words };
}

const preview = ({ shown, count }) => h("div.row.thumbnails", {},
  shown.map((id) => h("span.thumbnail", {}, h("img", { src: `/gallery/${id}/thumbnail`, alt: "" }))),
  count > shown.length && h("span.quiet", {}, `and ${(count - shown.length).toLocaleString()} more`));

async function apply(method, { path = "/gallery", queries, count }, body) {
  const replies = [];
  for (const query of queries) replies.push(await call(method, `${path}?${pack(query)}`, body));
  const sum = (name) => replies.reduce((total, reply) => total + (reply[name] ?? 0), 0);
  const done = method === "DELETE" ? "deleted" : "corrected";
  const notes = [
    method === "DELETE" && sum(done) < count && `Someone had already deleted ${count - sum(done)}.`,
    sum("undated") > 0 && `${sum("undated")} had no time to move.`,
    ...replies.flatMap((reply) => reply.files ?? []).map((file) => file.error && `${file.filename}: ${plain(file)}`),
  ].filter(Boolean);
  toast([`${counted(sum(done), "picture")} ${done}.`, ...notes].join(" "), notes.length > 0);
  return true;
}

async function erase(selection) {
  return (await confirmed(`Delete ${selection.words}?`, FOR_GOOD, "Delete", preview(selection))) && apply("DELETE", selection);
}

const correct = (selection, present) =>
  askCorrection(`Correct ${selection.words}`, (body) => apply("PATCH", selection, body), present, preview(selection));

// Each of these tells whether it was done.
export const deleteItems = async (ids) => (await erase(chosen(ids))) && (forget(ids), true);
export const deletePassing = async (filters, newest) => erase(await passing(filters, newest));
export const correctItems = (ids, present) => correct(chosen(ids), present);
export const correctPassing = async (filters, newest) => correct(await passing(filters, newest));

export const deleteRecording = async (recording) => erase(await recorded(recording));
export const correctRecording = async (recording) => correct(await recorded(recording), recording);

// `present` is the record of a single picture or recording. Only what the user changes is sent.
function askCorrection(title, save, present = {}, evidence = null) {
  const camera = h("input", { maxlength: 200, value: present.camera, placeholder: "As it is" });
  const time = timeField("Set the time to", { seconds: true });
  const [shift, unit] = [h("input", { type: "number", step: "any", placeholder: "Such as 1 or -1" }), select("unit", UNITS)];
  const inVideo = present.kind === "video" || present.source?.seconds != null;
  const detect = select("detect", [["", "As it is"], ["always", "Cut the people out"], ["never", "Take it as one person"]]);
  time.set(present.captured_at);
  const timeAtFirst = time.read();

  function changes() {
    const body = {}, name = camera.value.trim(), at = time.read();
    if ((present.camera && !name) || (timeAtFirst && !at)) throw new Error("A camera or a time can be changed, but not taken away.");
    if (name !== (present.camera ?? "")) body.camera = name;
    if (at !== timeAtFirst) body.captured_at = at;
    if (Number(shift.value)) body.shift_seconds = shift.value * unit.value;
    if ("captured_at" in body && body.shift_seconds) throw new Error("Either set the time or move it.");
    if (detect.value && Object.keys(body).length) throw new Error("Change how a file is taken on its own, since that makes new pictures.");
    if (detect.value) return { detect: detect.value };
    if (!Object.keys(body).length) throw new Error("Nothing has been changed.");
    return body;
  }

  return asking(title, "Correct", () => save(changes()),
    evidence, field("Camera", camera), time.node,
    h("div.row.fields", {}, field("Or move the time by", shift), field("Unit", unit)),
    !inVideo && field("How a still picture's file is taken", detect),
    h("p.quiet.hint", {}, zoneNote()));
}
