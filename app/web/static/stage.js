// The query as it is shown: its page, its box, and where on it the matches are.

import { Box } from "./box.js";
import { button, checkbox, h, show, svg } from "./dom.js";
import { boundsOf, clamp, isSamePlace, overlap, placesOf, withItsGroup } from "./geometry.js";
import { lines, matchLayer, pictureLayer } from "./plates.js";
import { number } from "./words.js";

const MAX_PAGES_AT_ONCE = 50;
const MAX_LABELS = 30;
const LINES_TO_TRY = [0, 1, -1, 2, -2, 3, -3, 4, 5, 6];
const FIRST_BOX = [0.3, 0.3, 0.4, 0.4];

export class Stage {
  source = null;
  page = 1;
  #sizes = [];
  #onChange;
  #picture = svg("g");
  #outlines = svg("g");
  #highlight = svg("g", { class: "highlight" });
  #canvas = svg(
    "svg",
    { role: "img", "aria-label": "The query" },
    this.#picture,
    this.#outlines,
    this.#highlight,
  );
  #labels = h("div", { class: "labels", "aria-hidden": "true" });
  #surface = h("div", { class: "surface" });
  #box = new Box(this.#surface, () => this.#boxChanged());
  #boxButton = button("", () => this.#toggleBox());
  #sizeButton = button("Enlarge", () => this.#toggleSize(), { class: "enlarge" });
  #help = h("small", { id: "box-help" });
  #pageInput = h("input", { type: "number", min: 1, "aria-label": "Page" });
  #pageCount = h("span", { class: "muted" });
  #allPages = checkbox("All pages");
  #pager = h(
    "div",
    { class: "row pager" },
    button("‹", () => this.#turnTo(this.page - 1), { "aria-label": "Previous page" }),
    this.#pageInput,
    this.#pageCount,
    button("›", () => this.#turnTo(this.page + 1), { "aria-label": "Next page" }),
    this.#allPages.element,
  );

  /** `onChange` comes when there is something else to search with. */
  constructor(onChange) {
    this.#onChange = onChange;
    this.#pageInput.addEventListener("change", () =>
      this.#turnTo(Math.round(this.#pageInput.value)),
    );
    new ResizeObserver(() => this.#spreadLabels()).observe(this.#surface);
    this.#allPages.input.addEventListener("change", onChange);
    show(this.#surface, this.#canvas, this.#labels, this.#box.element);
    this.element = h(
      "div",
      { class: "stage", hidden: true },
      h(
        "div",
        { class: "row spread" },
        h("div", { class: "row" }, this.#boxButton, this.#sizeButton),
        this.#pager,
      ),
      h("div", { class: "well" }, this.#surface),
      this.#help,
    );
  }

  get region() {
    return this.#box.region(this.#sizes[this.page - 1]);
  }

  get pageCount() {
    return this.#sizes.length;
  }

  get searchesAllPages() {
    return this.#allPages.input.checked && !this.region;
  }

  /** The source's sizes are loaded first, so that a bad file leaves the stage as it is. */
  open(source, sizes, page, region, allPages) {
    this.source = source;
    this.#sizes = sizes;
    this.#allPages.input.checked = allPages;
    this.#pager.hidden = sizes.length === 1;
    this.#pageInput.max = sizes.length;
    show(this.#pageCount, `of ${number(sizes.length)}`);
    this.element.hidden = false;
    return this.#turnTo(page, region);
  }

  close() {
    this.source = null;
    this.element.hidden = true;
  }

  /** Many matches of one place get one outline, labelled by the surest. */
  mark(matches, groupOf) {
    const marked = [];
    for (const [rank, match] of matches.entries()) {
      for (const place of this.#placesOf(match)) {
        const bounds = boundsOf(place.query_outline);
        if (
          marked.length === MAX_LABELS ||
          marked.some((other) => isSamePlace(other.bounds, bounds))
        )
          continue;
        marked.push({
          bounds,
          outline: place.query_outline,
          rank,
          group: groupOf(match),
          tone: place.relation === "part" ? "shared" : "",
        });
      }
    }
    show(
      this.#outlines,
      marked.map(({ outline, tone }) => lines(`outline ${tone}`, [outline], "Z")),
    );
    show(
      this.#labels,
      marked.map((place) => this.#label(place)),
    );
    this.#spreadLabels();
    this.highlight(null);
  }

  highlight(match) {
    const places = match ? this.#placesOf(match) : [];
    show(
      this.#highlight,
      places.map((place) => matchLayer(place, "query")),
    );
  }

  #placesOf(match) {
    return withItsGroup(match)
      .flatMap(placesOf)
      .filter(({ query_page }) => query_page === this.page);
  }

  /** Surest first, each takes the nearest free line. One that finds none is left out. */
  #spreadLabels() {
    const labels = [...this.#labels.children];
    const frame = this.#labels.getBoundingClientRect();
    const taken = [];
    for (const label of labels) {
      label.hidden = false;
      label.style.marginTop = 0;
    }
    const boxes = labels.map((label) => label.getBoundingClientRect());
    for (const [index, { x, y, width, height }] of boxes.entries()) {
      const at = (lines) => [x, y + lines * (height + 1), width, height];
      const isFree = (box) =>
        box[1] >= frame.top - 1 &&
        box[1] <= frame.bottom &&
        !taken.some((other) => overlap(box, other));
      const free = LINES_TO_TRY.map(at).find(isFree);
      labels[index].hidden = !free;
      if (!free) continue;
      taken.push(free);
      labels[index].style.marginTop = `${free[1] - y}px`;
    }
  }

  #label({ outline, rank, group, tone }) {
    const [x, y] = outline.reduce((top, point) => (point[1] < top[1] ? point : top));
    const [width, height] = this.#sizes[this.page - 1];
    const label = h(
      "span",
      { class: tone },
      `${rank + 1} `,
      group && h("span", { class: "name" }, group),
    );
    label.style.setProperty("--x", clamp(x / width, 0, 1));
    label.style.setProperty("--y", y / height);
    return label;
  }

  async #turnTo(wanted, region = null) {
    const { source } = this;
    const page = clamp(wanted, 1, this.pageCount);
    const [width, height] = this.#sizes[page - 1];
    this.page = this.#pageInput.value = page;
    this.#canvas.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.#surface.style.setProperty("--ratio", width / height);
    this.#box.set(region, [width, height]);
    show(this.#picture);
    this.#boxChanged();
    const picture = await source.picture(page);
    if (source === this.source && page === this.page) show(this.#picture, pictureLayer(picture));
  }

  #toggleSize() {
    show(this.#sizeButton, this.#surface.classList.toggle("enlarged") ? "Shrink" : "Enlarge");
  }

  #toggleBox() {
    this.#box.set(this.region ? null : FIRST_BOX);
    this.#boxChanged();
    this.#box.element.focus();
  }

  #boxChanged() {
    const { region } = this;
    if (!region && document.activeElement === this.#box.element) this.#boxButton.focus();
    this.#allPages.element.hidden = Boolean(region) || this.pageCount > MAX_PAGES_AT_ONCE;
    show(this.#boxButton, region ? "Remove the box" : "Draw a box");
    show(
      this.#help,
      region
        ? `Box at ${region[0]}, ${region[1]}, ${region[2]} × ${region[3]} px. Arrow keys move it; with Shift they resize it.`
        : "Draw a box on the picture to search with only that part.",
    );
    this.#onChange();
  }
}
