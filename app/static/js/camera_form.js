// Adds a camera, or changes or removes its settings.

import { call, runsSite, session } from "./api.js";
import { asking, button, confirmed, field, h, select } from "./dom.js";
import { quoted } from "./format.js";

const SOURCES = [["url", "An RTSP stream"], ["folder", "A folder that its recorder writes into"], ["", "Nothing live: only files that are added"]];
const TURNS = [[0, "Not at all"], [90, "90° clockwise"], [180, "180°"], [270, "90° anticlockwise"]];
const addressOf = (name) => `/cameras/${encodeURIComponent(name)}`;

// `camera` is left out for a new one. Tells whether anything was changed.
export async function setUpCamera(camera, { cameras: names, recorder_dir: root }) {
  const text = (value, placeholder, more) => h("input", { value, placeholder, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...more });
  const name = text(camera?.name, "gate-2", { required: true, maxlength: 200 });
  const [url, folder] = [text(camera?.url, "rtsp://user:password@address/stream"), text(camera?.folder, "gate-2")];
  const timezone = text(camera?.timezone, session.timezone, { list: "zones" });
  const [source, rotate] = [select("source", SOURCES), select("rotate", TURNS)];
  const hint = (words) => h("span.quiet.hint", {}, words);
  const fields = {
    url: h("div.stack.tight", {}, field("URL", url), hint(camera?.url ? "Leave it as it is to keep its password. If you change it, type the password again." : "Its password is never shown again.")),
    folder: h("div.stack.tight", {}, field("Folder", folder), hint(root ? `It must lie under ${root}.` : "First start the server with PASSERBY_RECORDER_DIR set to the folder that holds your recorders' folders.")),
  };
  let removed = false;

  function showSource() {
    for (const [kind, input] of Object.entries({ url, folder })) fields[kind].hidden = !(input.required = source.value === kind);
  }

  function save() {
    const wanted = name.value.trim(), chosen = (kind, input) => (source.value === kind ? input.value.trim() : null);
    // Saving would replace that camera's settings unseen.
    const taken = !camera && names.find((other) => other.toLowerCase() === wanted.toLowerCase());
    if (taken) throw new Error(`There is already a camera ${quoted(taken)}. Set it up with the pencil beside its name.`);
    return call("PUT", addressOf(camera?.name ?? wanted), {
      url: chosen("url", url), folder: chosen("folder", folder), timezone: timezone.value.trim() || null, rotate: Number(rotate.value),
    });
  }

  async function remove({ target }) {
    if (!(await confirmed(`Remove ${camera.name}?`, "Its source and settings are forgotten. Its pictures stay, and it is listed for as long as they do.", "Remove"))) return;
    await call("DELETE", addressOf(camera.name));
    removed = true;
    target.closest("dialog").close();
  }

  source.value = camera ? camera.source ?? "" : "url";
  rotate.value = camera?.rotate ?? 0;
  source.addEventListener("change", showSource);
  showSource();
  const saved = await asking(camera ? `Set up ${camera.name}` : "Add a camera", "Save", save,
    !camera && field("Name", name),
    runsSite() && [field("Its pictures come from", source), fields.url, fields.folder],
    h("div.row.fields", {}, field("Time zone of its files", timezone), field("Turn its pictures", rotate)),
    h("datalist", { id: "zones" }, Intl.supportedValuesOf("timeZone").map((value) => h("option", { value }))),
    camera && (runsSite() || !camera.source) && h("div.row", {}, button("Remove this camera", remove, { icon: "bin" })));
  return saved || removed;
}
