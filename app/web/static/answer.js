// An answer: its matches, or why there are none, and apart from them shared parts and look-alikes.

import { openComparison } from "./comparison.js";
import { MATCH_COLUMNS, matchRows, saveCsv } from "./csv.js";
import { button, callout, h, link } from "./dom.js";
import { placesOf, squareAround, withItsGroup } from "./geometry.js";
import { optionsCell, optionsInWords } from "./given.js";
import { openImage } from "./image.js";
import { keepSearch } from "./keeping.js";
import { growing, inSteps } from "./lists.js";
import { lines, matchLayer, plate, thumbnail, tile } from "./plates.js";
import { storedSources } from "./sources.js";
import {
  changes,
  counted,
  groupName,
  joined,
  metadataText,
  nfa,
  relationInWords,
  sureness,
  verdictInWords,
} from "./words.js";

const MATCHES_A_STEP = 20;
const LOOK_ALIKES_A_STEP = 10;
const CROP_WIDTH_PX = 320;

/** `asked` holds what was searched with, and in, and the search view's callbacks. */
export function answerView(answer, asked) {
  const stored = storedSources(asked.collection);
  return [
    answer.matches.length ? matchList(answer, asked, stored) : whyEmpty(answer, asked),
    answer.shared_parts.length > 0 && sharedParts(answer, asked, stored),
    keepSearch(answer, asked),
    answer.similar.length > 0 && lookAlikes(answer.similar, stored),
  ];
}

function searchedPart({ query }, { parameters: { page, region } }) {
  if (query.pages === 1) return region ? "the box" : "the query";
  if (region) return `the box on page ${page}`;
  return page ? `page ${page}` : `the ${query.pages} pages`;
}

function optionsUsed({ parameters: { page, region, ...options } }) {
  return h("small", { class: "given" }, `Options: ${optionsInWords(options)}`);
}

/** Their numbers go on from `firstRank`, as on the query. */
function cards(matches, firstRank, asked, stored) {
  const pairOf = (match) => ({ query: asked.source, stored: stored(match.image), match });
  const pairs = matches.flatMap(withItsGroup).map(pairOf);
  const idsByName = Map.groupBy(
    new Map(matches.map(({ image }) => [image.id, image.name])),
    ([, name]) => name,
  );
  const list = h("ol", { class: "matches" });
  const render = (match, rank) => {
    const compare = () =>
      openComparison(
        pairs,
        pairs.findIndex((pair) => pair.match === match),
      );
    const hasNamesake = idsByName.get(match.image.name).length > 1;
    return matchCard(pairOf(match), firstRank + rank, { ...asked, hasNamesake }, compare);
  };
  return [list, growing(list, inSteps(matches, MATCHES_A_STEP), render).more];
}

function downloadButton(answer, asked) {
  const download = () => {
    const rows = matchRows({ name: asked.source.name, status: answer.outcome, answer });
    saveCsv(`${asked.collection}-matches`, MATCH_COLUMNS, rows, {
      options: optionsCell(asked.collection, asked.parameters),
    });
  };
  return button("Download CSV", download);
}

function sharedParts(answer, asked, stored) {
  const { matches, shared_parts } = answer;
  const title = h(
    "div",
    {},
    h("h2", {}, `${counted(shared_parts.length, "page")} with a shared part`),
    h(
      "p",
      { class: "muted" },
      "Not matches: a part is the same beyond chance, and the rest differs.",
    ),
  );
  return h(
    "section",
    { class: "stack shared", "aria-label": "Shared parts" },
    h("header", { class: "row spread" }, title, !matches.length && downloadButton(answer, asked)),
    cards(shared_parts, matches.length, asked, stored),
  );
}

function matchList(answer, asked, stored) {
  const { matches, truncated } = answer;
  const among = asked.parameters.filter ? ", among the images that pass your conditions" : "";
  const title = h(
    "div",
    {},
    h("h2", {}, `${truncated ? "At least " : ""}${counted(matches.length, "match", "matches")}`),
    h("p", { class: "muted" }, `For ${searchedPart(answer, asked)}${among}, surest first.`),
  );
  const widen = () =>
    truncated && asked.widen && button("Find more", asked.widen, { class: "more" });
  return h(
    "section",
    { class: "stack", "aria-label": "Matches" },
    h(
      "header",
      { class: "row spread" },
      title,
      h("div", { class: "row" }, widen(), downloadButton(answer, asked)),
    ),
    optionsUsed(asked),
    answer.unread_pages > 0 && h("p", { class: "remark" }, stillUnread(answer)),
    cards(matches, 0, asked, stored),
    widen(),
  );
}

function matchCard(
  { query, stored, match },
  rank,
  { parameters, highlight, hasNamesake },
  compare,
) {
  const queryBox = squareAround(match.query_outline);
  const storedBox = squareAround(match.image_outline);
  const group = groupName(match.image, parameters.group_by);
  const places = withItsGroup(match).flatMap(placesOf).length;
  const page = h("span", { class: "page" });
  const loadStored = async () => {
    if ((await stored.sizes()).length > 1) page.textContent = `page ${match.page}`;
    return stored.picture(match.page, storedBox, CROP_WIDTH_PX);
  };
  if (match.page > 1) page.textContent = `page ${match.page}`;
  const notes = joined(
    hasNamesake && `id ${match.image.id}`,
    places > 1 && `${places} places`,
    parameters.page === null && `on page ${match.query_page} of the query`,
    changes(match),
    metadataText(match.image.metadata),
  );
  const relation = relationInWords(match);
  const point = () => highlight(match);
  const leave = () => highlight(null);
  return h(
    "li",
    {
      class: "match",
      onpointerenter: point,
      onfocusin: point,
      onpointerleave: leave,
      onfocusout: leave,
    },
    plate(
      "In the query",
      () => query.picture(match.query_page),
      queryBox,
      matchLayer(match, "query"),
    ),
    plate("In the stored image", loadStored, storedBox, matchLayer(match, "image")),
    h(
      "div",
      { class: "words" },
      h(
        "h3",
        {},
        h("span", { class: "rank" }, `${rank + 1}`),
        h("span", { class: "name" }, group || match.image.name),
        page,
      ),
      h("p", { class: "row" }, sureness(match), nfa(match.log10_nfa)),
      h("p", {}, match.relation !== "part" && relation && `${relation}. `, verdictInWords(match)),
      group && h("small", { class: "name" }, match.image.name),
      h("small", { class: "notes", title: notes }, notes),
    ),
    button("Compare", compare, { "aria-label": `Compare with match ${rank + 1}` }),
  );
}

function whyEmpty(answer, asked) {
  const { collection, parameters } = asked;
  const part = searchedPart(answer, asked);
  const say = (...text) => h("p", {}, text);
  if (answer.outcome === "empty_collection") {
    const add = h(
      "a",
      { href: link(["collections", collection]), class: "needs-write" },
      "Add images to it.",
    );
    const why = say(`${collection} holds no image with shapes. `, add);
    return callout("warn", "There was nothing to search", why);
  }
  if (answer.outcome === "filtered_out") {
    const why = say("So this is not a “no match”. ", answer.note);
    return callout("warn", "Nothing was searched", why, optionsUsed(asked));
  }
  if (answer.outcome === "no_shapes_in_query") {
    return callout(
      "warn",
      `No shapes were seen in ${part}`,
      say(
        "So nothing was searched, and this is not a “no match”. Shapes come from clear outlines: a blank, blurred or tiny picture has none.",
      ),
      say(parameters.region ? "Try a larger box." : "Try a sharper or larger picture."),
      shapesSeen(asked),
    );
  }
  if (answer.outcome === "incomplete") {
    return callout("warn", "No match so far", say(stillUnread(answer)), shapesSeen(asked));
  }
  const others = asked.source.collection === collection ? "Nothing else" : "Nothing";
  const passing = parameters.filter ? " that passes your conditions" : "";
  if (answer.shared_parts.length) {
    const why = say(
      `${others} in ${collection}${passing} matches ${part}, but see the shared parts below.`,
    );
    return callout("", "No match", why, optionsUsed(asked));
  }
  return callout(
    "",
    "No match",
    say(`${others} in ${collection}${passing} agrees with ${part} better than chance would.`),
    optionsUsed(asked),
    say(
      `The search used ${counted(answer.query.shape_count, "shape")}, taken from the outlines below. `,
      "If what you are after is not among them, draw a box closely around it.",
    ),
    shapesSeen(asked),
  );
}

function stillUnread({ unread_pages }) {
  return `The server is reading its images again, and has ${counted(unread_pages, "page")} to go. Search again later.`;
}

function shapesSeen({ source, page, parameters: { region }, loadCurves }) {
  const drawing = lines("curves", []);
  async function load() {
    const [picture, curves] = await Promise.all([source.picture(page, region), loadCurves()]);
    drawing.replaceChildren(...lines("curves", curves).children);
    return picture;
  }
  return h("div", { class: "seen" }, plate("The shapes that were seen", load, null, drawing));
}

function lookAlikes(similar, stored) {
  const list = h("ul", { class: "tiles small" });
  const render = ({ image, page }) => {
    const source = stored(image);
    return tile(thumbnail(source, page), image.name, page > 1 && `page ${page}`, () =>
      openImage(source, page),
    );
  };
  return h(
    "section",
    { class: "look-alikes stack", "aria-label": "Look-alikes" },
    h(
      "header",
      {},
      h("h2", {}, "Look-alikes, not matches"),
      h(
        "p",
        { class: "muted" },
        "The nearest of the rest. Chance alone could make them this alike.",
      ),
    ),
    list,
    growing(list, inSteps(similar, LOOK_ALIKES_A_STEP), render, { byItself: false }).more,
  );
}
