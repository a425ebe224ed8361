// Deleting much at once. Each confirmation counts afresh what it is about.

import { Refusal, get, jsonBody, request, route } from "./api.js";
import { ask } from "./dialogs.js";
import { h, link, notify } from "./dom.js";
import { ended } from "./jobs.js";
import { counted, joined } from "./words.js";

function startDeletion(collection, which) {
  return request("POST", route`collections/${collection}/deletions`, { body: jsonBody(which) });
}

export function contentsOf({ image_count, page_count }) {
  return joined(
    counted(image_count, "image"),
    page_count > image_count && counted(page_count, "page"),
  );
}

export async function deleteCollection(name) {
  const path = route`collections/${name}`;
  const warning = h("p");
  let contents;
  async function hasChanged() {
    const before = contents;
    contents = contentsOf(await get(path));
    warning.textContent = `${name} (${contents}) will be deleted for good, with its files.`;
    return contents !== before;
  }
  async function confirmed() {
    if (await hasChanged()) throw new Refusal("It has just changed. Nothing was deleted.");
    await request("DELETE", path);
    location.hash = link(["collections"]);
  }
  await hasChanged();
  ask("Delete this collection?", warning, "Delete", confirmed, "danger");
}

/** Resolves to whether they were deleted. */
export function deleteImages(collection, ids) {
  const images = counted(ids.length, "image");
  const warning = h(
    "p",
    {},
    `${images} will be deleted from ${collection} for good, with the files.`,
  );
  async function confirmed() {
    const { state, result, error } = await ended(await startDeletion(collection, { ids }));
    if (state !== "done") throw new Refusal(error?.detail ?? "The deletion was cancelled.");
    notify(`${counted(result.deleted, "image")} deleted.`);
  }
  return ask(`Delete ${images}?`, warning, "Delete", confirmed, "danger");
}

export async function undoImport({ id, collection, given }) {
  const import_id = given?.parameters.part_of ?? id;
  const { total } = await get(route`collections/${collection}/images`, { import_id, limit: 1 });
  if (!total) return notify("None of the images that it added is left.");
  const warning = [
    h(
      "p",
      {},
      `The ${counted(total, "image")} that it added to ${collection} will be deleted for good.`,
    ),
    h("p", { class: "muted" }, "Images that it only updated or replaced stay as they are now."),
  ];
  async function confirmed() {
    const job = await startDeletion(collection, { import_id, expected_count: total });
    location.hash = link(["jobs", job.id]);
  }
  ask("Undo this import?", warning, "Delete", confirmed, "danger");
}
