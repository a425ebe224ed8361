// Building elements. Strings only ever become text nodes or attribute values.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return show(element, children);
}

export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces the children. Lists are flattened; null, false and "" are left out. */
export function show(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/** An action that does nothing while it is under way, so that a double click is one click. */
export function once(action) {
  let running = null;
  return (event) => (running ??= Promise.resolve(action(event)).finally(() => (running = null)));
}

export function field(label, control, hint) {
  return h(
    "label",
    { class: "field" },
    h("span", {}, label),
    control,
    hint && h("small", {}, hint),
  );
}

export function checkbox(label, checked = false) {
  const input = h("input", { type: "checkbox", checked });
  return { input, element: h("label", { class: "check" }, input, label) };
}

/** `choices` are pairs of a value and its label. */
export function select(choices, chosen, attributes = {}) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, choices.map(option));
}

export function heading(title, subtitle, ...actions) {
  const words = h("div", {}, h("h1", {}, title), subtitle && h("p", { class: "muted" }, subtitle));
  return h("header", { class: "heading" }, words, h("div", { class: "row" }, actions));
}

export function callout(tone, title, ...text) {
  return h("div", { class: `callout ${tone}` }, h("h2", {}, title), text);
}

export function badge(label, tone = "") {
  return h("span", { class: `badge ${tone}` }, label);
}

/** Rows go into `body`. A wide table scrolls inside its frame. */
export function table(columns, body) {
  const head = h(
    "tr",
    {},
    columns.map((name) => h("th", { scope: "col" }, name)),
  );
  return h("div", { class: "table" }, h("table", {}, h("thead", {}, head), body));
}

export function tableRow(...cells) {
  return h(
    "tr",
    {},
    cells.map((cell) => h("td", {}, cell)),
  );
}

/** The address of a view. */
export function link(parts, parameters = {}) {
  return `#/${parts.map(encodeURIComponent).join("/")}${queryString(parameters)}`;
}

export function queryString(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export function notify(message) {
  show(document.getElementById("notice"), message).showPopover();
}

export function debounced(action, delayMs) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, delayMs);
  };
}

export function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

export function save(blob, name) {
  // With its own type, an SVG opened from this address would belong to our origin.
  const href = URL.createObjectURL(blob.slice(0, blob.size, "application/octet-stream"));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
