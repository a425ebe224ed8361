// The images of a collection: finding some, counting them, and selecting them.

import { get, route } from "./api.js";
import { deleteImages } from "./deleting.js";
import { button, debounced, h, once, show } from "./dom.js";
import { Filter } from "./filter.js";
import { openImage } from "./image.js";
import { may } from "./key.js";
import { byCursor, growing } from "./lists.js";
import { thumbnail, tile } from "./plates.js";
import { StoredSource } from "./sources.js";
import { counted, joined, metadataText, number } from "./words.js";

const IMAGES_A_STEP = 60;
const IDS_A_READ = 1000;
const TYPING_PAUSE_MS = 250;
const FIND = "Find by name or metadata";

/** Gives `{element, list()}`. `onChange` comes when the user has edited or deleted something. */
export function gallery(collection, signal, onChange) {
  const path = route`collections/${collection}/images`;
  const filter = new Filter();
  const text = h("input", { type: "search", placeholder: FIND, "aria-label": FIND });
  const grid = h("div", { class: "stack" });
  const count = h("span", { class: "muted count", role: "status" });
  const all = button("", once(selectAll), { class: "quiet needs-write" });
  const none = button("Select none", () => select([...selected], false), { class: "quiet" });
  const remove = button("", deleteSelected, { class: "danger" });
  const selected = new Set();
  const boxes = new Map(); // of the tiles that have been built, by id
  let listing = new AbortController();
  let asked, total, lastTicked;

  function read(cursor, limit) {
    return get(path, { ...asked, limit, cursor }, AbortSignal.any([signal, listing.signal]));
  }

  /** The selection is cleared, since what is no longer shown must not be deleted unseen. */
  function list() {
    listing.abort();
    listing = new AbortController();
    asked = { q: text.value.trim(), filter: filter.value };
    total = lastTicked = null;
    selected.clear();
    boxes.clear();
    const tiles = h("ul", { class: "tiles", "aria-label": "Images" });
    const take = byCursor(async (cursor) => {
      const images = await read(cursor, IMAGES_A_STEP);
      total ??= images.total;
      showCounts();
      return images;
    });
    show(grid, tiles, growing(tiles, take, render).more);
    showCounts();
  }

  function showCounts() {
    const isNarrowed = asked.q || asked.filter;
    const empty = isNarrowed
      ? "No image fits."
      : `It is empty.${may("write") ? " Drop files or folders here." : ""}`;
    show(count, total !== null && (total ? `${number(total)} shown` : empty));
    show(all, `Select all ${number(total)}`).hidden = !total || selected.size >= total;
    show(remove, `Delete ${counted(selected.size, "image")}`).hidden = none.hidden = !selected.size;
  }

  function select(ids, isSelected) {
    for (const id of ids) selected[isSelected ? "add" : "delete"](id);
    for (const [id, box] of boxes) box.checked = selected.has(id);
    showCounts();
  }

  async function selectAll() {
    const take = byCursor((cursor) => read(cursor, IDS_A_READ));
    const ids = [];
    for (let hasMore = true; hasMore;) {
      const some = await take();
      ids.push(...some.items.map(({ id }) => id));
      hasMore = some.hasMore;
    }
    total = ids.length;
    select(ids, true);
  }

  function tick(id, { shiftKey, target }) {
    const ids = [...boxes.keys()];
    const ends = [id, shiftKey && boxes.has(lastTicked) ? lastTicked : id].map((end) =>
      ids.indexOf(end),
    );
    lastTicked = id;
    select(ids.slice(Math.min(...ends), Math.max(...ends) + 1), target.checked);
  }

  async function deleteSelected() {
    if (!(await deleteImages(collection, [...selected]))) return;
    list();
    onChange();
  }

  function render(image) {
    const { id, name } = image;
    const source = () => new StoredSource(collection, image); // anew, to show it as it is now
    const note = joined(
      image.warning && (image.shape_count ? "too plain" : "no shapes"),
      image.pages > 1 && counted(image.pages, "page"),
      metadataText(image.metadata),
    );
    const item = tile(
      thumbnail(source()),
      name,
      note,
      once(() => openImage(source(), 1, changed)),
    );
    const box = h("input", {
      type: "checkbox",
      checked: selected.has(id),
      "aria-label": `Select ${name}`,
      onclick: (event) => tick(id, event),
    });
    boxes.set(id, box);
    item.append(h("label", { class: "tick needs-write" }, box));

    function changed(edited) {
      if (edited) item.replaceWith(render(edited));
      else {
        item.remove();
        boxes.delete(id);
        total--;
        select([id], false);
      }
      onChange();
    }
    return item;
  }

  list();
  // Leaving a field is a change too, and must not undo the click that left it.
  filter.element.addEventListener("change", () => filter.value !== asked.filter && list());
  text.addEventListener("input", debounced(list, TYPING_PAUSE_MS));
  const finder = h("div", { class: "finder" }, text, filter.element);
  const bar = h("div", { class: "row selection" }, count, all, none, remove);
  return { element: h("div", { class: "stack tight" }, finder, bar, grid), list };
}
