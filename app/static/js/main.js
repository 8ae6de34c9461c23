// Shows the view that the address names.

import { adminView } from "./admin.js";
import { listenForHits, unseenHits } from "./alerts.js";
import { may, session } from "./api.js";
import { camerasView } from "./cameras.js";
import { fill, h, icon, iconButton, toast } from "./dom.js";
import { quoted } from "./format.js";
import { galleryView } from "./gallery.js";
import { searchView } from "./search.js";
import { guard, signOut } from "./signin.js";
import { limitInWords, zoneNote } from "./time.js";
import { trailView } from "./trail.js";
import { watchesView } from "./watches.js";

const VIEWS = {
  search: { label: "Search", icon: "search", role: "viewer", make: searchView },
  // It starts from a picture, so it is listed only once there is one to go back to.
  trail: { label: "Trail", icon: "trail", role: "viewer", make: trailView, unlisted: true },
  watches: { label: "Watches", icon: "bell", role: "viewer", make: watchesView },
  gallery: { label: "Gallery", icon: "gallery", role: "viewer", make: galleryView },
  cameras: { label: "Cameras", icon: "camera", role: "viewer", make: camerasView },
  admin: { label: "Admin", icon: "admin", role: "admin", make: adminView },
};
const [main, nav, account, footer] = ["main", "nav", "#account", "footer"].map((selector) => document.querySelector(selector));
const root = document.documentElement, unseen = h("span.count", { "aria-hidden": "true" });
let current;

function route() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)/s);
  const name = Object.keys(VIEWS).find((name) => name === path && may(VIEWS[name].role)) ?? "search";
  if (path && path !== name) toast(Object.hasOwn(VIEWS, path) ? "Your key does not open that view." : "That link leads to no view.", true);
  const view = VIEWS[name];
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  view.made ??= view.make();
  view.address = `#/${name}${query ? `?${query}` : ""}`;
  if (main.firstChild !== view.made.node) fill(main, view.made.node);
  current = name;
  showFrame();
  listenForHits();
  view.made.show(new URLSearchParams(query));
}

// The title has the count too, for a tab that is in the background.
function showUnseenHits() {
  const count = unseenHits();
  Object.assign(unseen, { textContent: count, hidden: !count });
  document.title = `${count ? `(${count}) ` : ""}${VIEWS[current].label} · Passerby`;
}

function showFrame() {
  showUnseenHits();
  fill(nav, Object.entries(VIEWS).map(([name, view]) => may(view.role) && (view.address || !view.unlisted)
    && h("a", { href: view.address ?? `#/${name}`, "aria-current": name === current && "page" }, icon(view.icon), view.label, name === "watches" && unseen)));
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

addEventListener("hitschanged", showUnseenHits);
root.style.colorScheme = localStorage.theme ?? "";
// A reload leaves no dialog open, whatever this entry of the history was made for.
history.replaceState(null, "");
guard(main, route);
