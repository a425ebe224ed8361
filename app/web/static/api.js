// Every request to the server. Addresses are relative, so the page also works under a prefix.

import { pause, queryString } from "./dom.js";
import { askForKey, currentKey } from "./key.js";

const TRIES_WHEN_BUSY = 4;

/** Its message is written for the user. */
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** A template tag that escapes each value: route`jobs/${id}`. */
export function route(strings, ...values) {
  return `v1/${String.raw(strings, ...values.map(encodeURIComponent))}`;
}

/** Options: `parameters`, `body` (FormData or Blob), `signal`, `onUpload(share)`, `asBlob`. */
export async function request(method, path, options = {}) {
  for (let tries = 1; ; tries++) {
    const key = currentKey();
    const sent = await send(method, path, key, options);
    if (sent.status < 300)
      return options.asBlob ? sent.response : parseJson(sent.response || "null");
    // Once the user has declined, the pictures that are still waiting do not ask again.
    const mayAsk = key || !options.asBlob;
    if (sent.status === 401 && mayAsk && (key !== currentKey() || (await askForKey()))) continue;
    if (sent.status !== 503 || tries >= TRIES_WHEN_BUSY) throw await refusalOf(sent);
    await pause(1000 * (Number(sent.getResponseHeader("Retry-After")) || 1));
  }
}

export function get(path, parameters, signal) {
  return request("GET", path, { parameters, signal });
}

/** A whole number too long for JavaScript, such as a barcode, keeps its digits. */
export function parseJson(text) {
  const exact = (_, value, { source } = {}) =>
    typeof value === "number" && /^-?\d{16,}$/.test(source) ? JSON.rawJSON(source) : value;
  return JSON.parse(text, /(?<![\w."])\d{16}/.test(text) ? exact : undefined);
}

export function jsonBody(value) {
  return new Blob([JSON.stringify(value)], { type: "application/json" });
}

export function fileForm(file) {
  const body = new FormData();
  body.append("file", file);
  return body;
}

export async function listCollections() {
  return (await get(route`collections`)).items;
}

// Not fetch(), which cannot report an upload's progress.
function send(method, path, key, { parameters = {}, body, signal, onUpload, asBlob }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const sent = new XMLHttpRequest();
    const abort = () => sent.abort();
    sent.open(method, path + queryString(parameters));
    sent.responseType = asBlob ? "blob" : "text";
    if (key) sent.setRequestHeader("Authorization", `Bearer ${key}`);
    if (onUpload) sent.upload.onprogress = (event) => onUpload(event.loaded / event.total);
    sent.onload = () => resolve(sent);
    sent.onabort = () => reject(new DOMException("Cancelled.", "AbortError"));
    sent.onerror = () => {
      const orFile = body instanceof FormData ? ", or a file has changed since it was chosen" : "";
      reject(new Refusal(`The server cannot be reached${orFile}.`, 0));
    };
    sent.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    sent.send(body);
  });
}

async function refusalOf(sent) {
  const { response, status } = sent;
  if (sent.getResponseHeader("Content-Type") !== "application/problem+json") {
    return new Refusal(`The server answered with status ${status}.`, status);
  }
  const problem = JSON.parse(response instanceof Blob ? await response.text() : response);
  return new Refusal(problem.detail, status);
}
