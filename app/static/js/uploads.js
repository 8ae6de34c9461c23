// Takes dropped or chosen files, sends them, and shows what became of each.

import { session, upload } from "./api.js";
import { button, chooser, field, h, icon, reporting, select } from "./dom.js";
import { counted } from "./format.js";
import { labelsChooser } from "./labels.js";
import { plain } from "./messages.js";
import { timeField } from "./time.js";

// Hidden names, and where systems keep deleted files, old copies and previews. The command line leaves out the same.
const LITTER = new RegExp("^(\\..*|\\$recycle\\.bin|recycler|recycled|[#@]recycle|network trash folder|system volume information"
  + "|[#~]snapshot|@recently-snapshot|@gmt-.*|@eadir|@__thumb|__macosx|thumbs\\.db|ehthumbs\\.db|desktop\\.ini)$", "i");
const BATCH_FILES = 16, BATCH_BYTES = 32 << 20;
const ONE_TO_A_BATCH = ["video", "given", "camera", "detect", "skipErased"];
const WORDS = { added: "Added", duplicate: "Already there", rejected: "Not added", video: "Sent as a recording", skipped: "Passed over", erased: "Deleted earlier" };
const ONE_TIME = "One time cannot be the start of several videos. Clear the time, or add them one by one.";

// Only a first guess. The server tells by content, and a file that went the wrong way is sent again.
const seemsVideo = (file) => file.type.startsWith("video/") || (!file.type.startsWith("image/") && file.size > BATCH_BYTES);

// Gives each file's path with the file, or with the error that reading it gave.
async function* filesUnder(entry) {
  const path = entry.fullPath.slice(1);
  try {
    if (entry.isFile) return yield [path, await new Promise((...ends) => entry.file(...ends))];
    const reader = entry.createReader();
    // A folder is listed a hundred entries at a time.
    for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
      for (const child of some) yield* filesUnder(child);
    }
  } catch (error) {
    yield [path, error];
  }
}

// The first folder inside the one that was given, or else that one itself.
const folderCamera = (parts) => (parts.length > 2 ? parts[1] : parts.length > 1 ? parts[0] : null);

export function uploader(onAdded, onVideo) {
  const camera = h("input", { maxlength: 200, placeholder: session.cameras?.[0] ?? "gate-2", value: session.cameras?.length === 1 && session.cameras[0] });
  const fromFolder = h("input", { type: "checkbox", onchange: () => (camera.disabled = fromFolder.checked) });
  const time = timeField("Time, if not the file's own", { seconds: true });
  const detect = select("detect", [["auto", "Unless it is a crop"], ["always", "Always"], ["never", "Never"]]);
  const [bar, summary, outcomes] = [h("progress", { "aria-label": "Files sent" }), h("p.grow"), h("ul.outcomes", { "aria-label": "Files" })];
  const report = h("div.stack", { hidden: true }, h("div.row", {}, summary, bar), outcomes);
  const counts = Object.fromEntries(Object.keys(WORDS).map((status) => [status, 0])), queue = [];
  let expected = 0, sending = false;
  const chosen = (files) => take(files.map((file) => [file.webkitRelativePath || file.name, file]));
  const node = h("div.panel.drop", {},
    h("div.row", {},
      icon("upload"), h("div.grow", {}, h("strong", {}, "Drop pictures, folders or videos here"), h("p.quiet", {}, "People are found in scenes and followed through videos.")),
      chooser((choose) => button("Choose files", choose, { kind: "primary" }), { multiple: true, "aria-label": "Files to add" }, chosen),
      chooser((choose) => button("Choose a folder", choose), { webkitdirectory: true }, chosen), labelsChooser()),
    h("div.row.fields", {},
      field("Camera", camera),
      h("label.chip", { title: "Each folder inside the one that you add is a camera." }, fromFolder, "Camera from folder"),
      time.node, field("Look for people", detect)),
    report);

  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!node.isConnected || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      node.classList.toggle("over", type === "dragover");
      if (type === "drop") reporting(dropped)([...event.dataTransfer.items].map((item) => item.webkitGetAsEntry?.() ?? item.getAsFile()));
    });
  }
  addEventListener("beforeunload", (event) => sending && event.preventDefault());

  async function dropped(entries) {
    const found = [];
    for (const entry of entries.filter(Boolean)) {
      if (entry instanceof File) found.push([entry.name, entry]);
      else for await (const file of filesUnder(entry)) found.push(file);
    }
    await take(found);
  }

  function tally(sent = 0) {
    const done = Object.values(counts).reduce((sum, count) => sum + count);
    report.hidden = false;
    Object.assign(bar, { max: expected, value: done + sent, hidden: done === expected });
    summary.textContent = `${done.toLocaleString()} of ${counted(expected, "file")}: `
      + Object.entries(counts).filter(([, count]) => count).map(([status, count]) => `${count.toLocaleString()} ${WORDS[status].toLowerCase()}`).join(", ");
  }

  function settle(entry, { status, ids, error, code }) {
    const again = (changes) => () => {
      counts[status] -= 1;
      row.remove();
      return enqueue([{ ...entry, ...changes }]);
    };
    const row = h("li", {}, h("span.name", {}, entry.name), h("span.row", {},
      h("span.quiet", {}, error ?? (ids && counted(ids.length, "person", "people"))),
      code === "nobody_found" && button("Take it as one person", again({ detect: "never" })),
      status === "erased" && button("Add it again", again({ skipErased: false })),
      h(`span.tag.${status}`, {}, WORDS[status])));
    counts[status] += 1;
    // What needs attention stays on top.
    outcomes[["rejected", "erased"].includes(status) ? "prepend" : "append"](row);
    tally();
  }

  async function take(files) {
    // `given` is shared by all these files, and notes whether its time has gone to a video.
    const given = { time: time.read(), used: false };
    const entries = files.map(([name, file]) => {
      const parts = name.split("/");
      const skip = file instanceof File ? parts.slice(1).some((part) => LITTER.test(part)) && "It is hidden, or in a recycle bin, a snapshot or a store of thumbnails." : "It cannot be read.";
      return {
        name, file, skip, given, video: !skip && seemsVideo(file), detect: detect.value,
        camera: fromFolder.checked ? folderCamera(parts) : camera.value.trim(),
        // Adding a folder again must not bring back who was deleted from it.
        skipErased: parts.length > 1,
      };
    });
    if (given.time && entries.filter((entry) => entry.video).length > 1) throw new Error(ONE_TIME);
    expected += entries.length;
    for (const entry of entries) if (entry.skip) settle(entry, { status: "skipped", error: entry.skip });
    await enqueue(entries.filter((entry) => !entry.skip));
  }

  async function enqueue(entries) {
    for (const entry of entries) queue.push(entry);
    tally();
    if (sending) return;
    sending = true;
    while (queue.length) await send(nextBatch());
    sending = false;
    onAdded();
  }

  function nextBatch() {
    const [first] = queue;
    let count = 1, bytes = first.file.size;
    const fits = (next) => next && ONE_TO_A_BATCH.every((name) => next[name] === first[name]) && (bytes += next.file.size) < BATCH_BYTES;
    while (!first.video && count < BATCH_FILES && fits(queue[count])) count += 1;
    return queue.splice(0, count);
  }

  async function send(batch) {
    const [{ video, given, camera, detect, skipErased }] = batch, files = batch.map(({ file, name }) => new File([file], name));
    const origin = { camera, captured_at: given.time };
    // Sending pictures is only the first part of the wait.
    const progress = (share) => tally((video ? 1 : 0.3) * share * batch.length);
    let results;
    try {
      if (video && given.time && given.used) throw new Error(ONE_TIME);
      if (video) {
        await upload("/gallery/footage", { ...origin, file: files[0] }, progress);
        given.used = true;
        results = [{ status: "video" }];
        onVideo();
      } else results = (await upload("/gallery", { ...origin, detect, skip_erased: skipErased, files }, progress)).files;
    } catch (error) {
      results = batch.map(() => ({ status: "rejected", error: error.message, code: error.code }));
    }
    batch.forEach((entry, at) => {
      const result = results[at];
      if (!entry.resent && result.code === (video ? "is_picture" : "is_video")) queue.unshift({ ...entry, video: !video, resent: true });
      else settle(entry, { ...result, error: plain(result) });
    });
  }

  return node;
}
