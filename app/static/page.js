const [search, signIn, signOut, status, results, template] = [
  "search", "sign-in", "sign-out", "status", "results", "result",
].map((id) => document.getElementById(id));
let latest = 0;

function show(signedIn, message) {
  search.hidden = signOut.hidden = !signedIn;
  signIn.hidden = signedIn;
  status.textContent = message;
  if (!signedIn) results.replaceChildren();
  (signedIn ? search : signIn).elements[0].focus();
}

// Gives the reply's JSON, or shows why there is none.
async function call(path, options) {
  try {
    const reply = await fetch(path, options);
    if (reply.ok) return reply.status === 204 ? {} : await reply.json();
    if (reply.status !== 401) status.textContent = (await reply.json()).detail;
    else if (options?.headers?.Authorization) show(false, "That key is not valid.");
    else show(false, "Open the sign-in link that the server printed, or enter a key.");
  } catch {
    status.textContent = "The server did not answer.";
  }
}

async function enter(key) {
  const headers = { Authorization: `Bearer ${key?.trim().replace(/[^ -~]/g, "?")}` };
  if (key && !(await call("/session", { method: "POST", headers }))) return;
  const gallery = await call("/gallery?limit=1");
  if (!gallery) return;
  show(true, gallery.total
    ? `${gallery.total.toLocaleString()} pictures. Describe what the person wears and carries.`
    : "The gallery is empty. Add pictures with “passerby add FOLDER”, or drawn samples with “./run --drawn”.");
}

function card(result) {
  const item = template.content.cloneNode(true);
  item.querySelector("a").href = result.image_url;
  Object.assign(item.querySelector("img"), { src: result.thumbnail_url, alt: result.filename });
  item.querySelector("strong").textContent = result.score.toFixed(3);
  item.querySelector("span").textContent = result.filename;
  const time = result.captured_at && new Date(result.captured_at).toLocaleString([], { timeZoneName: "short" });
  item.querySelector("small").textContent = [result.camera, time].filter(Boolean).join(", ");
  return item;
}

search.addEventListener("submit", async (event) => {
  event.preventDefault();
  const turn = ++latest;
  status.textContent = "Searching…";
  results.replaceChildren();
  const body = JSON.stringify({ description: search.elements.description.value, top_k: 48 });
  const answer = await call("/search", { method: "POST", headers: { "Content-Type": "application/json" }, body });
  if (!answer || turn !== latest) return;
  results.replaceChildren(...answer.results.map(card));
  status.textContent = `${answer.results.length} closest pictures, best first. They are leads to check.`
    + (answer.truncated ? " The description was too long, so its end was left out." : "");
});

signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  enter(signIn.elements.key.value);
  signIn.reset();
});

signOut.addEventListener("click", async () => {
  if (await call("/session", { method: "DELETE" })) show(false, "Signed out.");
});

function start() {
  // The fragment never reaches the server, and is taken out of the address bar at once.
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  history.replaceState(null, "", location.pathname);
  enter(key);
}
addEventListener("hashchange", start);
start();
