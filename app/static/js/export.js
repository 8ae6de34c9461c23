// Exports the chosen pictures as evidence, after asking for a reference and about bystanders.

import { send } from "./api.js";
import { asking, field, h, toast } from "./dom.js";
import { counted } from "./format.js";
import { forget } from "./work.js";

const DOWNLOAD_MS = 60_000;
// One case often takes several exports. Showing bystanders, unlike this, is asked afresh each time.
let lastReference = "";

// `chosen` has each picture's score, or null, by its id.
export function exportChosen(chosen, description) {
  if (!chosen.size) return toast("First tick the pictures to export.");
  const results = [...chosen].map(([id, score]) => ({ id, score })).sort((one, other) => other.score - one.score);
  const reference = h("input", { maxlength: 200, placeholder: "Such as a case number", value: lastReference });
  const shown = h("input", { type: "checkbox" });
  return asking(`Export ${counted(results.length, "picture")}`, "Download", (signal) => {
    lastReference = reference.value.trim();
    return download({ results, description, reference: lastReference || null, bystanders: shown.checked ? "shown" : "masked" }, signal);
  },
  h("p.quiet", {}, "A ZIP of their pictures, scenes and clips, with a page to print. Each person is boxed, and everyone else is masked."),
  field("Reference, if any", reference),
  h("label.tick", {}, shown, "Show bystanders. This goes on the audit record."),
  h("p.quiet.hint.while-busy", {}, "Preparing it. Masking takes about a second for each scene."));
}

async function download(body, signal) {
  let gone = body.results.map(({ id }) => id);
  try {
    const reply = await send("POST", "/export", body, { signal });
    const href = URL.createObjectURL(await reply.blob());
    h("a", { href, download: "passerby-results.zip" }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
    gone = reply.headers.get("Passerby-Missing")?.split(",").map(Number) ?? [];
  } catch (error) {
    if (error.status !== 404) throw error;
  }
  const left = gone.length > 0 && `Left out: ${counted(gone.length, "picture")} that someone has deleted.`;
  toast(`${counted(body.results.length - gone.length, "picture")} exported. ${left || ""}`, Boolean(left));
  forget(gone);
}
