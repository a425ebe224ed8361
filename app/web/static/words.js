// Numbers and results in plain words.

import { badge, h } from "./dom.js";

const plain = new Intl.NumberFormat("en");
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 1 });
const spelt = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 1,
  notation: "compact",
  compactDisplay: "long",
});
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

const RELATIONS = {
  whole: "The same picture as a whole",
  query_in_image: "The query is a part of it",
  image_in_query: "It is a part of the query",
  overlap: "The two overlap",
  part: "Only a part is in common",
};

export const number = plain.format;

export function counted(count, noun, plural = `${noun}s`) {
  return `${number(count)} ${count === 1 ? noun : plural}`;
}

export function byteSize(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  const amount = bytes / 1024 ** power;
  return `${amount.toFixed(power && amount < 10 ? 1 : 0)} ${["bytes", "KB", "MB", "GB"][power]}`;
}

export function dateTime(text) {
  return moment.format(new Date(text));
}

export function joined(...parts) {
  return parts.flat().filter(Boolean).join(" · ");
}

export function valueText(value) {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

export function metadataText(metadata) {
  return joined(Object.entries(metadata).map(([key, value]) => `${key}: ${valueText(value)}`));
}

/** The value that a search was grouped by. As on the server, a dot reaches a nested key. */
export function groupName(image, key) {
  if (!key) return "";
  const nested = key.split(".").reduce((value, part) => value?.[part], image.metadata);
  return valueText(image.metadata[key] ?? nested);
}

export function changes({ mirrored, inverted }) {
  return [mirrored && "mirrored", inverted && "light and dark swapped"];
}

export function relationInWords({ relation }) {
  return RELATIONS[relation] ?? "";
}

/** The very file is certain, however plain its shapes and so however poor its NFA. */
export function verdictInWords(place) {
  if (place.relation === "same_file") return "It has the very bytes of the query.";
  return chanceInWords(
    place.log10_nfa,
    place.relation === "part" ? "a part this alike" : undefined,
  );
}

export function chanceInWords(log10Nfa, what = "a match this good") {
  const searches = 10 ** -log10Nfa;
  let often = `about once in ${(searches < 1e6 ? rough : spelt).format(searches)} searches`;
  if (log10Nfa < -12) often = "less than once in a trillion searches";
  if (searches < 1.5) often = "in most searches";
  return `Chance would give ${what} ${often}.`;
}

/** From the logarithm, since the number itself may be too small for a float. */
export function nfa(log10Nfa) {
  const title = "Number of false alarms: how many such matches chance would give";
  const exponent = Math.floor(log10Nfa - Math.log10(0.95));
  const digit = Math.round(10 ** (log10Nfa - exponent));
  const value =
    exponent >= -4
      ? rough.format(10 ** log10Nfa)
      : [`${digit}×10`, h("sup", {}, `−${number(-exponent)}`)];
  return h("span", { class: "nfa", title }, "NFA ", value);
}

export function sureness({ relation, log10_nfa }) {
  if (relation === "same_file") return badge("The same file", "good");
  if (relation === "part") return badge("Shared part", "busy");
  if (log10_nfa > -2) return badge("Doubtful", "warn");
  return badge(log10_nfa > -4 ? "Likely" : "Sure", "good");
}
