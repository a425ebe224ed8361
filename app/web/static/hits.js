// The hits of a screening with their decisions, and the photos that it kept.

import { get, route } from "./api.js";
import { MATCH_COLUMNS, matchRows, saveCsv } from "./csv.js";
import { optionsCell } from "./given.js";
import { StoredSource } from "./sources.js";
import { allItems } from "./verdicts.js";

const COLUMNS = [...MATCH_COLUMNS, "decision", "decision_note"];

/** It is drawn as a stored image is, from another route. */
class KeptPhoto extends StoredSource {
  constructor(photo, name) {
    super(null, { name });
    this.route = photo.slice(1); // relative, as every address is
  }

  async sizes() {
    const sizes = [];
    for (const [page, size] of Object.entries((await this.record()).page_sizes))
      sizes[page - 1] = size;
    return sizes;
  }
}

/** The query behind a result, or null if it had no hit. */
export function queryOf(job, { name, image_id, photo }) {
  if (job.source) return new StoredSource(job.source, { id: image_id, name });
  return photo ? new KeptPhoto(photo, name) : null;
}

/** Cameras give many photos one name. Gives the function that numbers all but the first. */
export function namesakeLabels() {
  const turns = new Map();
  return (name) => {
    turns.set(name, (turns.get(name) ?? 0) + 1);
    return turns.get(name) > 1 ? `${name} (${turns.get(name)})` : name;
  };
}

/** A screening may have taken several jobs. Each query comes with its `job`. */
export async function readScreening(ids, signal) {
  const jobs = await Promise.all(ids.map((id) => get(route`jobs/${id}`, {}, signal)));
  const labelOf = namesakeLabels();
  const queries = [];
  for (const job of jobs)
    for (const query of await allItems(route`jobs/${job.id}/review`, signal))
      queries.push({ ...query, name: labelOf(query.name), job });
  return { jobs, queries };
}

/** As CSV, with the decisions as they stand now. */
export async function saveScreening(ids, about = {}) {
  const { jobs, queries } = await readScreening(ids);
  const [{ collection, given }] = jobs;
  saveCsv(`${collection}-screening`, COLUMNS, decidedRows(queries), {
    options: optionsCell(collection, given?.parameters ?? {}),
    partial: about.partial || jobs.some(({ state }) => state !== "done"),
  });
}

function decidedRows(queries) {
  return queries.flatMap(({ name, status, note, truncated, hits }) => {
    const unmatched = hits.every(({ kind }) => kind !== "match");
    const ofHit = ({ kind, match, state, note }) =>
      matchRows({
        name,
        status: kind === "match" ? status : kind,
        answer: { matches: [match], truncated },
      }).map((row) => ({ ...row, decision: state, decision_note: note }));
    return [...(unmatched ? [{ query: name, outcome: status, note }] : []), ...hits.flatMap(ofHit)];
  });
}
