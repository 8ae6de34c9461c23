// The addresses that the hits of watches are sent to.

import { call, get } from "./api.js";
import { cameraChoice } from "./choice.js";
import { asking, button, confirmed, field, fill, h, iconButton, table, toast } from "./dom.js";
import { counted, quoted } from "./format.js";
import { memo, poller } from "./poll.js";
import { moment } from "./time.js";

const pathOf = (name) => `/admin/addresses/${encodeURIComponent(name)}`;

export async function addressesTab(body) {
  const list = h("div.stack"), drawn = memo(), poll = poller(body, refresh);
  let addresses = [];

  async function edit(address) {
    const name = h("input", { required: true, maxlength: 200, placeholder: "control room", value: address?.name });
    const url = h("input", { required: !address, autocomplete: "off", autocapitalize: "off", spellcheck: "false", placeholder: address ? "As it is" : "mailtos://user:password@example.com" });
    const cameras = cameraChoice("Hits from these cameras. With none ticked, from all");

    function save() {
      const wanted = name.value.trim();
      if (!address && addresses.some((other) => other.name.toLowerCase() === wanted.toLowerCase())) throw new Error(`There is already an address ${quoted(wanted)}.`);
      return call("PUT", pathOf(wanted), { url: url.value.trim() || undefined, cameras: cameras.ticked().length ? cameras.ticked() : null });
    }

    cameras.tick(address?.cameras ?? []);
    await cameras.load();
    const saved = await asking(address ? `Change ${address.name}` : "Add an address", "Save", save,
      !address && field("Name", name), field("URL", url),
      h("p.quiet.hint", {}, "An Apprise URL, such as mailtos://, ntfys://, tgram://, slack:// or jsons:// for a webhook. It is never shown again."), cameras.node);
    if (saved) await poll.now();
  }

  async function test({ name }) {
    await call("POST", `${pathOf(name)}/test`);
    toast(`A test has been sent to ${name}.`);
  }

  async function remove({ name }) {
    if (!(await confirmed(`Remove ${name}?`, "No more hits are sent there.", "Remove"))) return;
    await call("DELETE", pathOf(name));
    await poll.now();
  }

  const row = (address) => [
    h("div.wraps", {}, h("strong", {}, address.name), address.error && h("p.error", {}, address.error)), address.service,
    h("div.wraps", {}, address.cameras?.join(", ") ?? "All"),
    [moment(address.last_sent_at) ?? "Nothing yet", " ", address.waiting > 0 && h("span.tag.warning", {}, `${counted(address.waiting, "hit")} waiting`)],
    h("div.row.end", {}, button("Send a test", () => test(address)),
      iconButton("pencil", `Change ${address.name}`, () => edit(address)), iconButton("bin", `Remove ${address.name}`, () => remove(address))),
  ];

  async function refresh(options) {
    ({ addresses } = await get("/admin/addresses", {}, options));
    drawn("list", addresses, () => fill(list, addresses.length > 0 && table(["Name", "Service", "Cameras", "Last sent", ""], addresses.map(row))));
  }

  await poll.now();
  fill(body, poll.warning, h("div.panel", {},
    h("div.row", {}, h("h2.grow", {}, "Addresses"), button("Add an address", () => edit(), { kind: "primary", icon: "plus" })),
    h("p.quiet", {}, "Every hit of a watch is sent to these, whoever started the watch and whether or not a page is open."), list));
}
