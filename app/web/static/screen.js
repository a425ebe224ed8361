// Starting a search with each of many files, or with each image of another collection.

import { listCollections, request, route } from "./api.js";
import { form } from "./dialogs.js";
import { field, h, heading, link, select, show } from "./dom.js";
import { Chooser, takesDrops } from "./files.js";
import { Options, noCollections } from "./options.js";
import { FileSource, StoredSource } from "./sources.js";
import { ZipEncoding, filesSentWith, sendFiles } from "./uploads.js";
import { counted, number } from "./words.js";

const filesByNameOfJobs = new Map();
let handedOver = [];

export function screenFiles(files, parameters) {
  handedOver = files;
  location.hash = link(["screen"], parameters);
}

/** The query behind a result. Files are not stored, so only the tab that sent them has them. */
export function queryOf(job, result) {
  if (job.source) return new StoredSource(job.source, { id: result.image_id, name: result.name });
  if (!filesByNameOfJobs.has(job.id))
    filesByNameOfJobs.set(job.id, filesByName(filesSentWith(job.id)));
  const file = filesByNameOfJobs.get(job.id).get(result.name);
  return file ? new FileSource(file, result.name) : null;
}

function filesByName(files) {
  const byName = new Map();
  for (const { file, name } of files) byName.set(name, byName.has(name) ? null : file); // which of two namesakes?
  return byName;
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
    const parameters = { ...options.parameters, source: source.value };
    const ids = source.value
      ? [(await request("POST", path, { parameters })).id]
      : await sendFiles(path, chooser.files, () => ({
          ...parameters,
          zip_encoding: zipEncoding.value,
        }));
    location.hash = link(["jobs", ...ids]);
  }

  await options.offer(collections, address);
  chooser.add(handedOver);
  handedOver = [];
  const content = form(
    [field("Search with", source), chooser.element, zipEncoding.element, options.element, forecast],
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
