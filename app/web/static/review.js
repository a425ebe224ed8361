// Going through the hits of a screening, one at a time, by keyboard.

import { request, route } from "./api.js";
import { openComparison } from "./comparison.js";
import { ask } from "./dialogs.js";
import { button, callout, checkbox, field, h, heading, link, notify, show } from "./dom.js";
import { placesOf, squareAround } from "./geometry.js";
import { queryOf, readScreening, saveScreening } from "./hits.js";
import { may } from "./key.js";
import { growing, inSteps } from "./lists.js";
import { lines, matchLayer, plate } from "./plates.js";
import { storedSources } from "./sources.js";
import {
  MAX_NOTE_CHARACTERS,
  STATE_OF_KEY,
  keyButton,
  sendJson,
  shortcutOf,
  stateBadge,
  verdictSaver,
} from "./verdicts.js";
import { counted, groupName, joined, metadataText, nfa, number, sureness } from "./words.js";

const CLOSE_UP_PX = 700;
const ROWS_A_STEP = 100;
const WAS_SEARCHED = ["matched", "no_match", "skipped"]; // a system file is no query
const KINDS = { match: "Matches", shared_part: "Shared parts", near_miss: "Near misses" };

export async function reviewView(ids, signal) {
  const { jobs, queries } = await readScreening(ids, signal);
  const stored = storedSources(jobs[0].collection);
  const hits = queries.flatMap((result) => {
    const query = queryOf(result.job, result);
    const about = { job: result.job, query };
    return result.hits.map((hit) => ({ ...hit, ...about, stored: stored(hit.match.image) }));
  });
  const groupBy = jobs[0].given?.parameters.group_by ?? "";
  const desk = hits.length > 0 && new Desk(hits, groupBy, signal);
  const afterSaving = (action) => async () => {
    if (desk) await desk.save.settled();
    await action();
  };

  const title = heading(
    "Review",
    joined(jobs[0].collection, counted(hits.length, "hit")),
    h("a", { class: "button", href: link(["jobs", ...ids]) }, "Back to the table"),
    desk &&
      !jobs[0].source &&
      button("Delete the photos", () => forgetPhotos(jobs), { class: "needs-write" }),
    button(
      "Download CSV",
      afterSaving(() => saveScreening(ids)),
    ),
    desk &&
      button(
        "Keep as findings",
        afterSaving(() => keep(jobs, hits, groupBy)),
        { class: "primary needs-write" },
      ),
  );
  const unsearched = queries.filter(({ status }) => !WAS_SEARCHED.includes(status)).length;
  const unfinished = jobs.find(({ state }) => state !== "done");
  return h(
    "div",
    { class: "view stack" },
    title,
    unfinished &&
      h("p", { class: "remark" }, `The screening is ${unfinished.state}, so this is not all.`),
    unsearched > 0 &&
      h(
        "p",
        { class: "remark" },
        `${counted(unsearched, "query", "queries")} could not be searched. The table says why.`,
      ),
    desk?.element ?? callout("", "There is nothing to review", h("p", {}, "No query had a hit.")),
  );
}

class Desk {
  #chips = h("div", { class: "row chips", role: "group", "aria-label": "Show" });
  #about = h("div", { class: "verdict", role: "status" });
  #panels = h("div", { class: "panels hit" });
  #note = h("input", {
    "aria-label": "Note",
    placeholder: "Note (T)",
    maxlength: MAX_NOTE_CHARACTERS,
  });
  #queue = h("div", { class: "queue" });
  #rows = new Map();
  #all;
  #groupBy;
  #hits; // of the kind that is shown
  #index;

  constructor(hits, groupBy, signal) {
    this.#all = hits;
    this.#groupBy = groupBy;
    this.save = verdictSaver((hit, hasFailed) => this.#changed(hit, hasFailed), signal);
    const actions = h(
      "div",
      { class: "row" },
      keyButton("Confirm", "y", () => this.#decide("confirmed"), "primary needs-write"),
      keyButton("Reject", "n", () => this.#decide("rejected"), "danger needs-write"),
      keyButton("Undecide", "u", () => this.#decide("proposed"), "needs-write"),
      keyButton("Compare", "c", () => this.#compare()),
      keyButton("Confirm as an example", "e", () => this.#addExample(), "needs-write"),
      this.#note,
    );
    const stepper = h(
      "div",
      { class: "row" },
      button("←", () => this.#go(this.#index - 1), { "aria-label": "Previous hit" }),
      button("→", () => this.#go(this.#index + 1), { "aria-label": "Next hit" }),
    );
    const top = h("div", { class: "row spread" }, this.#about, stepper);
    const desk = h(
      "section",
      { class: "panel stack", "aria-label": "Hit" },
      top,
      this.#panels,
      actions,
    );
    this.element = h("div", { class: "review" }, this.#chips, desk, this.#queue);
    this.#note.addEventListener("change", () => this.#saveNote());
    this.#note.addEventListener("focus", () => (this.#note.readOnly = !may("write")));
    this.#note.addEventListener("keydown", ({ key }) => {
      if (key === "Enter" || key === "Escape") this.#note.blur();
    });
    addEventListener("keydown", (event) => this.#press(event), { signal });
    this.#choose(Object.keys(KINDS).find((kind) => hits.some((hit) => hit.kind === kind)));
  }

  get #hit() {
    return this.#hits[this.#index];
  }

  #nameOf({ match }) {
    return groupName(match.image, this.#groupBy) || match.image.name;
  }

  #choose(kind) {
    const list = h("ol");
    this.#hits = this.#all.filter((hit) => hit.kind === kind);
    // Most near misses are chance, so one can stop when they cease to be right.
    if (kind === "near_miss") this.#hits.sort((a, b) => a.match.log10_nfa - b.match.log10_nfa);
    this.#rows.clear();
    const render = (hit, index) => {
      this.#rows.set(
        hit,
        button("", () => this.#go(index)),
      );
      this.#drawRow(hit);
      return h("li", {}, this.#rows.get(hit));
    };
    this.#index = Math.max(this.#hits.findIndex(isOpen), 0);
    const step = Math.max(ROWS_A_STEP, this.#index + ROWS_A_STEP / 2);
    const { more, ready } = growing(list, inSteps(this.#hits, step), render);
    show(this.#queue, list, more);
    this.#go(this.#index);
    ready.then(() => requestAnimationFrame(() => this.#reveal()));
  }

  #go(index) {
    if (!this.#hits[index]) return;
    const former = this.#hit;
    this.#index = index;
    const { query, stored, match } = this.#hit;
    const onPage = placesOf(match).filter((place) => place.query_page === match.query_page);
    const outlines = onPage.map((place) => place.query_outline);
    const figure = (role, source, load, box, drawing) => {
      const name = source && h("span", { class: "name", title: source.name }, source.name);
      return h("figure", {}, h("figcaption", {}, role, name), plate(role, load, box, drawing));
    };
    const [whole, close, known] = picturesOf(this.#hit);
    show(
      this.#panels,
      figure("Photo", query, whole, null, lines("outline", outlines, "Z")),
      figure(
        "Close-up",
        null,
        close,
        squareAround(match.query_outline),
        matchLayer(match, "query")[0],
      ),
      figure(
        "Stored",
        stored,
        known,
        squareAround(match.image_outline),
        matchLayer(match, "image")[0],
      ),
    );
    // So that the next hit is there as soon as this one is decided.
    if (this.#hits[index + 1])
      for (const load of picturesOf(this.#hits[index + 1])) load().catch(() => {});
    this.#note.value = this.#hit.note;
    this.#drawRow(former);
    this.#changed(this.#hit, false);
    this.#reveal();
  }

  #reveal() {
    const row = this.#rows.get(this.#hit);
    if (row) this.#queue.scrollTop = row.offsetTop - this.#queue.clientHeight / 2;
  }

  #changed(hit, hasFailed) {
    if (hasFailed && this.#hits.includes(hit)) return this.#go(this.#hits.indexOf(hit));
    const { match, state, kind } = this.#hit;
    const { image, log10_nfa } = match;
    const isFinished = !this.#hits.some(isOpen);
    show(
      this.#about,
      h(
        "h2",
        { class: "row" },
        h("span", { class: "muted" }, `${number(this.#index + 1)} of ${number(this.#hits.length)}`),
        this.#nameOf(this.#hit),
        stateBadge(state),
        isFinished && h("small", {}, "All of these are decided."),
      ),
      h(
        "p",
        { class: "row" },
        kind === "near_miss" ? "It failed the test." : sureness(match),
        nfa(log10_nfa),
        match.other_instances.length > 0 && `${placesOf(match).length} places`,
        h("small", {}, metadataText(image.metadata)),
      ),
    );
    this.#drawRow(hit);
    this.#drawChips();
  }

  #drawRow(hit) {
    const row = this.#rows.get(hit);
    if (!row) return;
    const words = [
      h("span", { class: "name" }, this.#nameOf(hit)),
      h("small", { class: "name" }, hit.query?.name),
    ];
    show(row, h("span", {}, words), !isOpen(hit) && stateBadge(hit.state));
    row.ariaCurrent = hit === this.#hit ? "true" : null;
  }

  #drawChips() {
    const chip = ([kind, label]) => {
      const own = this.#all.filter((hit) => hit.kind === kind);
      const text = `${label}: ${number(own.length - own.filter(isOpen).length)} of ${number(own.length)} decided`;
      const pressed = { "aria-pressed": String(kind === this.#hit.kind) };
      return own.length > 0 && button(text, () => this.#choose(kind), pressed);
    };
    show(this.#chips, Object.entries(KINDS).map(chip));
  }

  #press(event) {
    const key = shortcutOf(event);
    const action = {
      arrowleft: () => this.#go(this.#index - 1),
      arrowright: () => this.#go(this.#index + 1),
      c: () => this.#compare(),
      e: () => this.#addExample(),
      t: () => this.#note.focus(),
    }[key];
    if (STATE_OF_KEY[key]) this.#decide(STATE_OF_KEY[key]);
    else if (action) action();
    else return;
    event.preventDefault();
  }

  #decide(state) {
    if (!may("write")) return;
    const saving = this.save(this.#hit, routeOf(this.#hit), { state });
    if (state !== "proposed") this.#go(this.#index + 1);
    return saving;
  }

  #saveNote() {
    this.save(this.#hit, routeOf(this.#hit), { note: this.#note.value });
  }

  #compare() {
    openComparison([this.#hit], 0);
  }

  async #addExample() {
    const hit = this.#hit;
    if (!may("write")) return;
    await this.#decide("confirmed");
    const image = await sendJson("POST", `${routeOf(hit)}/example`, {});
    notify(joined(`${image.name} is now in ${hit.job.collection}.`, image.warning));
  }
}

function isOpen({ state }) {
  return state === "proposed";
}

function routeOf({ job, id }) {
  return route`jobs/${job.id}/hits/${id}`;
}

/** The functions that load the photo, its close-up and the stored place. */
function picturesOf({ query, stored, match }) {
  const ofQuery = async (...part) => {
    if (!query) throw new Error("The photo was not kept.");
    return query.picture(match.query_page, ...part);
  };
  return [
    () => ofQuery(),
    () => ofQuery(squareAround(match.query_outline), CLOSE_UP_PX),
    () => stored.picture(match.page, squareAround(match.image_outline), CLOSE_UP_PX),
  ];
}

function keep(jobs, hits, groupBy) {
  const key = h("input", { value: groupBy, list: "metadata-keys", placeholder: "stored image" });
  const eligible = hits.filter((hit) => !(hit.kind === "near_miss" && isOpen(hit)));
  const choices = ["confirmed", "rejected", "proposed"].map((state) => {
    const count = eligible.filter((hit) => hit.state === state).length;
    const label = `${number(count)} ${state === "proposed" ? "undecided" : state}`;
    return { state, ...checkbox(label, count > 0) };
  });
  const content = [
    h("p", {}, "A screening is kept for 30 days. Findings stay, each hit with its crop and note."),
    h(
      "div",
      {},
      choices.map(({ element }) => element),
    ),
    field("One finding for each", key, "A metadata key, such as brand."),
  ];
  ask("Keep as findings", content, "Keep", async () => {
    const states = choices.filter(({ input }) => input.checked).map(({ state }) => state);
    if (!states.length) throw new Error("Choose some hits to keep.");
    const wanted = { states, group_by: key.value.trim() || null };
    for (const { id } of jobs) await sendJson("POST", route`jobs/${id}/findings`, wanted);
    location.hash = link(["findings"], { collection: jobs[0].collection });
  });
}

function forgetPhotos(jobs) {
  const warning = h(
    "p",
    {},
    "The table and the decisions stay, but no hit can be looked at, kept as a finding or added as an example.",
  );
  async function confirmed() {
    for (const { id } of jobs) await request("DELETE", route`jobs/${id}/photos`);
    location.hash = link(["jobs", ...jobs.map(({ id }) => id)]);
  }
  ask("Delete the kept photos?", warning, "Delete", confirmed, "danger");
}
