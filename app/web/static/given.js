// What a search or a job was asked, in words for the page and in brief for a CSV.

import { filterInWords } from "./filter.js";
import { counted, joined, number, valueText } from "./words.js";

const WORDS = {
  filter: (filter) => `only where ${filterInWords(filter)}`,
  group_by: (key) => `one match for each ${key}`,
  epsilon: (epsilon) => `a false match allowed in ${oneIn(epsilon)}`,
  limit: (limit) => `at most ${counted(Number(limit), "match", "matches")}`,
  regions: (list) => counted(JSON.parse(list).length, "listed region"),
  mirror: (isOn) => !isOn && "no mirror images",
  verify: (isOn) => !isOn && "look-alikes only",
  verdict: (verdict) => verdict !== "group" && `verdict by ${verdict}`,
  source: (collection) => `with the images of ${collection}`,
  folder_key: (key) => `folder names as ${key}`,
  metadata_csv: (name) => `catalogue ${name}`,
  near_misses: (isOn) => isOn && "with near misses",
  replace: (isOn) => isOn && "changed files replace",
  overwrite: (isOn) => isOn && "corrections are overwritten",
  q: (text) => `images with “${text}”`,
  import_id: () => "undoing an import",
  part_of: () => "a further part of an import",
};

export function oneIn(epsilon) {
  return epsilon < 1
    ? `1 in ${number(Math.round(1 / epsilon))} searches`
    : `each search (${epsilon})`;
}

function chosen(parameters) {
  return Object.entries(parameters).filter(([, value]) => value != null && value !== "");
}

export function optionsInWords(parameters) {
  const plainly = (name, value) =>
    value && name.replaceAll("_", " ") + (value === true ? "" : ` ${valueText(value)}`);
  return joined(
    chosen(parameters).map(([name, value]) => WORDS[name]?.(value) ?? plainly(name, value)),
  );
}

/** As the command line writes it. */
export function optionsCell(collection, parameters) {
  const isWorthSaying = ([name, value]) =>
    value !== false || name === "mirror" || name === "verify";
  const pairs = chosen({ collection, ...parameters }).filter(isWorthSaying);
  return pairs.map(([name, value]) => `${name}=${valueText(value)}`).join("; ");
}

/** Of the jobs that share one batch. */
export function filesInWords(jobs) {
  const count = jobs.reduce((sum, { given }) => sum + (given?.file_count ?? 0), 0);
  const first = jobs[0].given?.first_files[0];
  return count > 1 ? `${counted(count, "file")}, from ${first} on` : first;
}
