// Shows the view that the address names.

import { adminView } from "./admin.js";
import { may, session } from "./api.js";
import { camerasView } from "./cameras.js";
import { fill, h, icon, iconButton, toast } from "./dom.js";
import { quoted } from "./format.js";
import { galleryView } from "./gallery.js";
import { searchView } from "./search.js";
import { guard, signOut } from "./signin.js";
import { limitInWords, zoneNote } from "./time.js";

const VIEWS = {
  search: { label: "Search", role: "viewer", make: searchView },
  gallery: { label: "Gallery", role: "viewer", make: galleryView },
  cameras: { label: "Cameras", role: "viewer", make: camerasView },
  admin: { label: "Admin", role: "admin", make: adminView },
};
const [main, nav, account, footer] = ["main", "nav", "#account", "footer"].map((selector) => document.querySelector(selector));
const root = document.documentElement;

function route() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)/s);
  const name = Object.keys(VIEWS).find((name) => name === path && may(VIEWS[name].role)) ?? "search";
  if (path && path !== name) toast(Object.hasOwn(VIEWS, path) ? "Your key does not open that view." : "That link leads to no view.", true);
  const view = VIEWS[name];
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  view.made ??= view.make();
  view.address = `#/${name}${query ? `?${query}` : ""}`;
  if (main.firstChild !== view.made.node) fill(main, view.made.node);
  showFrame(name);
  view.made.show(new URLSearchParams(query));
}

function showFrame(current) {
  document.title = `${VIEWS[current].label} · Passerby`;
  fill(nav, Object.entries(VIEWS).map(([name, { label, role, address }]) =>
    may(role) && h("a", { href: address ?? `#/${name}`, "aria-current": name === current && "page" }, icon(name), label)));
  fill(account,
    h("span.quiet", { title: session.name }, session.name),
    iconButton("theme", "Switch between light and dark", switchTheme),
    iconButton("leave", "Sign out", signOut));
  footer.textContent = [
    session.cameras && `Your key sees only ${session.cameras.map(quoted).join(", ")}.`,
    session.expires_at && `Your key works until ${limitInWords(session.expires_at, true)}.`,
    zoneNote(),
  ].filter(Boolean).join(" ");
}

function switchTheme() {
  const dark = root.style.colorScheme ? root.style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.style.colorScheme = dark ? "light" : "dark";
}

// A double click is one press. Only the small round buttons, such as Next, are meant to be pressed in a row.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button:not(.round)")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

root.style.colorScheme = localStorage.theme ?? "";
// A reload leaves no dialog open, whatever this entry of the history was made for.
history.replaceState(null, "");
guard(main, route);
