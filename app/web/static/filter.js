// Conditions on metadata, as the API's `filter`.

import { Refusal, get, parseJson, route } from "./api.js";
import { button, h, select, show } from "./dom.js";
import { valueText } from "./words.js";

const TESTS = {
  in: "is",
  nin: "is not",
  gte: "at least",
  lte: "at most",
  gt: "more than",
  lt: "less than",
};
const LISTS = { eq: "in", ne: "nin" };

/** Offers a collection's keys to every input with `list="metadata-keys"`, and gives its record. */
export async function suggestKeys(collection) {
  const record = await get(route`collections/${collection}`);
  show(
    document.getElementById("metadata-keys"),
    record.metadata_keys.map((value) => h("option", { value })),
  );
  return record;
}

/** Each is `[key, test, text]`. `filter` is an object or its JSON. */
function conditionsOf(filter) {
  const entries = Object.entries((typeof filter === "string" ? parse(filter) : filter) ?? {});
  return entries.flatMap(([key, tests]) =>
    Object.entries(tests?.constructor === Object ? tests : { eq: tests }).flatMap(
      ([test, operand]) =>
        [operand].flat().map((one) => [key, LISTS[test] ?? test, valueText(one)]),
    ),
  );
}

function parse(filter) {
  try {
    return parseJson(filter);
  } catch {
    throw new Refusal("The conditions in this address are damaged. Was it cut short?");
  }
}

export function filterInWords(filter) {
  const words = ([key, test, text]) => `${key} ${TESTS[test]} ${text}`;
  const clauses = Map.groupBy(conditionsOf(filter), ([key, test]) => `${test} ${key}`).values();
  return [...clauses]
    .map((alike) => alike.map(words).join(alike[0][1] === "in" ? " or " : ", "))
    .join(", ");
}

/** As a number if it is one, or "c. 1700" would be at least 1800, by its letters. */
function bound(text) {
  return /^-?\d{1,15}(\.\d+)?$/.test(text) ? Number(text) : text;
}

export class Filter {
  #conditions = new Set();
  #list = h("div", { class: "stack tight" });
  #addButton = button("Add a condition on metadata", () => this.#add()[0].focus(), {
    class: "link",
  });
  element = h("div", { class: "filter" }, this.#list, this.#addButton);

  /** JSON, or null. A `change` event bubbles from `element` when this may have changed. */
  get value() {
    const filter = new Map();
    for (const inputs of this.#conditions) {
      const [key, test, text] = inputs.map((input) => input.value.trim());
      if (!key || !text) continue;
      const tests = filter.get(key) ?? {};
      // A second "is" on one key means "or". Every other condition narrows.
      if (test.endsWith("in")) tests[test] = [...(tests[test] ?? []), text];
      else if (!(test in tests) || bound(text) > tests[test] === test.startsWith("g"))
        tests[test] = bound(text);
      filter.set(key, tests);
    }
    return filter.size ? JSON.stringify(Object.fromEntries(filter)) : null;
  }

  set value(filter) {
    this.#conditions.clear();
    show(this.#list);
    for (const condition of conditionsOf(filter || null)) this.#add(...condition);
  }

  #add(key = "", test = "in", text = "") {
    const inputs = [
      h("input", {
        "aria-label": "Metadata key",
        placeholder: "key",
        list: "metadata-keys",
        value: key,
      }),
      select(Object.entries(TESTS), test, { "aria-label": "Test" }),
      h("input", { "aria-label": "Value", placeholder: "value", value: text }),
    ];
    const remove = () => {
      this.#conditions.delete(inputs);
      row.remove();
      this.#addButton.focus();
      this.element.dispatchEvent(new Event("change", { bubbles: true }));
    };
    const removeButton = button("×", remove, {
      class: "quiet",
      "aria-label": "Remove the condition",
    });
    const row = h("div", { class: "condition" }, inputs, removeButton);
    this.#conditions.add(inputs);
    this.#list.append(row);
    return inputs;
  }
}
