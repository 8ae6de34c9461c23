// The admin view: a tab for each of its parts.

import { addressesTab } from "./addresses.js";
import { runsSite } from "./api.js";
import { auditTab } from "./audit.js";
import { failure, fill, h } from "./dom.js";
import { keysTab } from "./keys.js";
import { modelsTab } from "./models.js";

const TABS = { models: ["Models", modelsTab], keys: ["Keys", keysTab], addresses: ["Addresses", addressesTab], audit: ["Audit record", auditTab] };

export function adminView() {
  const node = h("section.narrow"), tabs = runsSite() ? Object.keys(TABS) : ["keys"];

  async function show(query) {
    const name = tabs.find((name) => name === query.get("tab")) ?? tabs[0];
    const body = h("div.stack", {}, h("div.panel.ghost"));
    const links = tabs.map((tab) => h("a", { href: `#/admin?tab=${tab}`, "aria-current": tab === name && "page" }, TABS[tab][0]));
    fill(node, h("nav.tabs", { "aria-label": "Admin" }, links), body);
    await TABS[name][1](body, query).catch((error) => fill(body, failure(error, () => show(query))));
  }

  return { node, show };
}
