// The figures that recur in a collection: a row of crops for each, and any two compared.

import { Refusal, request, route } from "./api.js";
import { openComparison } from "./comparison.js";
import { metadataCells, saveCsv } from "./csv.js";
import { inverse, placeOf, product } from "./differences.js";
import { button, callout, h, once, show } from "./dom.js";
import { keepAsFinding } from "./keeping.js";
import { growing, inSteps } from "./lists.js";
import { plate, tile } from "./plates.js";
import { storedSources } from "./sources.js";
import { stateBadge } from "./verdicts.js";
import { counted, joined, nfa } from "./words.js";

const GROUPS_A_STEP = 8;
const PLACES_A_STEP = 24;
const CROP_WIDTH_PX = 400;
const BOX = ["x", "y", "width", "height"];
const COLUMNS = [
  ...["group", "name", "page", ...BOX],
  ...["log10_nfa", "impression", "finding", "state", "id"],
];
const IMPRESSIONS = { same_block: "Same block as the first", recut: "Cut anew after the first" };

export function reuseGroups({ collection }) {
  const stored = storedSources(collection);
  const groups = [];
  const element = h("div", { class: "stack" });

  /** A place that a person added has no pose, so it is looked for. */
  async function homographyBetween(a, b) {
    if (a.homography && b.homography) return product(inverse(b.homography), a.homography);
    const parameters = { collection, differences: false };
    for (const [side, { image, page, region }] of Object.entries({ a, b }))
      Object.assign(parameters, {
        [`${side}_id`]: image.id,
        [`${side}_page`]: page,
        [`${side}_region`]: region,
      });
    const { matches, shared_parts = [] } = await request("POST", route`compare`, { parameters });
    const [match] = [...matches, ...shared_parts];
    if (!match) throw new Refusal("These two agree no better than chance would.");
    return match.homography;
  }

  async function compare(a, b, places) {
    const place = placeOf(await homographyBetween(a, b), a.region, a.page, b.page);
    const pair = {
      query: stored(a.image),
      stored: stored(b.image),
      match: { ...place, image: b.image, isFigure: true },
      words: impressionInWords(a, b, places[0]),
    };
    openComparison([pair], 0, { showsDifferences: true });
  }

  function render(group, index) {
    const { places } = group;
    const ticked = new Map();
    const both = button("Compare the two ticked", once(compareTicked), { disabled: true });
    function compareTicked() {
      const [b, a] = ticked.keys();
      return compare(a, b, places);
    }

    function placeTile(place, at) {
      const { image, page, region, log10_nfa, impression, state } = place;
      const load = () => stored(image).picture(page, region, CROP_WIDTH_PX);
      const note = [
        joined(page > 1 && `page ${page}`, IMPRESSIONS[impression]),
        h("br"),
        log10_nfa !== null && nfa(log10_nfa),
        state && [" ", stateBadge(state)],
      ];
      const open = once(() => compare(places[at || 1], places[0], places));
      const item = tile(plate(image.name, load, region), image.name, note, open);
      const input = h("input", { type: "checkbox", "aria-label": `Tick ${image.name}`, onchange });
      function onchange() {
        if (input.checked) ticked.set(place, input);
        else ticked.delete(place);
        if (ticked.size > 2) {
          const [[oldest, itsInput]] = ticked;
          itsInput.checked = false;
          ticked.delete(oldest);
        }
        both.disabled = ticked.size < 2;
      }
      if (places.length > 2) item.append(h("label", { class: "tick" }, input));
      return item;
    }

    const list = h("ul", { class: "tiles" });
    const { more } = growing(list, inSteps(places, PLACES_A_STEP), placeTile, { byItself: false });
    const count = h("span", { class: "muted" }, counted(places.length, "place"));
    const head = h(
      "div",
      { class: "row spread" },
      h("h3", {}, `Figure ${index + 1} `, count),
      h("div", { class: "row" }, places.length > 2 && both, keepAsFinding(collection, group)),
    );
    return h("li", { class: "panel stack" }, head, list, more);
  }

  function end(isWhole) {
    if (!isWhole) return;
    if (!groups.length) {
      const text = h("p", {}, `No figure was found in more than one place of ${collection}.`);
      return show(element, callout("", "Nothing recurs", text));
    }
    const count = groups.reduce((sum, { places }) => sum + places.length, 0);
    const list = h("ol", { class: "figures" });
    show(
      element,
      h("h2", {}, `${counted(groups.length, "figure")} in ${counted(count, "place")}`),
      h("p", { class: "muted" }, "Choose a place to flicker it with the first, or tick any two."),
      list,
      growing(list, inSteps(groups, GROUPS_A_STEP), render).more,
    );
  }

  function download(about) {
    const rows = groups.flatMap(({ places, finding }, index) =>
      places.map(({ image, page, region, log10_nfa, impression, state }) => ({
        ...{ group: index + 1, name: image.name, id: image.id, page },
        ...Object.fromEntries(BOX.map((name, at) => [name, region[at]])),
        ...{ log10_nfa, impression, finding, state },
        ...metadataCells(image.metadata),
      })),
    );
    saveCsv(`${collection}-reuses`, COLUMNS, rows, about);
  }

  return { element, add: (results) => groups.push(...results), end, download };
}

/** Each place was judged beside the first, which sometimes settles it for two others. */
function impressionInWords(a, b, first) {
  const kinds = [a, b].map((place) => (place === first ? "same_block" : place.impression));
  if (kinds.every((kind) => kind === "same_block"))
    return "They look like one block: even the finest cuts agree.";
  if (kinds.includes("same_block") && kinds.includes("recut"))
    return "One looks like a copy cut anew: the design agrees, and the finest cuts do not.";
  return "One design. The fit cannot tell whether it is one block.";
}
