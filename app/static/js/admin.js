// The admin view: a tab for each of its parts.

import { auditTab } from "./audit.js";
import { failure, fill, h } from "./dom.js";
import { keysTab } from "./keys.js";
import { modelsTab } from "./models.js";

const TABS = { models: ["Models", modelsTab], keys: ["Keys", keysTab], audit: ["Audit record", auditTab] };

export function adminView() {
  const node = h("section");

  async function show(query) {
    const name = Object.keys(TABS).find((name) => name === query.get("tab")) ?? "models";
    const body = h("div.stack", {}, h("div.panel.ghost"));
    const links = Object.entries(TABS).map(([tab, [label]]) => h("a", { href: `#/admin?tab=${tab}`, "aria-current": tab === name && "page" }, label));
    fill(node, h("nav.tabs", { "aria-label": "Admin" }, links), body);
    await TABS[name][1](body, query).catch((error) => fill(body, failure(error, () => show(query))));
  }

  return { node, show };
}
