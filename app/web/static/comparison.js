// A match at full size: both pictures with what matched, and one over the other.

import { openDialog } from "./dialogs.js";
import { carry, differenceLayer, findDifferences } from "./differences.js";
import { button, checkbox, h, link, select, show } from "./dom.js";
import { boundsOf, placesOf, squareAround } from "./geometry.js";
import { CLOSE_UP_WIDTH_PX, Overlay } from "./overlay.js";
import { matchLayer, plate } from "./plates.js";
import {
  changes,
  counted,
  joined,
  metadataText,
  nfa,
  number,
  relationInWords,
  sureness,
  verdictInWords,
} from "./words.js";

const QUERY_IS_GONE = "The photo was not kept. To see it here, screen that file again.";

/**
 * `pairs` are `{query, stored, match}`, to step through. `query` is null if it is not at hand.
 * A pair that no search has judged brings `words` in place of the verdict.
 */
export function openComparison(pairs, first, { showsDifferences = false } = {}) {
  const overlay = new Overlay();
  const closeUp = checkbox("Close-up", Boolean(pairs[first].match.isFigure));
  const marks = checkbox("Outline and curves", !showsDifferences);
  const differences = checkbox("Differences", showsDifferences);
  const differing = h("span", { class: "muted", role: "status" });
  const found = new Map(); // outlines on the query, by place
  const verdict = h("div", { class: "verdict", role: "status" });
  const position = h("span", { class: "muted" });
  const placeChoice = h("span");
  const sides = [h("figure"), h("figure")];
  const onward = h("a", {}, "Search with the stored place");
  let index = first;
  let place;

  function step(by) {
    index = (index + by + pairs.length) % pairs.length;
    const places = placesOf(pairs[index].match);
    const choices = places.map((_, at) => [at, `Place ${at + 1} of ${places.length}`]);
    const onchange = ({ target }) => showPlace(places[target.value]);
    show(position, `${number(index + 1)} of ${number(pairs.length)}`);
    show(placeChoice, places.length > 1 && select(choices, 0, { "aria-label": "Place", onchange }));
    showPlace(places[0]);
  }

  function showPlace(chosen) {
    const { query, stored, match, words } = pairs[index];
    const region = boundsOf(chosen.image_outline).map(Math.round);
    place = chosen;
    const facts = words ? [] : [relationInWords(place), coverage(place), changes(place)];
    show(
      verdict,
      h("p", { class: "row" }, words ?? chance(place)),
      h("small", {}, joined(...facts, metadataText(match.image.metadata))),
    );
    onward.href = link(["search"], {
      collection: stored.collection,
      image: stored.id,
      page: place.page,
      region,
    });
    showSides();
    overlay.element.hidden = differences.element.hidden = !query;
    if (query) overlay.lay(query, stored, place);
    lookForDifferences();
  }

  async function lookForDifferences() {
    const [{ query, stored }, asked] = [pairs[index], place];
    const isWanted = () => query && differences.input.checked && place === asked;
    show(differing, isWanted() && "Looking…");
    if (!isWanted()) return;
    try {
      if (!found.has(asked)) found.set(asked, await findDifferences(query, stored, asked));
    } catch (error) {
      if (isWanted()) show(differing, error.message);
      return;
    }
    if (!isWanted()) return;
    const { length } = found.get(asked);
    show(differing, length ? counted(length, "difference") : "No differences");
    showSides();
  }

  function showSides() {
    const { query, stored } = pairs[index];
    const outlines = (differences.input.checked && found.get(place)) || [];
    const carried = outlines.map((outline) => carry(place.homography, outline));
    const isClose = closeUp.input.checked;
    show(
      sides[0],
      query
        ? side("Query", query, place, "query", isClose, outlines)
        : h("p", { class: "muted" }, QUERY_IS_GONE),
    );
    show(sides[1], side("Stored", stored, place, "image", isClose, carried));
  }

  const stepper = pairs.length > 1 && [
    button("‹", () => step(-1), { "aria-label": "Previous match" }),
    position,
    button("›", () => step(1), { "aria-label": "Next match" }),
  ];
  const panels = h("div", { class: "panels" }, sides, overlay.element);
  const switches = [closeUp.element, marks.element, differences.element, differing];
  const tools = h("div", { class: "row" }, switches, placeChoice, onward);
  const content = [
    h("div", { class: "row spread" }, verdict, h("div", { class: "row" }, stepper)),
    panels,
    tools,
  ];
  const dialog = openDialog("Compare", h("div", { class: "stack" }, content), "wide");

  closeUp.input.addEventListener("change", showSides);
  differences.input.addEventListener("change", () => {
    showSides();
    lookForDifferences();
  });
  const showMarks = () => panels.classList.toggle("bare", !marks.input.checked);
  marks.input.addEventListener("change", showMarks);
  showMarks();
  dialog.addEventListener("close", () => overlay.flicker(false));
  dialog.addEventListener("keydown", (event) => {
    if (
      event.altKey ||
      event.ctrlKey ||
      event.metaKey ||
      event.target.matches("select, [type=range]")
    )
      return;
    if (event.key === "ArrowLeft") step(-1);
    if (event.key === "ArrowRight") step(1);
    if (event.key === "f") overlay.flicker();
    if (event.key === "d") differences.input.click();
  });
  step(0);
}

function chance(place) {
  return [sureness(place), nfa(place.log10_nfa), verdictInWords(place)];
}

function coverage({ query_coverage, image_coverage }) {
  const percent = (share) =>
    share < 0.01 ? "under 1%" : `${Math.round(100 * Math.min(share, 1))}%`;
  return `Covers ${percent(query_coverage)} of what was asked and ${percent(image_coverage)} of the stored page`;
}

function side(role, source, place, name, isClose, differences) {
  const page = name === "query" ? place.query_page : place.page;
  const box = isClose ? squareAround(place[`${name}_outline`]) : null;
  const load = () => source.picture(page, box, box && CLOSE_UP_WIDTH_PX);
  const title = h("span", { class: "name", title: source.name }, source.name);
  return [
    h("figcaption", {}, role, title, page > 1 && h("span", { class: "page" }, `page ${page}`)),
    plate(role, load, box, [matchLayer(place, name), differenceLayer(differences)]),
  ];
}
