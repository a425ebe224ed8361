// Adding files to a collection, new or not, and applying a catalogue to what it holds.

import { Refusal, jsonBody, listCollections, request, route } from "./api.js";
import { ask } from "./dialogs.js";
import { button, checkbox, field, h, link, show } from "./dom.js";
import { Chooser, picker, takesDrops } from "./files.js";
import { rememberCollection } from "./options.js";
import { ZipEncoding, sendFiles } from "./uploads.js";

const NAME_RULE =
  "Letters without accents, digits and . _ : - with no spaces, starting with a letter or digit.";
const HEAD_BYTES = 1024;

/** As the server judges it. Text beside scans is mostly prose, which has no tab in line 1. */
async function isTable({ file, name }) {
  if (!/\.txt$/i.test(name)) return /\.([ct]sv|xlsx?|ods)$/i.test(name);
  return /^[^\n]*\t/.test(await file.slice(0, HEAD_BYTES).text());
}

async function tablesAmong(files) {
  const verdicts = await Promise.all(files.map(isTable));
  return new Set(files.filter((_, index) => verdicts[index]));
}

/** With several requests, each must know of the others' files and catalogues to join them right. */
function companions(files, tables, chosen) {
  return (body, batch) => {
    if (chosen) body.append("metadata_csv", chosen.file);
    if (batch.length === files.length || !(chosen || tables.size)) return;
    const own = new Set(batch);
    const others = files.filter((entry) => !own.has(entry));
    const names = others.filter((entry) => !tables.has(entry)).map(({ name }) => name);
    body.append("other_names", jsonBody(names));
    for (const { file, name } of chosen ? [] : others.filter((entry) => tables.has(entry)))
      body.append("other_catalogues", file, name);
  };
}

async function refuseNameInUse(name) {
  if ((await listCollections()).some((collection) => collection.name === name))
    throw new Refusal(
      `There is a collection ${name} already. Choose another name, or open it and add images.`,
    );
}

/** With no `collection`, it asks for the name of a new one. `earlier` are a job's parameters. */
export function openImport(collection, files = [], earlier = {}) {
  const name = h("input", {
    value: collection,
    required: true,
    autofocus: true,
    "aria-label": "Name",
    pattern: "[A-Za-z0-9][A-Za-z0-9._:\\-]{0,127}",
    title: NAME_RULE,
  });
  const folderKey = h("input", {
    placeholder: "metadata key, such as brand (optional)",
    value: earlier.folder_key,
  });
  const fileColumn = h("input", {
    placeholder: "name, Filename or File",
    value: earlier.file_column,
  });
  const replace = checkbox("A changed file replaces the image of its name", earlier.replace);
  const overwrite = checkbox("Also overwrite values that were corrected since", earlier.overwrite);
  const zipEncoding = new ZipEncoding(earlier.zip_encoding);
  const tableRow = h("div", { class: "row" });
  const chooser = new Chooser(() => zipEncoding.offerFor(chooser.files));
  let table = null;

  function useTable(chosen) {
    table = chosen;
    const choose = picker("Choose a table", { accept: ".csv,.tsv,.txt,.xlsx" }, ([first]) =>
      useTable(first),
    );
    const remove = button("Remove", () => useTable(null), { class: "quiet" });
    const missing = earlier.metadata_csv && h("small", {}, `Last time: ${earlier.metadata_csv}`);
    show(tableRow, choose, table ? [h("span", { class: "name" }, table.name), remove] : missing);
  }

  async function submit() {
    const path = route`collections/${name.value}/imports`;
    const { files } = chooser;
    const tables = await tablesAmong(files);
    const common = { overwrite: overwrite.input.checked, file_column: fileColumn.value.trim() };
    const [only, ...more] = [table, ...files].filter(Boolean);
    if (only && !more.length && (table || tables.size)) {
      if (!collection) throw new Refusal("A new collection needs images too.");
      const body = new FormData();
      body.append("metadata_csv", only.file);
      return link(["jobs", (await request("POST", path, { parameters: common, body })).id]);
    }
    if (!collection) await refuseNameInUse(name.value);
    const parameters = {
      ...common,
      replace: replace.input.checked,
      folder_key: folderKey.value.trim(),
      zip_encoding: zipEncoding.value,
      metadata: earlier.metadata,
      find_catalogues: earlier.find_catalogues,
    };
    return sendFiles(path, files, (ids) => ({ ...parameters, part_of: ids[0] }), {
      addTo: companions(files, tables, table),
      spareParts: tables.size,
    });
  }

  useTable(null);
  chooser.add(files);
  const aboutTables = [
    "A CSV or .xlsx with a row for each file. One in a folder or zip is used by itself.",
    collection && " With no files, it is applied to the stored images.",
  ];
  const more = h(
    "details",
    { open: Boolean(earlier.file_column || earlier.overwrite) },
    h("summary", {}, "More options"),
    h(
      "div",
      { class: "stack tight" },
      field("The catalogue’s column of file names", fileColumn),
      collection && overwrite.element,
    ),
  );
  const content = h(
    "div",
    { class: "stack" },
    !collection && field("Name", name, NAME_RULE),
    chooser.element,
    zipEncoding.element,
    field(
      "Keep each file’s folder name as",
      folderKey,
      "With a folder for each brand, a search gives one match for each.",
    ),
    h("div", { class: "field" }, h("span", {}, "Catalogue"), tableRow, h("small", {}, aboutTables)),
    earlier.metadata && h("small", {}, `Every file gets ${earlier.metadata}.`),
    collection && replace.element,
    more,
  );
  takesDrops(content, (dropped) => chooser.add(dropped));
  ask(collection ? `Add to ${collection}` : "New collection", content, "Add", async () => {
    const address = await submit().catch((error) => {
      more.open ||= error.message.includes("file column");
      throw error;
    });
    rememberCollection(name.value);
    location.hash = address;
  });
}
