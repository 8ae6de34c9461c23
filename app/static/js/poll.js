// Keeps a part of the page up to date, and says so when it cannot.

import { h } from "./dom.js";
import { timeOfDay } from "./time.js";

const BUSY_MS = 1000, IDLE_MS = 3000, PATIENCE_MS = 15_000;

// `refresh` takes options for `get`, and tells whether a job is under way. It is called for as long as `node` is
// on the page, and `node` has the class "stale" while that fails.
export function poller(node, refresh) {
  const warning = h("p.error", { role: "alert", hidden: true });
  let timer, heard, turn = Promise.resolve();

  async function once() {
    let busy = true;
    try {
      busy = await refresh({ signal: AbortSignal.timeout(PATIENCE_MS) });
      heard = Date.now();
      warning.hidden = true;
    } catch (error) {
      warning.textContent = `${error.message} ${heard ? `This is how things stood at ${timeOfDay(heard)}.` : ""}`;
      warning.hidden = false;
    }
    node.classList.toggle("stale", !warning.hidden);
    clearTimeout(timer);
    timer = setTimeout(() => node.isConnected && now(), busy ? BUSY_MS : IDLE_MS);
  }

  // One at a time, so that an old answer cannot replace a newer one.
  const now = () => (turn = turn.then(once));
  return { warning, now };
}

// Gives a function that makes its nodes again only when its data has changed, so that the keyboard keeps its place.
export function memo() {
  const made = new Map();
  return (key, data, make) => {
    const json = JSON.stringify(data);
    if (made.get(key)?.json !== json) made.set(key, { json, node: make() });
    return made.get(key).node;
  };
}
