// A box is [x, y, width, height] in the pixels of a page, as the API's `region` is.

const MARGIN_AROUND_A_MATCH = 0.15;

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

export function placesOf(match) {
  return [match, ...match.other_instances];
}

export function boundsOf(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return [x, y, Math.max(...xs) - x, Math.max(...ys) - y];
}

export function centreOf([x, y, width, height]) {
  return [x + width / 2, y + height / 2];
}

/** It may reach beyond the page. */
export function squareAround(outline) {
  const bounds = boundsOf(outline);
  const [x, y] = centreOf(bounds);
  const side = Math.max(bounds[2], bounds[3], 1) * (1 + 2 * MARGIN_AROUND_A_MATCH);
  return [x - side / 2, y - side / 2, side, side];
}

/** In whole pixels, and never empty. */
export function cutToPage([x, y, width, height], [pageWidth, pageHeight]) {
  const left = clamp(Math.floor(x), 0, pageWidth - 1);
  const top = clamp(Math.floor(y), 0, pageHeight - 1);
  const right = clamp(Math.ceil(x + width), left + 1, pageWidth);
  const bottom = clamp(Math.ceil(y + height), top + 1, pageHeight);
  return [left, top, right - left, bottom - top];
}

export function isSamePlace(a, b) {
  const tolerance = 0.25 * Math.max(a[2], a[3]);
  return a.every((value, index) => Math.abs(value - b[index]) <= tolerance);
}

/** A homography as a CSS transform. Browsers hide what has w < 0, so `seen` sets its sign. */
export function transformOf([[a, b, c], [d, e, f], [g, h, i]], seen) {
  const w = g * seen[0] + h * seen[1] + i;
  const columns = [a, d, 0, g, b, e, 0, h, 0, 0, w, 0, c, f, 0, i];
  return new DOMMatrix(columns.map((value) => value / w));
}

/** With `group_by`, a match comes with its group's matches at other places of the query. */
export function withItsGroup(match) {
  return [match, ...(match.same_group ?? [])];
}

export function overlap([x, y, width, height], [left, top, otherWidth, otherHeight]) {
  return x < left + otherWidth && left < x + width && y < top + otherHeight && top < y + height;
}
