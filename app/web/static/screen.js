// Starting a search with each of many files, or with each image of another collection.

import { listCollections, request, route } from "./api.js";
import { form } from "./dialogs.js";
import { checkbox, field, h, heading, link, select, show } from "./dom.js";
import { Chooser, takesDrops } from "./files.js";
import { Options, noCollections } from "./options.js";
import { ZipEncoding, sendFiles } from "./uploads.js";
import { counted, number } from "./words.js";

let handedOver = [];

export function screenFiles(files, parameters) {
  handedOver = files;
  location.hash = link(["screen"], parameters);
}

export async function screenView(address) {
  const collections = await listCollections();
  const title = heading("Screen a folder", "Search with every picture in it, and get one table.");
  if (!collections.length) return h("div", { class: "view narrow stack" }, title, noCollections());

  const options = new Options();
  const zipEncoding = new ZipEncoding(address.zip_encoding);
  const chooser = new Chooser(update);
  const stored = collections.map(({ name }) => [name, `The images of ${name}`]);
  const source = select([["", "Files on this device"], ...stored], "");
  const nearMisses = checkbox("Also keep near misses, to review", address.near_misses !== "false");
  const forecast = h("small");

  function update() {
    const count =
      collections.find(({ name }) => name === source.value)?.image_count ?? chooser.files.length;
    const expected = count * options.epsilon.value;
    const mistakes = `about ${counted(Math.round(expected), "false match", "false matches")}`;
    zipEncoding.offerFor(source.value ? [] : chooser.files);
    chooser.element.hidden = Boolean(source.value);
    show(
      forecast,
      expected >= 0.5 &&
        `${number(count)} searches may give ${mistakes}. “More options” can make them stricter.`,
    );
  }

  async function start() {
    const path = route`collections/${options.collection.value}/searches`;
    const parameters = {
      ...options.parameters,
      source: source.value,
      near_misses: nearMisses.input.checked,
    };
    location.hash = source.value
      ? link(["jobs", (await request("POST", path, { parameters })).id])
      : await sendFiles(path, chooser.files, () => ({
          ...parameters,
          zip_encoding: zipEncoding.value,
        }));
  }

  await options.offer(collections, address);
  chooser.add(handedOver);
  handedOver = [];
  const content = form(
    [
      field("Search with", source),
      chooser.element,
      zipEncoding.element,
      options.element,
      nearMisses.element,
      h("small", {}, "Photos with a hit are kept for as long as the results, which is 30 days."),
      forecast,
    ],
    "Start screening",
    start,
  );
  const view = h(
    "div",
    { class: "view narrow stack", onchange: update },
    title,
    h("div", { class: "panel" }, content),
  );
  return takesDrops(view, (files) => {
    source.value = "";
    chooser.add(files);
  });
}
