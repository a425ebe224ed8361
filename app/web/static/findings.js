// The findings of a collection: their list, merging them, and their exports.

import { listCollections, request, route } from "./api.js";
import { ask } from "./dialogs.js";
import { button, callout, checkbox, field, h, heading, link, save, select, show } from "./dom.js";
import { growing, inSteps, whenNear } from "./lists.js";
import { noCollections, rememberCollection, rememberedCollection } from "./options.js";
import { allItems, sendJson } from "./verdicts.js";
import { counted, joined, number } from "./words.js";

const FINDINGS_A_STEP = 30;
const FORMATS = {
  html: ["A report with pictures, which opens in any browser (HTML)", "html"],
  csv: ["A table (CSV)", "csv"],
  annotations: ["W3C Web Annotations, for IIIF viewers (JSON)", "json"],
};

export function findingsRoute(collection) {
  return route`collections/${collection}/findings`;
}

export function fetchCrop(collection, finding, place) {
  const path = `${findingsRoute(collection)}/${finding.id}/places/${place.id}/picture`;
  return request("GET", path, { asBlob: true });
}

export function crop(collection, finding, place) {
  const element = h("span", { class: "plate" });
  return whenNear(element, async () => {
    const src = URL.createObjectURL(await fetchCrop(collection, finding, place));
    element.append(h("img", { src, alt: place.name, onload: () => URL.revokeObjectURL(src) }));
  });
}

export function countsInWords(counts) {
  const states = ["confirmed", "proposed", "rejected"].filter((state) => counts[state]);
  return joined(states.map((state) => `${number(counts[state])} ${state}`)) || "No places";
}

/** With no `findings`, all of the collection's. */
export function askExport(collection, findings = []) {
  const format = select(Object.entries(FORMATS).map(([name, [label]]) => [name, label]));
  const choices = ["confirmed", "proposed", "rejected"].map((state) => ({
    state,
    ...checkbox(`The ${state} places`, state !== "rejected"),
  }));
  const content = [
    field("As", format),
    h(
      "div",
      {},
      choices.map(({ element }) => element),
    ),
  ];
  const title = `Export ${findings.length ? counted(findings.length, "finding") : "all findings"}`;
  const wait = h("progress", { "aria-label": "Exporting", hidden: true });
  ask(title, [content, wait], "Export", async () => {
    const states = choices
      .filter(({ input }) => input.checked)
      .map(({ state }) => ["state", state]);
    if (!states.length) throw new Error("Choose some places to export.");
    const wanted = [
      ["format", format.value],
      ...states,
      ...findings.map(({ id }) => ["finding", id]),
    ];
    const path = `${findingsRoute(collection)}/export?${new URLSearchParams(wanted)}`;
    const name = `${collection}-findings.${FORMATS[format.value][1]}`;
    wait.hidden = false;
    save(await request("GET", path, { asBlob: true }).finally(() => (wait.hidden = true)), name);
  });
}

export async function findingsView({ collection }, signal) {
  const names = (await listCollections()).map(({ name }) => name);
  const subtitle = "Places that show one figure or mark, with your decisions and notes.";
  if (!names.length)
    return h("div", { class: "view stack" }, heading("Findings", subtitle), noCollections());
  collection ??= names.find((name) => name === rememberedCollection()) ?? names[0];

  const selected = new Set();
  const content = h("div", { class: "stack" });
  const merge = button("Merge", askMerge, { class: "needs-write" });
  const exporting = button("", () => askExport(collection, [...selected]), { class: "primary" });
  const finder = h("input", {
    type: "search",
    placeholder: "Find",
    "aria-label": "Find",
    oninput: draw,
  });
  const onchange = ({ target }) =>
    (location.hash = link(["findings"], { collection: target.value }));
  const choices = names.map((name) => [name, name]);
  let findings;

  async function load() {
    findings = await allItems(findingsRoute(collection), signal);
    selected.clear();
    draw();
  }

  function draw() {
    const list = h("ul", { class: "findings" });
    const wanted = finder.value.trim().toLowerCase();
    const shown = findings.filter(({ name, note }) =>
      `${name} ${note}`.toLowerCase().includes(wanted),
    );
    const { more } = growing(list, inSteps(shown, FINDINGS_A_STEP), card);
    const count = h("p", { class: "muted", role: "status" }, counted(shown.length, "finding"));
    show(content, findings.length ? [count, list, more] : noFindings());
    finder.hidden = exporting.hidden = merge.hidden = !findings.length;
    showSelection();
  }

  function showSelection() {
    merge.disabled = selected.size < 2;
    show(exporting, selected.size ? `Export ${number(selected.size)}` : "Export all");
  }

  function card(finding) {
    const { id, name, note, counts, places } = finding;
    const onchange = ({ target }) => {
      selected[target.checked ? "add" : "delete"](finding);
      showSelection();
    };
    const checked = selected.has(finding);
    const href = link(["findings", collection, id]);
    const crops = places
      .filter(({ state }) => state !== "rejected")
      .map((place) => crop(collection, finding, place));
    return h(
      "li",
      { class: "panel stack tight" },
      h(
        "header",
        { class: "row" },
        h("input", { type: "checkbox", "aria-label": `Select ${name}`, checked, onchange }),
        h("h2", {}, h("a", { href }, name)),
        h("small", {}, countsInWords(counts)),
      ),
      h("a", { class: "crops", href, tabindex: -1, "aria-hidden": "true" }, crops),
      h("small", { class: "name" }, note),
    );
  }

  function askMerge() {
    const chosen = findings.filter((finding) => selected.has(finding));
    const into = select(chosen.map(({ id, name }) => [id, name]));
    const hint = "It takes the places and notes of the others, which are then deleted.";
    ask(`Merge ${number(chosen.length)} findings`, field("Into", into, hint), "Merge", async () => {
      const others = chosen.map(({ id }) => id).filter((id) => id !== Number(into.value));
      await sendJson("POST", `${findingsRoute(collection)}/${into.value}/merge`, {
        findings: others,
      });
      await load();
    });
  }

  await load();
  rememberCollection(collection);
  const where = select(choices, collection, { "aria-label": "Collection", onchange });
  return h(
    "div",
    { class: "view stack" },
    heading("Findings", subtitle, where, finder, merge, exporting),
    content,
  );
}

function noFindings() {
  const how =
    "“Keep as a finding” makes one from a search, from a group of reuses, or from the review of a screening.";
  return callout("", "This collection has no findings yet", h("p", {}, how));
}
