// A match at full size: both pictures with what matched, and one over the other.

import { openDialog } from "./dialogs.js";
import { button, checkbox, h, link, select, show } from "./dom.js";
import { boundsOf, placesOf, squareAround } from "./geometry.js";
import { CLOSE_UP_WIDTH_PX, Overlay } from "./overlay.js";
import { matchLayer, plate } from "./plates.js";
import { chanceInWords, changes, joined, metadataText, nfa, number, sureness } from "./words.js";

const QUERY_IS_GONE = "The photo was not kept. To see it here, screen that file again.";

/** `pairs` are `{query, stored, match}`, to step through. `query` is null if it is not at hand. */
export function openComparison(pairs, first) {
  const overlay = new Overlay();
  const closeUp = checkbox("Close-up");
  const marks = checkbox("Outline and curves", true);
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
    const { query, stored, match } = pairs[index];
    const region = boundsOf(chosen.image_outline).map(Math.round);
    place = chosen;
    show(
      verdict,
      h(
        "p",
        { class: "row" },
        sureness(place.log10_nfa),
        nfa(place.log10_nfa),
        chanceInWords(place.log10_nfa),
      ),
      h("small", {}, joined(coverage(place), changes(place), metadataText(match.image.metadata))),
    );
    onward.href = link(["search"], {
      collection: stored.collection,
      image: stored.id,
      page: place.page,
      region,
    });
    showSides();
    overlay.element.hidden = !query;
    if (query) overlay.lay(query, stored, place);
  }

  function showSides() {
    const { query, stored } = pairs[index];
    const isClose = closeUp.input.checked;
    show(
      sides[0],
      query
        ? side("Query", query, place, "query", isClose)
        : h("p", { class: "muted" }, QUERY_IS_GONE),
    );
    show(sides[1], side("Stored", stored, place, "image", isClose));
  }

  const stepper = pairs.length > 1 && [
    button("‹", () => step(-1), { "aria-label": "Previous match" }),
    position,
    button("›", () => step(1), { "aria-label": "Next match" }),
  ];
  const panels = h("div", { class: "panels" }, sides, overlay.element);
  const tools = h("div", { class: "row" }, closeUp.element, marks.element, placeChoice, onward);
  const content = [
    h("div", { class: "row spread" }, verdict, h("div", { class: "row" }, stepper)),
    panels,
    tools,
  ];
  const dialog = openDialog("Compare", h("div", { class: "stack" }, content), "wide");

  closeUp.input.addEventListener("change", showSides);
  marks.input.addEventListener("change", () =>
    panels.classList.toggle("bare", !marks.input.checked),
  );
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
  });
  step(0);
}

function coverage({ query_coverage, image_coverage }) {
  const percent = (share) =>
    share < 0.01 ? "under 1%" : `${Math.round(100 * Math.min(share, 1))}%`;
  return `Covers ${percent(query_coverage)} of what was asked and ${percent(image_coverage)} of the stored page`;
}

function side(role, source, place, name, isClose) {
  const page = name === "query" ? place.query_page : place.page;
  const box = isClose ? squareAround(place[`${name}_outline`]) : null;
  const load = () => source.picture(page, box, box && CLOSE_UP_WIDTH_PX);
  const title = h("span", { class: "name", title: source.name }, source.name);
  return [
    h("figcaption", {}, role, title, page > 1 && h("span", { class: "page" }, `page ${page}`)),
    plate(role, load, box, matchLayer(place, name)),
  ];
}
