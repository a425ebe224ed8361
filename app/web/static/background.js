// What a collection has learnt about chance, and learning it again.

import { get, listCollections, request, route } from "./api.js";
import { ask } from "./dialogs.js";
import { field, h, link, select, table, tableRow } from "./dom.js";
import { counted, dateTime } from "./words.js";

const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 })
  .format;

export function rebuild(collection, parameters) {
  return request("POST", route`admin/collections/${collection}/background/rebuild`, { parameters });
}

export async function openBackground(name) {
  const [state, collections] = await Promise.all([
    get(route`admin/collections/${name}/background`),
    listCollections(),
  ]);
  const source = select(
    collections.map((each) => [each.name, each.name]),
    state.source ?? name,
  );
  const content = [
    h(
      "p",
      { class: "muted" },
      "The background is what chance produces among pictures like these. Every NFA rests on it.",
    ),
    h(
      "p",
      {},
      origin(state),
      state.stale && " It is out of date, and is learnt again once writes pause.",
    ),
    calibration(state.calibration),
    field("Learn from", source),
  ];
  ask(`Background of ${name}`, content, "Rebuild", async () => {
    location.hash = link(["jobs", (await rebuild(name, { source: source.value })).id]);
  });
}

function origin({ version, source, learnt_at, pages_then, pages_now }) {
  if (!version) return "This collection uses the built-in one. It learns its own as it grows.";
  const sizes = `The collection had ${counted(pages_then, "page")} then, and has ${counted(pages_now, "page")} now.`;
  return `Version ${version} was learnt from ${source} on ${dateTime(learnt_at)}. ${sizes}`;
}

function calibration(measured) {
  if (!measured?.false_alarms?.length) return h("p", {}, "No calibration has been measured on it.");
  const row = ({ epsilon, promised, observed }) =>
    tableRow(`ε = ${epsilon}`, `${percent(promised)} promised`, `${percent(observed)} measured`);
  const trials = counted(measured.searches, "trial search", "trial searches");
  return [
    h("p", {}, `Calibration: the share of ${trials} that gave a false match.`),
    h(
      "div",
      { class: "calibration" },
      table(["Threshold", "Promised", "Measured"], h("tbody", {}, measured.false_alarms.map(row))),
    ),
  ];
}
