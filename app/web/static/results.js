// The results of a job as a table. A report is `{element, add(results), end(isWhole), download(about)}`.

import { openComparison } from "./comparison.js";
import { saveCsv } from "./csv.js";
import { badge, button, h, show, table, tableRow } from "./dom.js";
import { boundsOf, placesOf, withItsGroup } from "./geometry.js";
import { namesakeLabels, queryOf, saveScreening } from "./hits.js";
import { STATUSES } from "./jobs.js";
import { growing, inSteps } from "./lists.js";
import { thumbnail } from "./plates.js";
import { storedSources } from "./sources.js";
import {
  changes,
  counted,
  groupName,
  joined,
  metadataText,
  nfa,
  number,
  relationInWords,
  sureness,
  verdictInWords,
} from "./words.js";

const ROWS_A_STEP = 100;
const OTHER_CHIPS = { all: "All", noted: "With a note", shared_part: "With shared parts" };

/** `rowsOf` gives a result's rows, each with its `status`. Buttons narrow it to one status. */
function statusTable(columns, rowsOf, render, download) {
  const results = [];
  const rows = [];
  const chips = new Map();
  const choice = h("div", { class: "row chips", role: "group", "aria-label": "Show" });
  const content = h("div", { class: "stack" });
  let wanted, shown, list;

  function choose(status) {
    const body = h("tbody");
    wanted = status;
    shown = rows.filter(isWanted);
    list = growing(body, inSteps(shown, ROWS_A_STEP), render);
    show(content, table(columns, body), list.more);
    showChips();
  }

  function isWanted(row) {
    return wanted === "all" || row.status === wanted || (wanted === "noted" && row.isNoted);
  }

  function tally(status) {
    if (!chips.has(status)) {
      chips.set(status, { count: 0, element: button("", () => choose(status)) });
      choice.append(chips.get(status).element);
    }
    chips.get(status).count++;
  }

  function showChips() {
    for (const [status, { count, element }] of chips) {
      element.textContent = `${STATUSES[status]?.[0] ?? OTHER_CHIPS[status]} ${number(count)}`;
      element.setAttribute("aria-pressed", status === wanted);
    }
  }

  async function add(fresh) {
    const before = shown.length;
    for (const result of fresh) {
      results.push(result);
      tally("all");
      tally(result.status);
      if (result.note) tally("noted");
      if (result.answer?.shared_parts?.length) tally("shared_part");
      for (const row of rowsOf(result)) {
        rows.push(row);
        if (isWanted(row)) shown.push(row);
      }
    }
    showChips();
    element.hidden = !results.length;
    if (shown.length === before) return;
    await list.ready;
    list.refill();
  }

  const element = h("div", { class: "stack", hidden: true }, choice, content);
  choose("all");
  return { element, add, end() {}, download: (about) => download(results, about) };
}

function statusBadge(status) {
  return badge(...STATUSES[status]);
}

export function importTable({ collection }) {
  const noteOf = ({ image, error, note }) =>
    [error?.detail, note, image?.warning].filter(Boolean).join(" ");
  const render = (result) => {
    const { name, status, image } = result;
    const contents =
      image &&
      joined(image.pages > 1 && counted(image.pages, "page"), counted(image.shape_count, "shape"));
    return tableRow(name, statusBadge(status), contents, [
      noteOf(result),
      image && h("small", {}, metadataText(image.metadata)),
    ]);
  };
  const cells = (result) => {
    const { id, pages, shape_count } = result.image ?? {};
    return {
      name: result.name,
      status: result.status,
      id,
      pages,
      shape_count,
      note: noteOf(result),
    };
  };
  const download = (results, about) =>
    saveCsv(`${collection}-import`, ["name", "status"], results.map(cells), about);
  return statusTable(
    ["File", "Result", "Contents", "Note"],
    (result) => [{ ...result, isNoted: Boolean(result.note) }],
    render,
    download,
  );
}

export function deletionTable({ collection }) {
  const render = ({ id, status }) => tableRow(id, statusBadge(status));
  const download = (results, about) =>
    saveCsv(`${collection}-deletion`, ["id", "status"], results, about);
  return statusTable(["Id", "Result"], (result) => [result], render, download);
}

export function screeningTable(job, _, ids) {
  const { collection } = job;
  const by = job.given?.parameters.group_by;
  const labelOf = namesakeLabels();
  const stored = storedSources(collection);
  const pairs = [];

  function rowsOf(result) {
    const name = labelOf(result.name);
    const { status, answer, error } = result;
    if (answer) delete answer.similar; // most of its weight, and never shown
    const { matches = [], shared_parts = [] } = answer ?? {};
    const unmatched = matches.length ? [] : [{ name, status, note: error?.detail ?? answer?.note }];
    if (!matches.length && !shared_parts.length) return unmatched;
    const query = queryOf(job, result);
    const rowOf = (status) => (match) => {
      const index = pairs.length;
      pairs.push(
        ...withItsGroup(match).map((each) => ({ query, stored: stored(each.image), match: each })),
      );
      return { name, status, match, index, note: answer.truncated && "more may match" };
    };
    return [...unmatched, ...matches.map(rowOf(status)), ...shared_parts.map(rowOf("shared_part"))];
  }

  function render({ name, status, match, index, note }) {
    if (!match) return tableRow(name, statusBadge(status), note, "", "", "");
    const { image, page, log10_nfa } = match;
    const group = groupName(image, by);
    const about = joined(
      group && image.name,
      page > 1 && `page ${page}`,
      relationInWords(match),
      changes(match),
      !group && metadataText(image.metadata),
      note,
    );
    const words = h("div", {}, h("strong", {}, group || image.name), h("small", {}, about));
    return tableRow(
      name,
      sureness(match),
      h("div", { class: "found" }, thumbnail(stored(image), page), words),
      h("span", { title: verdictInWords(match) }, nfa(log10_nfa)),
      h("small", {}, whereInQuery(match)),
      button("Compare", () => openComparison(pairs, index)),
    );
  }

  const columns = [
    "Query",
    "Result",
    "Found",
    "By chance",
    "Where in the query",
    h("span", { class: "unseen" }, "Compare"),
  ];
  return statusTable(columns, rowsOf, render, (_, about) => saveScreening(ids, about));
}

function whereInQuery(match) {
  const [x, y, width, height] = boundsOf(match.query_outline).map(Math.round);
  const places = withItsGroup(match).flatMap(placesOf).length;
  const page = match.query_page > 1 && `page ${match.query_page}`;
  return joined(page, `${width} × ${height} at ${x}, ${y}`, places > 1 && `${places} places`);
}
