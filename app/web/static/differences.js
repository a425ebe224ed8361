// Where two aligned pictures differ: asking the server, and drawing it.

import { request, route } from "./api.js";
import { boundsOf } from "./geometry.js";
import { lines } from "./plates.js";

export function cornersOf([x, y, width, height]) {
  return [
    [x, y],
    [x + width, y],
    [x + width, y + height],
    [x, y + height],
  ];
}

export function carry(homography, points) {
  return points.map(([x, y]) => {
    const [u, v, w] = homography.map(([a, b, c]) => a * x + b * y + c);
    return [u / w, v / w];
  });
}

export function product(left, right) {
  return left.map((row) =>
    right[0].map((_, column) => row.reduce((sum, value, at) => sum + value * right[at][column], 0)),
  );
}

/** Up to a factor, which a homography ignores. */
export function inverse([[a, b, c], [d, e, f], [g, h, i]]) {
  return [
    [e * i - f * h, c * h - b * i, b * f - c * e],
    [f * g - d * i, a * i - c * g, c * d - a * f],
    [d * h - e * g, b * g - a * h, a * e - b * d],
  ];
}

/** A place as a match has it, for pictures that were aligned without one. */
export function placeOf(homography, box, queryPage, page) {
  const outline = cornersOf(box);
  return {
    homography,
    query_page: queryPage,
    page,
    query_outline: outline,
    image_outline: carry(homography, outline),
    inverted: false,
    elements: [],
    other_instances: [],
  };
}

/** Outlines on the query. With `place.isFigure`, nothing outside its outline is compared. */
export async function findDifferences(query, stored, place) {
  const parameters = {};
  const body = new FormData();

  /** Names or sends one side. Gives the map from what the server will see to that page. */
  async function offer(side, source, page) {
    if (source.id && source.collection) {
      parameters[`${side}_id`] = source.id;
      parameters[`${side}_collection`] = source.collection;
      parameters[`${side}_page`] = page;
      return scaling(1, 1);
    }
    const blob = await source.draw(page, null, null);
    const [{ width, height }, size] = await Promise.all([
      createImageBitmap(blob),
      source.size(page),
    ]);
    body.append(side, blob);
    return scaling(size[0] / width, size[1] / height);
  }

  const [toQuery, toStored] = await Promise.all([
    offer("a", query, place.query_page),
    offer("b", stored, place.page),
  ]);
  const homography = product(inverse(toStored), product(place.homography, toQuery));
  const largest = Math.max(...homography.flat().map(Math.abs));
  parameters.homography = homography.flat().map((value) => value / largest);
  parameters.matched = boundsOf(carry(inverse(toQuery), place.query_outline));
  if (place.isFigure) parameters.a_region = parameters.matched;
  const sent = { parameters, body: body.has("a") || body.has("b") ? body : null };
  const { differences } = await request("POST", route`compare/differences`, sent);
  return differences.map((box) => carry(toQuery, cornersOf(box)));
}

export function differenceLayer(outlines) {
  return lines("differences", outlines, "Z");
}

/** Between pixel centres. */
function scaling(x, y) {
  return [
    [x, 0, (x - 1) / 2],
    [0, y, (y - 1) / 2],
    [0, 0, 1],
  ];
}
