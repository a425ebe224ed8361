// Sending a batch of files, in as few requests as the server's limits allow.

import { Refusal, request } from "./api.js";
import { openDialog } from "./dialogs.js";
import { field, h, link, notify, select } from "./dom.js";
import { counted } from "./words.js";

const MAX_FILES = 10_000;
const MAX_BYTES = 2048 * 2 ** 20;
const FULL_AT_BYTES = 1900 * 2 ** 20; // leaves room for the names and a CSV

const CODE_PAGES = [
  ["", "As the zip says, or else Western European"],
  ...Object.entries({
    cp850: "Western European",
    cp437: "United States",
    cp852: "Central European",
    cp775: "Baltic",
    cp866: "Cyrillic",
    cp737: "Greek",
    cp857: "Turkish",
    cp862: "Hebrew",
    cp720: "Arabic",
    cp874: "Thai",
    cp932: "Japanese",
    cp936: "Simplified Chinese",
    cp950: "Traditional Chinese",
    cp949: "Korean",
  }).map(([page, language]) => [page, `${language} (${page})`]),
];

const filesOfJobs = new Map();

/** The files of a batch, by its first job. Only the tab that sent them has them. */
export function filesSentWith(jobId) {
  return filesOfJobs.get(jobId) ?? [];
}

/** The choice of a code page, shown only beside a zip. */
export class ZipEncoding {
  #choice;

  constructor(chosen = "") {
    this.#choice = select(CODE_PAGES, chosen);
    this.element = field("Code page of the names in a zip", this.#choice);
  }

  get value() {
    return this.#choice.value;
  }

  offerFor(files) {
    this.element.hidden = !files.some(({ name }) => /\.zip$/i.test(name));
  }
}

function batchesOf(files, mostFiles) {
  const batches = [];
  let bytes = Infinity;
  for (const entry of files) {
    const { size } = entry.file;
    if (size > MAX_BYTES) throw new Refusal(`${entry.name} is larger than 2 GB. Nothing was sent.`);
    if ((bytes += size) > FULL_AT_BYTES || batches.at(-1).length === mostFiles) {
      batches.push([]);
      bytes = size;
    }
    batches.at(-1).push(entry);
  }
  return batches;
}

/**
 * Gives the address of the jobs that were started. `parametersAfter(ids)` gives those of the next
 * request, and `addTo(body, batch)` may add up to `spareParts` more files to it.
 */
export async function sendFiles(path, files, parametersAfter, { addTo, spareParts = 0 } = {}) {
  if (!files.length) throw new Refusal("Choose some files first.");
  const batches = batchesOf(files, MAX_FILES - Math.min(spareParts, MAX_FILES / 2));
  const bar = h("progress", { max: batches.length, value: 0, "aria-label": "Sent" });
  const hint = h(
    "p",
    { class: "muted" },
    "Once they are sent, the server goes on without this page.",
  );
  const dialog = openDialog(
    `Sending ${counted(files.length, "file")}`,
    h("div", { class: "stack" }, bar, hint),
  );
  const sending = new AbortController();
  const { signal } = sending;
  dialog.addEventListener("close", () => sending.abort());
  addEventListener("beforeunload", (event) => event.preventDefault(), { signal });

  const ids = [];
  let sent = 0;
  try {
    for (const batch of batches) {
      const body = new FormData();
      for (const { file, name } of batch) body.append("files", file, name);
      addTo?.(body, batch);
      const parameters = parametersAfter(ids);
      const onUpload = (share) => (bar.value = ids.length + share);
      ids.push((await request("POST", path, { parameters, body, signal, onUpload })).id);
      sent += batch.length;
    }
  } catch (error) {
    if (!ids.length) throw error;
    notify(`Only the first ${counted(sent, "file")} were sent. ${error.message}`);
  } finally {
    dialog.close();
  }
  filesOfJobs.set(ids[0], files);
  return link(["jobs", ...ids], { unsent: files.length - sent || null });
}
