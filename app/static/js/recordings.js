// The videos that have been added, with their progress or their outcome.

import { addressOf } from "./address.js";
import { call, get, unfinished } from "./api.js";
import { correctRecording, deleteRecording } from "./changes.js";
import { arrange, button, h, iconButton } from "./dom.js";
import { counted } from "./format.js";
import { butProgress, moveBars, progress } from "./jobs.js";
import { memo, poller } from "./poll.js";
import { moment } from "./time.js";

const PAGE = 20, MOST = 1000;

// A tag's tone and words, and what there is to explain.
function outcome({ status, error }) {
  if (status === "added") return error ? ["rejected", "Added in part", error] : ["added", "Added"];
  if (status === "rejected") return ["rejected", "Not added", error];
  if (status === "unfinished") return ["duplicate", "Unfinished", "Unless a command or its camera is still reading it, add the file again to go on."];
  return ["rejected", status === "failed" ? "Failed" : "Cancelled", `${error ?? ""} Add the file again to go on.`];
}

// `onChange` is called when the recordings' people may have changed.
export function recordingList(onChange) {
  const list = h("ul.outcomes", { "aria-label": "Recordings" });
  const older = button("Show older", () => ((limit = Math.min(2 * limit, MOST)), poll.now()));
  const node = h("div.panel", { hidden: true }), drawn = memo(), poll = poller(node, refresh);
  const then = (action) => async () => (await action()) && poll.now();
  let limit = PAGE, seen;
  node.append(h("h2", {}, "Recordings"), poll.warning, list);

  function row(recording, job) {
    const { id, filename, camera, captured_at: start, items } = recording, [tone, words, why] = outcome(recording);
    const people = counted(items, "person", "people");
    return h("li", {},
      h("span.name", {}, filename, " ", h("span.quiet", {}, [camera ?? "no camera", moment(start) ?? "no time"].join(" · "))),
      h("span.row", {},
        items ? h("a.link", { href: addressOf("gallery", { recording: id }) }, people) : recording.status === "added" && h("span.quiet", {}, people),
        job && unfinished(job)
          ? progress(job, then(() => call("DELETE", `/jobs/${job.id}`)))
          : [why && h("span.quiet", {}, why), h(`span.tag.${tone}`, {}, words)],
        iconButton("pencil", `Correct ${filename}`, then(() => correctRecording(recording))),
        iconButton("bin", `Delete ${filename}`, then(() => deleteRecording(recording)))));
  }

  async function refresh(options) {
    // Jobs first, so that a video that ends between the two is not taken for one that stopped.
    const { jobs } = await get("/jobs", { kind: "footage" }, options);
    const [open, page] = await Promise.all([{ status: "unfinished", limit: MOST }, { limit }].map((query) => get("/recordings", { kind: "video", ...query }, options)));
    // The unfinished come first, in the order in which they are read, however many newer ones there are.
    const recordings = [...new Map([...open.recordings.toReversed(), ...page.recordings].map((recording) => [recording.id, recording])).values()];
    const byId = new Map(jobs.map((job) => [job.id, job]));
    const rows = recordings.map((recording) => {
      const job = byId.get(recording.job_id);
      return drawn(recording.id, [{ ...recording, seconds_read: null }, butProgress(job)], () => row(recording, job));
    });
    arrange(list, page.next_cursor && limit < MOST ? [...rows, drawn("older", 0, () => h("li", {}, older))] : rows);
    moveBars(list, jobs);
    node.hidden = !rows.length;
    const now = JSON.stringify(recordings);
    if (seen && seen !== now) onChange();
    seen = now;
    return jobs.some(unfinished);
  }

  return { node, refresh: poll.now };
}
