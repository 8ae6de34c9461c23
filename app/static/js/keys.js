// Keys: make, list and revoke.

import { call, get, session } from "./api.js";
import { cameraChoice } from "./choice.js";
import { button, confirmed, copy, field, fill, form, h, select, table } from "./dom.js";
import { day, limitInWords, timeField } from "./time.js";

const ROLES = [["viewer", "Viewer: searches"], ["editor", "Editor: also changes the gallery"], ["admin", "Admin: everything"]];

export async function keysTab(body) {
  const [made, list] = [h("div.stack"), h("div.panel")];
  const cameras = cameraChoice(`Only these cameras. With none ticked, it sees all${session.cameras ? " of yours" : ""}`);
  const expiry = timeField(session.expires_at ? "Expires, if sooner than yours" : "Expires, if ever", { end: true });

  async function create({ name, role }) {
    const limits = { cameras: cameras.ticked().length ? cameras.ticked() : null, expires_at: expiry.read() };
    const { key } = await call("POST", "/admin/keys", { name: name.value, role: role.value, ...limits });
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
      h("strong.wraps", {}, key.name), key.role, h("div.wraps", {}, key.cameras?.join(", ") ?? "All"),
      key.id, day(key.created_at), limitInWords(key.expires_at, true) ?? "Never",
      h("div.row.end", {}, key.revoked_at ? h("span.tag.rejected", {}, "Revoked")
        : Date.parse(key.expires_at) < Date.now() ? h("span.tag", {}, "Expired")
        : button("Revoke", () => revoke(key))),
    ]);
    fill(list, h("h2", {}, "Keys"), rows.length
      ? table(["Name", "Role", "Cameras", "Id", "Made", "Expires", ""], rows)
      : h("p.quiet", {}, "There is only the admin key. Give each person one of their own, so that the audit record names them."));
  }

  await Promise.all([refresh(), cameras.load()]);
  fill(body, form("panel", create,
    h("h2", {}, "New key"),
    h("div.row.fields", {}, field("Name", h("input", { name: "name", required: true, maxlength: 200, placeholder: "front desk" })), field("Role", select("role", ROLES)), expiry.node),
    cameras.node, h("div.row", {}, h("button.primary", {}, "Make key")),
    made), list);
}
