// The list of collections, and the view of one.

import { get, listCollections, request, route } from "./api.js";
import { openBackground } from "./background.js";
import { contentsOf, deleteCollection } from "./deleting.js";
import { button, callout, h, heading, link, once, show, table, tableRow } from "./dom.js";
import { takesDrops } from "./files.js";
import { suggestKeys } from "./filter.js";
import { gallery } from "./gallery.js";
import { openImport } from "./importing.js";
import { keepPolling } from "./jobs.js";
import { may } from "./key.js";
import { counted, dateTime } from "./words.js";

const POLL_MS = 3000;

export async function collectionsView(signal) {
  const content = h("div");
  let shown;
  const row = ({ name, image_count, page_count, created_at }) =>
    tableRow(
      h("a", { href: link(["collections", name]) }, name),
      counted(image_count, "image"),
      counted(page_count, "page"),
      dateTime(created_at),
    );
  const invitation = h(
    "p",
    { class: "needs-write" },
    "Drop a folder of marks, scans or photos here to make the first.",
  );

  async function update() {
    const collections = await listCollections();
    if (shown === (shown = JSON.stringify(collections))) return true;
    const columns = ["Name", "Images", "Pages", "Made"];
    show(
      content,
      collections.length
        ? table(columns, h("tbody", {}, collections.map(row)))
        : callout("", "No collections yet", invitation),
    );
    return true;
  }

  await update();
  keepCurrent(update, signal);
  const title = heading(
    "Collections",
    "A search looks through one collection.",
    button("New collection", () => openImport(null), { class: "primary needs-write" }),
  );
  const view = h("div", { class: "view stack" }, title, content);
  return may("write") ? takesDrops(view, (files) => openImport(null, files)) : view;
}

function keepCurrent(update, signal) {
  const ifSeen = () => document.hidden || update();
  setTimeout(() => keepPolling(ifSeen, signal, () => {}, POLL_MS), POLL_MS);
}

export async function collectionView(name, signal) {
  const path = route`collections/${name}`;
  let record = await suggestKeys(name);
  const counts = h("span", {}, contentsOf(record));
  const images = gallery(name, signal, () => update({ isOwnChange: true }));
  const outdated = h(
    "p",
    { class: "remark", hidden: true },
    "The collection has changed since this list was made. ",
    button(
      "List it again",
      () => {
        outdated.hidden = true;
        images.list();
      },
      { class: "link" },
    ),
  );

  async function update({ isOwnChange = false } = {}) {
    const now = await get(path, {}, signal);
    // While a dialog is open, the change is most likely the one that it is making.
    if (now.revision > record.revision && !isOwnChange) {
      if (document.querySelector("dialog")) return true;
      outdated.hidden = false;
    }
    show(counts, contentsOf((record = now)));
    return true;
  }

  function startJob(kind) {
    return once(async () => {
      location.hash = link(["jobs", (await request("POST", `${path}/${kind}`)).id]);
    });
  }

  keepCurrent(update, signal);
  const title = heading(
    name,
    counts,
    button("Add images", () => openImport(name), { class: "primary needs-write" }),
    h("a", { class: "button", href: link(["search"], { collection: name }) }, "Search it"),
    button("Find duplicates", startJob("duplicates")),
    button("Find reuses", startJob("reuses")),
    button(
      "Background",
      once(() => openBackground(name)),
      { class: "needs-admin" },
    ),
    button(
      "Delete",
      once(() => deleteCollection(name)),
      { class: "danger needs-admin" },
    ),
  );
  const view = h("div", { class: "view stack" }, title, outdated, images.element);
  return may("write") ? takesDrops(view, (files) => openImport(name, files)) : view;
}
