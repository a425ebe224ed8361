// One stored image: its pages and facts, and what can be done with it.

import { request } from "./api.js";
import { ask, openDialog } from "./dialogs.js";
import { button, h, link, save } from "./dom.js";
import { editImage } from "./editing.js";
import { growing, inSteps } from "./lists.js";
import { plate, thumbnail } from "./plates.js";
import { byteSize, counted, dateTime, number, valueText } from "./words.js";

const PAGES_A_STEP = 48;

/** `onChange` gets the edited record, or null once it is deleted. Without it, neither is offered. */
export async function openImage(source, page = 1, onChange = null) {
  const image = await source.record();
  const searchLink = (at) =>
    link(["search"], { collection: source.collection, image: image.id, page: at });

  function finish(changed) {
    dialog.close();
    onChange(changed);
  }

  const download = async () => save(await source.file(), image.name.split("/").at(-1) || image.id);
  const actions = h(
    "div",
    { class: "row" },
    h("a", { class: "button primary", href: searchLink(page), autofocus: true }, "Search with it"),
    button("Download", download),
    onChange && button("Edit", () => editImage(source, image, finish), { class: "needs-write" }),
    onChange && button("Delete", () => remove(source, finish), { class: "danger needs-write" }),
  );
  const picture =
    image.pages > 1 && page === 1
      ? pageGrid(source, image, searchLink)
      : plate(image.name, () => source.picture(page));
  const warning = image.warning && h("p", { class: "fault" }, image.warning);
  const about = h("div", { class: "stack" }, actions, warning, facts(image));
  const dialog = openDialog(image.name, h("div", { class: "image" }, picture, about), "wide");
}

function pageGrid(source, image, searchLink) {
  const list = h("ul", { class: "tiles small" });
  const render = (_, index) => {
    const label = h("small", {}, `Page ${index + 1}`);
    return h(
      "li",
      {},
      h("a", { class: "tile", href: searchLink(index + 1) }, thumbnail(source, index + 1), label),
    );
  };
  const { more } = growing(list, inSteps(image.page_sizes, PAGES_A_STEP), render);
  const hint = h(
    "p",
    { class: "muted" },
    "Choose a page to search with it, or to draw a box on it.",
  );
  return h("div", { class: "stack pages" }, hint, list, more);
}

function facts(image) {
  const size = `${number(image.width)} × ${number(image.height)} px`;
  const pairs = [
    ["Size", image.pages > 1 ? `${counted(image.pages, "page")}, ${size}` : size],
    ["File", `${image.media_type}, ${byteSize(image.size_bytes)}`],
    ["Shapes", number(image.shape_count)],
    ["Added", dateTime(image.created_at)],
    ["Id", image.id],
  ];
  const list = (entries) =>
    h(
      "dl",
      { class: "facts" },
      entries.map(([key, value]) => [h("dt", {}, key), h("dd", {}, valueText(value))]),
    );
  return [list(pairs), list(Object.entries(image.metadata))];
}

function remove(source, finish) {
  const warning = h("p", {}, `${source.name} and its file will be deleted for good.`);
  async function confirmed() {
    await request("DELETE", source.route);
    finish(null);
  }
  ask("Delete this image?", warning, "Delete", confirmed, "danger");
}
