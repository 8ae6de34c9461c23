// Signs in and out, and notices when the session has ended or another tab has replaced it.

import { call, get, session } from "./api.js";
import { button, failure, field, fill, form, h, notice, toast } from "./dom.js";
import { dropWork } from "./work.js";

// How long a shared search waits for its reader to open their sign-in link.
const WAITING_MS = 30 * 60_000;
const otherTabs = new BroadcastChannel("session");

// Null for nobody. It does not say whom this tab expects, so it gives whoever the cookie stands for.
const whoIsSignedIn = () => get("/session", {}, { headers: {} }).catch((error) => (error.status === 401 ? null : Promise.reject(error)));

async function accepted(key) {
  try {
    await call("POST", "/session", undefined, { headers: { Authorization: `Bearer ${key.trim().replace(/[^ -~]/g, "?")}` } });
  } catch (error) {
    if (error.status === 401) return false;
    throw error;
  }
  otherTabs.postMessage("changed");
  return true;
}

// Takes the key out of the address. A link that names no view leads on to where its reader was going.
function keyInLink(previousUrl) {
  const [, view, query] = location.hash.match(/^#?(\/[^?]*\??)?(.*)/s);
  const values = new URLSearchParams(query), key = values.get("key");
  if (key === null) return null;
  values.delete("key");
  const { address, since } = JSON.parse(localStorage.waiting ?? "{}");
  const wanted = (previousUrl && new URL(previousUrl).hash) || (Date.now() - since < WAITING_MS && address) || "";
  history.replaceState(null, "", location.pathname + (view ? `#${view}${values}` : wanted));
  return key;
}

export async function signOut() {
  await call("DELETE", "/session");
  dropWork();
  otherTabs.postMessage("changed");
  location.replace("/");
}

// Calls `onReady` whenever the address changes and someone is signed in. Until then, it has `main` to itself.
export function guard(main, onReady) {
  let ready = false;

  function interrupt(panel) {
    ready = false;
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    document.body.classList.add("signed-out");
    fill(main, panel);
  }

  function askForKey(message) {
    if (location.hash) localStorage.waiting = JSON.stringify({ address: location.hash, since: Date.now() });
    const key = h("input", { name: "key", type: "password", required: true, autocomplete: "current-password" });
    interrupt(form("panel.sign-in", () => enter(key.value, "That key is not valid."),
      h("h1", {}, "Sign in"), h("p.quiet", { role: "status" }, message), field("Key", key), h("button.primary", {}, "Sign in")));
    key.focus();
  }

  async function enter(key, refusal) {
    try {
      const refused = key != null && !(await accepted(key)), caller = await whoIsSignedIn();
      if (!caller) return askForKey(refused ? refusal : "Open the sign-in link that the server printed, or enter a key.");
      if (refused) toast(`${refusal} You are still signed in as ${caller.name}.`, true);
      localStorage.removeItem("waiting");
      // The views were built for someone else.
      if (session.id && session.id !== caller.id) return location.reload();
      Object.assign(session, caller);
    } catch (error) {
      return interrupt(failure(error, () => enter(key, refusal)));
    }
    ready = true;
    document.body.classList.remove("signed-out");
    onReady();
  }

  async function check() {
    const caller = await whoIsSignedIn().catch(() => undefined);
    if (caller === null && ready) askForKey("Your session has ended. Sign in to go on where you were.");
    else if (caller && session.id && caller.id !== session.id) {
      interrupt(notice("alert", "Someone else has signed in", `Another tab signed this browser in as ${caller.name}, so ${session.name} is signed out.`,
        button(`Go on as ${caller.name}`, () => location.reload(), { kind: "primary" })));
    } else if (caller && !ready) await enter();
  }

  function start(event) {
    const key = keyInLink(event?.oldURL);
    if (key === null && ready) onReady();
    else enter(key, "That sign-in link is not valid: its key is wrong or revoked.");
  }

  otherTabs.onmessage = check;
  addEventListener("signedout", check);
  addEventListener("hashchange", start);
  start();
}
