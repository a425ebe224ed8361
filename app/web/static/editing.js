// Correcting an image's name and metadata, with a field for each value.

import { Refusal, jsonBody, parseJson, request } from "./api.js";
import { ask } from "./dialogs.js";
import { button, field, h } from "./dom.js";
import { valueText } from "./words.js";

function isObject(value) {
  return value?.constructor === Object && Object.keys(value).length > 0;
}

/** Each is `[path, value]`, where a path is a list of keys. */
function leaves(object, above = []) {
  return Object.entries(object).flatMap(([key, value]) =>
    isObject(value) ? leaves(value, [...above, key]) : [[[...above, key], value]],
  );
}

/** What is typed is text. Only what was a number or a list stays one, if it can be as typed. */
function typed(text, before) {
  if (before === undefined || typeof before === "string") return text;
  try {
    const value = parseJson(text);
    return (Array.isArray(value) || JSON.stringify(value) === text ? value : null) ?? text;
  } catch {
    return text;
  }
}

function put(patch, [key, ...below], value) {
  if (!below.length) return (patch[key] = value);
  if (typeof patch[key] !== "object" || !patch[key]) patch[key] = Object.create(null);
  put(patch[key], below, value);
}

class Entry {
  constructor(path = [], value = undefined) {
    const text = valueText(value);
    this.was = { path, value };
    this.key = h("input", {
      "aria-label": "Key",
      placeholder: "key",
      list: "metadata-keys",
      value: path.join("."),
    });
    const attributes = { "aria-label": path.length ? `Value of ${path.join(".")}` : "New value" };
    this.text = text.includes("\n")
      ? h("textarea", { ...attributes, rows: 3 }, text)
      : h("input", { ...attributes, placeholder: "value", value: text });
    this.firstText = this.text.value;
    const remove = button("×", () => this.element.remove(), {
      class: "quiet",
      "aria-label": "Remove the value",
    });
    this.element = h("div", { class: "entry" }, this.key, this.text, remove);
  }

  /** Null once it is removed, or while it is blank. */
  get path() {
    const key = this.key.value;
    if (!this.element.isConnected) return null;
    if (this.was.path.length && key === this.was.path.join(".")) return this.was.path;
    if (!key.trim() && this.text.value) throw new Refusal(`“${this.text.value}” needs a key.`);
    return key.trim() ? [key.trim()] : null;
  }
}

/** A JSON Merge Patch. What was not touched is not sent, so that others' changes to it stay. */
function patchOf(entries) {
  const patch = Object.create(null);
  const keys = new Set();
  for (const { path, was } of entries)
    if (was.path.length && path !== was.path) put(patch, was.path, null);
  for (const { path, was, text, firstText } of entries.filter(({ path }) => path)) {
    if (keys.has(path.join("."))) throw new Refusal(`The key ${path.join(".")} is there twice.`);
    keys.add(path.join("."));
    if (text.value !== firstText) put(patch, path, typed(text.value, was.value));
    else if (path !== was.path) put(patch, path, was.value ?? "");
  }
  return patch;
}

/** `finish` gets the record as it was saved. */
export function editImage(source, image, finish) {
  const name = h("input", { value: image.name, autofocus: true, required: true });
  const firstName = name.value;
  const entries = leaves(image.metadata).map((leaf) => new Entry(...leaf));
  const list = h(
    "div",
    { class: "stack tight" },
    entries.map(({ element }) => element),
  );

  function add() {
    entries.push(new Entry());
    list.append(entries.at(-1).element);
    entries.at(-1).key.focus();
  }

  const metadata = h(
    "div",
    { class: "field", role: "group", "aria-label": "Metadata" },
    h("span", {}, "Metadata"),
    list,
    h("div", {}, button("Add a value", add, { class: "link" })),
  );
  ask("Edit", [field("Name", name), metadata], "Save", async () => {
    const patch = {
      ...(name.value !== firstName && { name: name.value.trim() }),
      metadata: patchOf(entries),
      before: { name: image.name, metadata: image.metadata },
    };
    finish(await request("PATCH", source.route, { body: jsonBody(patch) }).catch(explainConflict));
  });
}

function explainConflict(error) {
  if (error.status === 409) error.message += " Open the image again to see it as it is now.";
  throw error;
}
