// Calls to the service, and what is known of whoever is signed in.

import { plain } from "./messages.js";

const ROLES = ["viewer", "editor", "admin"];
export const session = {};
export const may = (role) => ROLES.indexOf(session.role) >= ROLES.indexOf(role);
// What concerns every camera at once is closed to an admin who is limited to some.
export const runsSite = () => may("admin") && !session.cameras;

// Lists become repeated names, and what is empty is left out.
export function pack(values, into = new URLSearchParams()) {
  for (const [name, value] of Object.entries(values)) {
    for (const each of [value].flat()) if (each != null && each !== "") into.append(name, each);
  }
  return into;
}

// All tabs share one cookie. The server refuses a tab that takes itself for someone else than the cookie says.
const identity = () => (session.id ? { "Passerby-Caller": session.id } : {});

function refused(status, text, signedIn) {
  if (status === 401 && signedIn) dispatchEvent(new Event("signedout"));
  // A proxy in front answers in its own way.
  const problem = text.startsWith("{") ? JSON.parse(text) : {};
  const message = plain(problem) ?? (status === 413 ? "That is larger than the server takes." : `The server answered ${status}.`);
  return Object.assign(new Error(status === 401 ? "You are no longer signed in." : message), { status, code: problem.code });
}

export async function send(method, path, body, options = {}) {
  const json = body && !(body instanceof FormData);
  const headers = { ...identity(), ...(json && { "Content-Type": "application/json" }) };
  const reply = await fetch(path, { method, body: json ? JSON.stringify(body) : body, headers, ...options }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server did not answer.");
  });
  if (!reply.ok) throw refused(reply.status, await reply.text(), !options.headers);
  return reply;
}

export async function call(...request) {
  const reply = await send(...request);
  return reply.status === 204 ? null : reply.json();
}

export const get = (path, query = {}, options = {}) => call("GET", `${path}?${pack(query)}`, undefined, options);

// fetch cannot tell how much has been sent. A 422 that lists files is an answer like any other.
export function upload(path, values, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", path);
    for (const header of Object.entries(identity())) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(new Error("The upload was cut off."));
    request.onload = () => {
      if (request.status < 300 || request.response.startsWith('{"files"')) resolve(JSON.parse(request.response));
      else reject(refused(request.status, request.response, true));
    };
    request.send(pack(values, new FormData()));
  });
}

export const unfinished = (job) => job.state === "queued" || job.state === "running";
