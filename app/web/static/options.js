// What a search and a screening both let the user choose.

import { Refusal } from "./api.js";
import { callout, checkbox, field, h, show } from "./dom.js";
import { Filter, suggestKeys } from "./filter.js";
import { oneIn, optionsInWords } from "./given.js";
import { may } from "./key.js";
import { counted, number } from "./words.js";

const LAST_COLLECTION = "shapeseek.collection";
const EPSILONS = [0.1, 0.01, 0.001, 0.0001];
export const MAX_LIMIT = 1000;
const LIMITS = [20, 100, MAX_LIMIT];
// Each match takes time to verify, so more are found only if asked for.
const DEFAULTS = { epsilon: 0.01, limit: 20, mirror: true };

export function rememberCollection(name) {
  localStorage.setItem(LAST_COLLECTION, name);
}

export function rememberedCollection() {
  return localStorage.getItem(LAST_COLLECTION);
}

export function noCollections() {
  const start = h("a", { class: "button primary", href: "#/collections" }, "Make a collection");
  const why = h("p", {}, "A search looks through a collection of your marks, scans or photos.");
  return callout("", "There is nothing to search yet", why, may("write") && start);
}

/** A value that came from an address or a job is offered too, and not replaced in silence. */
function offerNumbers(control, usual, chosen, label) {
  const values = [...new Set([...usual, chosen])];
  show(
    control,
    values.map((value) => h("option", { value, selected: value === chosen }, label(value))),
  );
}

/** A `change` event bubbles from `element` when `parameters` or the collection may have changed. */
export class Options {
  collection = h("select", { required: true, onchange: (event) => this.#switched(event) });
  groupBy = h("input", { list: "metadata-keys", placeholder: "metadata key (optional)" });
  epsilon = h("select");
  limit = h("select");
  #mirror = checkbox("Also find mirror images", true);
  #filter = new Filter();
  #unusual = h("span", { class: "unusual" });
  #usualGrouping = null;

  constructor() {
    const more = h(
      "div",
      { class: "stack" },
      h(
        "div",
        { class: "pair" },
        field("Allow a false match in", this.epsilon),
        field("Most matches", this.limit),
      ),
      this.#mirror.element,
    );
    this.element = h(
      "div",
      { class: "stack tight", onchange: () => this.#showUnusual() },
      h(
        "div",
        { class: "pair" },
        field("Collection", this.collection),
        field("One match for each", this.groupBy),
      ),
      this.#filter.element, // never folded away: a forgotten condition would hide matches
      h("details", {}, h("summary", {}, "More options", this.#unusual), more),
    );
  }

  get parameters() {
    return {
      filter: this.#filter.value,
      group_by: this.groupBy.value.trim(),
      epsilon: Number(this.epsilon.value),
      limit: Number(this.limit.value),
      mirror: this.#mirror.input.checked,
    };
  }

  /** What `offer` needs to bring all of this back. */
  get address() {
    const { filter, group_by } = this.parameters;
    const grouped = !group_by && this.#usualGrouping ? false : null;
    return { collection: this.collection.value, filter, group_by, grouped, ...this.#changed };
  }

  get #changed() {
    const isChanged = ([name, value]) => name in DEFAULTS && value !== DEFAULTS[name];
    return Object.fromEntries(Object.entries(this.parameters).filter(isChanged));
  }

  /** Whatever the address leaves out returns to its default. */
  async offer(collections, { collection: wanted, filter, group_by, grouped, ...rest }) {
    if (wanted && !collections.some(({ name }) => name === wanted)) {
      throw new Refusal(`There is no collection ${wanted}.`);
    }
    const chosen = wanted ?? rememberedCollection();
    const option = ({ name, image_count }) =>
      h(
        "option",
        { value: name, selected: name === chosen },
        `${name} (${counted(image_count, "image")})`,
      );
    const { epsilon, limit, mirror } = { ...DEFAULTS, ...rest };
    show(this.collection, collections.map(option));
    offerNumbers(this.epsilon, EPSILONS, Number(epsilon), oneIn);
    offerNumbers(this.limit, LIMITS, Number(limit), number);
    this.#mirror.input.checked = String(mirror) !== "false";
    this.#filter.value = filter;
    this.groupBy.value = group_by ?? "";
    this.#showUnusual();
    if (collections.length) await this.#chosen(String(grouped) !== "false");
  }

  async #chosen(groupsAsUsual) {
    const name = this.collection.value;
    rememberCollection(name);
    const { folder_key } = await suggestKeys(name);
    if (name !== this.collection.value) return;
    this.#usualGrouping = folder_key;
    if (groupsAsUsual) this.groupBy.value ||= folder_key ?? "";
  }

  /** Keys and conditions belong to one collection. */
  async #switched(event) {
    event.stopPropagation();
    this.#filter.value = null;
    this.groupBy.value = "";
    try {
      await this.#chosen(true);
    } finally {
      this.element.dispatchEvent(new Event("change", { bubbles: true }));
    }
  }

  #showUnusual() {
    show(this.#unusual, optionsInWords(this.#changed));
  }
}
