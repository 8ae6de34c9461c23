import { send } from "./api.js";
import { h, toast } from "./dom.js";
import { counted } from "./format.js";
import { forget } from "./work.js";

const DOWNLOAD_MS = 60_000;

// `chosen` has each picture's score, or null, by its id.
export async function exportChosen(chosen, description) {
  const results = [...chosen].map(([id, score]) => ({ id, score })).sort((one, other) => other.score - one.score);
  let gone = [...chosen.keys()];
  try {
    const reply = await send("POST", "/export", { results, description });
    const href = URL.createObjectURL(await reply.blob());
    h("a", { href, download: "passerby-results.zip" }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
    gone = reply.headers.get("Passerby-Missing")?.split(",").map(Number) ?? [];
  } catch (error) {
    if (error.status !== 404) throw error;
  }
  const left = gone.length > 0 && `Left out: ${counted(gone.length, "picture")} that someone has deleted.`;
  toast(`${counted(results.length - gone.length, "picture")} exported. ${left || ""}`, Boolean(left));
  forget(gone);
}
