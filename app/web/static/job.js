// One job as it runs, and its results. A batch that took several requests is shown as one.

import { canStartAgain, startAgain } from "./again.js";
import { get, route } from "./api.js";
import { undoImport } from "./deleting.js";
import { button, h, heading, link, once, show } from "./dom.js";
import { duplicateGroups } from "./duplicates.js";
import { filesInWords, optionsCell, optionsInWords } from "./given.js";
import { KINDS, cancel, isActive, keepPolling, mayCancel, stateBadge } from "./jobs.js";
import { deletionTable, importTable, screeningTable } from "./results.js";
import { reuseGroups } from "./reuses.js";
import { counted, dateTime, joined, number } from "./words.js";

const POLL_MS = 400;
const RESULTS_A_READ = 250;
const STATES_WORST_FIRST = ["running", "queued", "failed", "cancelled", "done"];
const REPORTS = {
  import: importTable,
  catalogue: importTable,
  searches: screeningTable,
  duplicates: duplicateGroups,
  reuses: reuseGroups,
  deletion: deletionTable,
};

/** Gives the function that reads whatever is new. The last page is read again as it fills. */
function resultReader(id, signal, take) {
  let cursor = null;
  let seenOfPage = 0;
  let seen = 0;
  return async (count) => {
    while (seen < count) {
      const { items, next_cursor } = await get(
        route`jobs/${id}/results`,
        { limit: RESULTS_A_READ, cursor },
        signal,
      );
      take(items.slice(seenOfPage));
      seen += items.length - seenOfPage;
      seenOfPage = next_cursor ? 0 : items.length;
      if (!next_cursor) return;
      cursor = next_cursor;
    }
  };
}

export async function jobView(ids, parameters, signal) {
  const readJobs = () => Promise.all(ids.map((id) => get(route`jobs/${id}`, {}, signal)));
  let jobs = await readJobs();
  const [{ kind, collection, created_at, given }] = jobs;
  const options = given?.parameters ?? {};
  const unsent = Number(parameters.unsent);
  const isWhole = () => !unsent && jobs.every((job) => job.state === "done");
  const report = REPORTS[kind]?.(jobs[0], parameters, ids);
  const readers = ids.map((id) => resultReader(id, signal, (results) => report?.add(results)));

  const state = h("div", { class: "row" });
  const announcement = h("span", { class: "unseen", role: "status" });
  const bar = h("progress", { "aria-label": "Progress" });
  const remarks = h("div", { class: "stack tight" });
  const trouble = h("p", { class: "fault", role: "status" });
  const stop = button("Cancel", () => Promise.all(jobs.filter(isActive).map(cancel)));
  const again = button(
    "Start again",
    once(() => startAgain(jobs[0])),
    { hidden: true },
  );
  const undo = button(
    "Undo",
    once(() => undoImport(jobs[0])),
    { class: "danger needs-write", hidden: true },
  );
  const about = () => ({ options: optionsCell(collection, options), partial: !isWhole() });
  const download = button("Download CSV", () => report.download(about()), {
    class: kind !== "import" && "primary",
    hidden: true,
  });

  function showState() {
    const overall = STATES_WORST_FIRST.find((name) => jobs.some((job) => job.state === name));
    const sum = (value) => jobs.reduce((total, job) => total + (value(job) ?? 0), 0);
    const total = sum((job) => job.result?.total);
    const count = total > 0 && `${number(sum((job) => job.result_count))} of ${number(total)}`;
    show(state, stateBadge(overall), h("span", { class: "muted" }, count));
    if (announcement.textContent !== overall) show(announcement, overall);
    bar.value = sum((job) => job.progress) / jobs.length;
    bar.hidden = !jobs.some(isActive);
    stop.hidden = !jobs.some(mayCancel);
    again.hidden = jobs.some(isActive) || !canStartAgain(jobs[0]);
    undo.hidden = jobs.some(isActive) || !sum((job) => job.result?.added);
    const texts = remarksOn(jobs, sum, unsent);
    if (remarks.textContent !== texts.join(""))
      show(
        remarks,
        texts.map((text) => h("p", { class: "remark" }, text)),
      );
  }

  async function poll() {
    jobs = await readJobs();
    showState();
    for (const [index, job] of jobs.entries()) {
      await readers[index](job.result_count);
      if (isActive(job)) return true; // later jobs wait, to keep the files' order
    }
    report?.end(isWhole());
    download.hidden = !report;
    return false;
  }

  showState();
  keepPolling(poll, signal, (message) => show(trouble, message), POLL_MS);
  const where = h(
    "a",
    { class: "button", href: link(["collections", collection]) },
    "Open the collection",
  );
  const search =
    kind === "import" &&
    h("a", { class: "button primary", href: link(["search"], { collection }) }, "Search it");
  const review =
    kind === "searches" && h("a", { class: "button", href: link(["review", ...ids]) }, "Review");
  const title = heading(
    KINDS[kind] ?? kind,
    joined(collection, dateTime(created_at)),
    stop,
    undo,
    again,
    where,
    search,
    review,
    download,
  );
  return h(
    "div",
    { class: "view stack" },
    title,
    h("small", { class: "given" }, joined(filesInWords(jobs), optionsInWords(options))),
    state,
    announcement,
    bar,
    trouble,
    remarks,
    report?.element,
  );
}

/** With several requests, a row that one of them lacks a file for may belong to another. */
function rowsWithoutFile(jobs) {
  if (!jobs.every((job) => job.result?.csv_rows_without_file)) return null;
  const [first, ...others] = jobs.map((job) => new Set(job.result.csv_names_without_file));
  const names = [...first].filter((name) => others.every((list) => list.has(name)));
  const least = Math.min(...jobs.map((job) => job.result.csv_rows_without_file));
  const count = first.size < least ? least : names.length;
  const listed = names.join(", ") + (count > names.length ? ", …" : "");
  return count > 0 && `${counted(count, "row")} of the catalogue went to no file: ${listed}`;
}

function remarksOn(jobs, sum, unsent) {
  const rowless = sum((job) => job.result?.files_without_csv_row);
  const kept = sum((job) => job.result?.kept_corrections);
  const unsearched = sum((job) => job.result?.filtered_out);
  return [
    ...jobs.map((job) => job.error?.detail ?? (isActive(job) && job.held_up)),
    jobs.some((job) => job.state === "cancelled") &&
      "It was cancelled, so this is not all. What it had done stays done.",
    unsent && `${counted(unsent, "file")} did not reach the server, so this is not all.`,
    unsearched &&
      `Nothing was searched for ${counted(unsearched, "query", "queries")}: no image passes the conditions.`,
    rowless && `${counted(rowless, "file")} got no row of a catalogue. “With a note” lists them.`,
    kept && `${counted(kept, "image")} kept corrected values. “With a note” lists them.`,
    rowsWithoutFile(jobs),
  ].filter(Boolean);
}
