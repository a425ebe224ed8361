// The API key, for servers that require one.

import { ask } from "./dialogs.js";
import { checkbox, field, h } from "./dom.js";

const ITEM = "shapeseek.key";
const forgetButton = document.getElementById("forget-key");
const ROLES = ["read", "write", "admin"];
let asking = null;

export function currentKey() {
  return sessionStorage.getItem(ITEM) ?? localStorage.getItem(ITEM);
}

/** Whether the key has this role, or a higher one. */
export function may(role) {
  return ROLES.indexOf(document.body.dataset.role) >= ROLES.indexOf(role);
}

/** Resolves to whether a key was given. Requests that were refused together share one dialog. */
export function askForKey() {
  asking ??= openKeyDialog().finally(() => (asking = null));
  return asking;
}

function openKeyDialog() {
  const input = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
    pattern: "\\s*[!-~]+\\s*",
    title: "A key has no spaces or accents.",
  });
  const remember = checkbox("Remember it in this browser");
  const content = [
    currentKey() && h("p", { class: "fault" }, "That key was refused. It may have been revoked."),
    field("Key", input, [
      "Whoever runs the server makes one with ",
      h("code", {}, "shapeseek keys create"),
    ]),
    remember.element,
  ];
  // What was fetched with a former key is not for the next to see, and only a reload drops it all.
  const hasShown = "role" in document.body.dataset && currentKey();
  if (hasShown) clearPage();
  forget();
  const asked = ask("This server needs a key", content, "Continue", () => {
    (remember.input.checked ? localStorage : sessionStorage).setItem(ITEM, input.value.trim());
    forgetButton.hidden = false;
  });
  return hasShown ? asked.then(() => new Promise(() => location.reload())) : asked;
}

function clearPage() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  document.querySelector("main").replaceChildren();
}

function forget() {
  sessionStorage.removeItem(ITEM);
  localStorage.removeItem(ITEM);
  forgetButton.hidden = true;
}

forgetButton.hidden = !currentKey();
forgetButton.addEventListener("click", () => {
  forget();
  location.reload();
});
// Another tab has forgotten or changed the key that this one uses.
addEventListener("storage", ({ key }) => {
  if (key === ITEM && !sessionStorage.getItem(ITEM)) location.reload();
});
