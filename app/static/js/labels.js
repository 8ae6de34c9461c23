import { call, pack } from "./api.js";
import { button, chooser, toast } from "./dom.js";
import { counted } from "./format.js";

async function importLabels([file]) {
  const { labelled } = await call("POST", "/labels", pack({ file }, new FormData()));
  toast(`${counted(labelled, "picture")} labelled.`);
}

export const labelsChooser = () =>
  chooser((choose) => button("Import labels", choose, { icon: "upload" }), { accept: ".csv,.tsv,.txt,.jsonl", "aria-label": "Labels to import" }, importLabels);
