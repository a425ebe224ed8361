// The list of jobs, and what it shares with the view of one.

import { get, request, route } from "./api.js";
import { badge, button, callout, h, heading, link, pause, show, table, tableRow } from "./dom.js";
import { filesInWords, optionsInWords } from "./given.js";
import { may } from "./key.js";
import { byCursor, growing } from "./lists.js";
import { counted, dateTime, joined, number } from "./words.js";

const POLL_MS = 1000;
const WAIT_MS = 200;
const JOBS_A_STEP = 50;
const ADMIN_KINDS = ["rebuild", "snapshot", "reextraction"];

export const KINDS = {
  import: "Import",
  catalogue: "Catalogue",
  searches: "Screening",
  duplicates: "Duplicates",
  reuses: "Recurring figures",
  deletion: "Deletion",
  rebuild: "Learning the background",
  reextraction: "Reading the images again",
  snapshot: "Saving the index",
};
const STATES = {
  queued: ["Waiting"],
  running: ["Running", "busy"],
  done: ["Done", "good"],
  failed: ["Failed", "bad"],
  cancelled: ["Cancelled", "warn"],
};
/** Of a job's results: a label and a tone. */
export const STATUSES = {
  matched: ["Matched", "good"],
  no_match: ["No match"],
  not_verified: ["Not tested"],
  no_shapes_in_query: ["No shapes", "warn"],
  empty_collection: ["Nothing to search", "warn"],
  filtered_out: ["Not searched", "warn"],
  incomplete: ["Incomplete", "warn"],
  added: ["Added", "good"],
  replaced: ["Replaced", "good"],
  updated: ["Updated", "good"],
  unchanged: ["Unchanged"],
  catalogue: ["Catalogue", "good"],
  deleted: ["Deleted"],
  not_found: ["Not found", "warn"],
  skipped: ["Skipped"],
  failed: ["Failed", "bad"],
};

export function isActive(job) {
  return job.state === "queued" || job.state === "running";
}

export function stateBadge(state) {
  return badge(...STATES[state]);
}

export function mayCancel(job) {
  return (
    isActive(job) && (ADMIN_KINDS.includes(job.kind) ? may("admin") : may("write") || job.is_own)
  );
}

export async function ended(job) {
  while (isActive(job)) {
    await pause(WAIT_MS);
    job = await get(route`jobs/${job.id}`);
  }
  return job;
}

export function cancel(job) {
  return request("DELETE", route`jobs/${job.id}`);
}

/** Calls `poll` until `signal` ends it, or it gives false. A restart of the server is sat out. */
export async function keepPolling(poll, signal, onTrouble, intervalMs = POLL_MS) {
  while (!signal.aborted) {
    try {
      const goesOn = await poll();
      onTrouble(null);
      if (!goesOn) return;
    } catch (error) {
      if (error.status !== 0 && !(error.status >= 500)) throw error;
      onTrouble(`${error.message} Trying again.`);
    }
    await pause(intervalMs);
  }
}

function summary({ result, error }) {
  if (error) return error.detail;
  if (result && "groups" in result) return counted(result.groups, "group");
  const statuses = Object.keys(STATUSES).filter((status) => result?.[status]);
  return joined(
    statuses.map((status) => `${number(result[status])} ${STATUSES[status][0].toLowerCase()}`),
  );
}

/** A row that changes in place, so that the focus stays where it is. */
function jobRow(first) {
  const [state, words] = [h("span"), h("span")];
  const bar = h("progress", { "aria-label": "Progress" });
  const stop = button("Cancel", async () => update(await cancel(first)));
  const given = joined(filesInWords([first]), optionsInWords(first.given?.parameters ?? {}));
  const element = tableRow(
    [
      h("a", { href: link(["jobs", first.id]) }, KINDS[first.kind] ?? first.kind),
      h("small", { class: "notes", title: given }, given),
    ],
    first.collection,
    [state, bar],
    words,
    dateTime(first.created_at),
    stop,
  );
  const row = { element, update };
  function update(job) {
    row.job = job;
    show(state, stateBadge(job.state));
    show(words, (isActive(job) && job.held_up) || summary(job));
    bar.value = job.progress;
    bar.hidden = job.state !== "running";
    stop.hidden = !mayCancel(job);
  }
  update(first);
  return row;
}

export async function jobsView(signal) {
  const rows = new Map();
  const body = h("tbody");
  const trouble = h("p", { class: "fault", role: "status" });
  const read = (cursor) => get(route`jobs`, { limit: JOBS_A_STEP, cursor }, signal);
  const render = (job) => rows.set(job.id, jobRow(job)).get(job.id).element;
  const list = table(
    ["Job", "Collection", "State", "Result", "Started", h("span", { class: "unseen" }, "Cancel")],
    body,
  );
  const none = callout(
    "",
    "No jobs yet",
    h("p", {}, "Imports, screenings and searches for duplicates appear here."),
  );

  function showListOrNone() {
    list.hidden = !rows.size;
    none.hidden = rows.size > 0;
  }

  async function poll() {
    const newest = new Map((await read()).items.map((job) => [job.id, job]));
    body.prepend(...[...newest.values()].filter((job) => !rows.has(job.id)).map(render));
    showListOrNone();
    for (const [id, row] of rows) {
      if (isActive(row.job))
        row.update(newest.get(id) ?? (await get(route`jobs/${id}`, {}, signal)));
    }
    return true;
  }

  const { more, ready } = growing(body, byCursor(read), render);
  await ready;
  showListOrNone();
  keepPolling(poll, signal, (message) => show(trouble, message));
  const title = heading("Jobs", "They run on the server, whether or not this page is open.");
  return h("div", { class: "view stack" }, title, trouble, list, none, more);
}
