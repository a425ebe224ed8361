// Tables for spreadsheets, with the columns of the command line's.

import { save } from "./dom.js";
import { boundsOf, placesOf, withItsGroup } from "./geometry.js";
import { valueText } from "./words.js";

// Also after a semicolon, tab or line break, where some spreadsheets start a new cell.
const FORMULA_START = /(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@＝＋－＠])/g;
const BYTE_ORDER_MARK = "\ufeff"; // without it, Excel garbles accents
const BOX = ["x", "y", "width", "height"];

export const MATCH_COLUMNS = [
  ...["query", "query_page", "outcome", "image", "page", "log10_nfa"],
  ...["query", "image"].flatMap((side) => BOX.map((name) => `${side}_${name}`)),
  ...["mirrored", "inverted", "image_id", "note", "relation"],
];

function cell(value) {
  if (typeof value === "number") return String(value);
  const text = valueText(value ?? "").replace(FORMULA_START, "'");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** `columns` come first, and then whatever else the rows hold. `about` is said on every row. */
export function saveCsv(name, columns, rows, about = {}) {
  const all = new Set([...columns, ...Object.keys(about)]);
  for (const row of rows) for (const key in row) all.add(key);
  const names = [...all];
  const lines = [names, ...rows.map((row) => names.map((key) => about[key] ?? row[key]))];
  const text = lines.map((cells) => `${cells.map(cell).join(",")}\r\n`).join("");
  save(new Blob([BYTE_ORDER_MARK, text]), `${name}${about.partial ? "-partial" : ""}.csv`);
}

export function metadataCells(metadata) {
  return Object.fromEntries(
    Object.entries(metadata).map(([key, value]) => [`metadata.${key}`, value]),
  );
}

/** One row for each place that matched or is shared, and one for a query that has none. */
export function matchRows({ name, status, answer, error }) {
  const start = { query: name, outcome: status };
  const { matches = [], shared_parts = [], truncated } = answer ?? {};
  return [
    ...(matches.length ? [] : [{ ...start, note: error?.detail ?? answer?.note }]),
    ...placeRows({ ...start, note: truncated ? "More may match." : null }, matches),
    ...placeRows({ ...start, outcome: "shared_part" }, shared_parts),
  ];
}

function placeRows(start, matches) {
  return matches.flatMap(withItsGroup).flatMap((match) =>
    placesOf(match).map((place) => ({
      ...start,
      query_page: place.query_page,
      image: match.image.name,
      page: place.page,
      log10_nfa: place.log10_nfa,
      ...boxCells("query", place.query_outline),
      ...boxCells("image", place.image_outline),
      mirrored: place.mirrored,
      inverted: place.inverted,
      image_id: match.image.id,
      relation: place.relation,
      ...metadataCells(match.image.metadata),
    })),
  );
}

function boxCells(side, outline) {
  const box = boundsOf(outline);
  return Object.fromEntries(BOX.map((name, index) => [`${side}_${name}`, Math.round(box[index])]));
}
