// The address holds what each view shows. It is in the fragment, so that no description reaches a log.

import { pack } from "./api.js";

export const addressOf = (view, values) => `#/${view}?${pack(values)}`;

export function go(view, values) {
  const address = addressOf(view, values);
  if (address === location.hash) dispatchEvent(new Event("hashchange"));
  else if (history.state?.dialog) location.replace(address);
  else location.hash = address;
}

// Gives a dialog an entry of its own in the history, so that Back closes it and stays in the view.
export function closeOnBack(dialog) {
  history.pushState({ dialog: true }, "");
  const back = () => dialog.close();
  addEventListener("popstate", back);
  dialog.addEventListener("close", () => {
    removeEventListener("popstate", back);
    if (history.state?.dialog) history.back();
  });
}
