// Keys: make, list and revoke.

import { call, get } from "./api.js";
import { button, confirmed, copy, field, fill, form, h, select, table } from "./dom.js";
import { moment } from "./time.js";

const ROLES = [["viewer", "Viewer: searches"], ["editor", "Editor: also changes the gallery"], ["admin", "Admin: everything"]];

export async function keysTab(body) {
  const [made, list] = [h("div.stack"), h("div.panel")];

  async function create({ name, role }) {
    const { key } = await call("POST", "/admin/keys", { name: name.value, role: role.value });
    name.value = "";
    fill(made, h("p", {}, "Copy it now: it cannot be shown again."), h("div.row", {},
      h("code.grow", {}, key),
      button("Copy key", () => copy(key, "The key is copied.")),
      button("Copy sign-in link", () => copy(`${location.origin}/#key=${key}`, "The link is copied."), { icon: "link" })));
    await refresh();
  }

  async function revoke(key) {
    if (!(await confirmed(`Revoke the key of ${key.name}?`, "It stops working at once.", "Revoke"))) return;
    await call("DELETE", `/admin/keys/${key.id}`);
    await refresh();
  }

  async function refresh() {
    const rows = (await get("/admin/keys")).keys.map((key) => [
      h("strong.wraps", {}, key.name), key.role, key.id, moment(key.created_at),
      h("div.row.end", {}, key.revoked_at ? h("span.tag.rejected", {}, "Revoked") : button("Revoke", () => revoke(key))),
    ]);
    fill(list, h("h2", {}, "Keys"), rows.length
      ? table(["Name", "Role", "Id", "Made", ""], rows)
      : h("p.quiet", {}, "There is only the admin key. Give each person one of their own, so that the audit record names them."));
  }

  await refresh();
  fill(body, form("panel", create,
    h("h2", {}, "New key"),
    h("div.row.fields", {}, field("Name", h("input", { name: "name", required: true, maxlength: 200, placeholder: "front desk" })), field("Role", select("role", ROLES)), h("button.primary", {}, "Make key")),
    made), list);
}
