// What a review and a finding share: the three states, their keys, and sending JSON.

import { get, jsonBody, request } from "./api.js";
import { badge, button, h } from "./dom.js";

const ITEMS_A_READ = 250;
const BADGES = {
  proposed: ["Proposed", ""],
  confirmed: ["Confirmed", "good"],
  rejected: ["Rejected", "bad"],
};
export const STATE_OF_KEY = { y: "confirmed", n: "rejected", u: "proposed" };
export const MAX_NOTE_CHARACTERS = 4000;

export function sendJson(method, path, content) {
  return request(method, path, { body: jsonBody(content) });
}

export async function allItems(path, signal) {
  const items = [];
  for (let cursor = ""; cursor !== null;) {
    const listing = await get(path, { limit: ITEMS_A_READ, cursor }, signal);
    items.push(...listing.items);
    cursor = listing.next_cursor;
  }
  return items;
}

export function stateBadge(state) {
  return badge(...BADGES[state]);
}

export function keyButton(label, key, onclick, className = "") {
  const attributes = { class: className, "aria-label": label, "aria-keyshortcuts": key };
  return button([label, h("kbd", {}, key.toUpperCase())], onclick, attributes);
}

/** The letter or arrow of a key press, unless it is typing or the browser's own. */
export function shortcutOf(event) {
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  const isModified = event.altKey || event.ctrlKey || event.metaKey;
  if (isTyping || isModified || document.querySelector("dialog[open]")) return null;
  // A key that is held down must not decide on pictures that nobody has seen.
  return event.repeat && !event.key.startsWith("Arrow") ? null : event.key.toLowerCase();
}

/**
 * Gives a function that changes a hit or a place at once, and saves the changes in their order.
 * `redraw(item, hasFailed)` follows each change, and its undoing if the server does not take it.
 */
export function verdictSaver(redraw, signal) {
  const saved = new WeakMap();
  let queue = Promise.resolve();
  let unsaved = 0;
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault(), { signal });

  function save(item, path, changes) {
    if (!saved.has(item)) saved.set(item, { state: item.state, note: item.note });
    Object.assign(item, changes);
    redraw(item, false);
    unsaved++;
    const sent = queue.then(async () => {
      try {
        const answer = await sendJson("PATCH", path, changes);
        saved.set(item, { state: answer.state, note: answer.note });
        return answer;
      } catch (error) {
        Object.assign(item, saved.get(item));
        redraw(item, true);
        error.message = `That was not saved. ${error.message}`;
        throw error;
      } finally {
        unsaved--;
      }
    });
    queue = sent.catch(() => {});
    return sent.then((answer) => answer); // so that a failure is still reported
  }

  return Object.assign(save, { settled: () => queue });
}
