// The search view. Its address holds the whole search, and alone decides what is shown.

import { answerView } from "./answer.js";
import { fileForm, listCollections, request, route } from "./api.js";
import { button, callout, h, link, show } from "./dom.js";
import { picker, takesDrops } from "./files.js";
import { MAX_LIMIT, Options, noCollections } from "./options.js";
import { screenFiles } from "./screen.js";
import { FileSource, StoredSource } from "./sources.js";
import { Stage } from "./stage.js";
import { groupName } from "./words.js";

const FILES_KEPT = 20;
const tab = document.querySelector('nav a[href="#/search"]');
const files = new Map(); // the latest queries, by the token that stands for each in an address
const options = new Options();
const stage = new Stage(search);
const title = h("h1", { class: "name" }, "Search");
const results = h("section", { class: "results", "aria-label": "Answer" });
const announcement = h("p", { class: "unseen", role: "status" });
const another = h("div", { hidden: true }, picker("Another file", {}, useFiles));
const invitation = h(
  "div",
  { class: "dropzone large" },
  h(
    "p",
    {},
    "Drop or paste a picture",
    h("small", {}, "A photo, mark, drawing or scan, in any common format, PDF included"),
  ),
  picker("Choose a file", {}, useFiles, { class: "primary" }),
);
const query = h(
  "section",
  { class: "panel stack query", "aria-label": "Query" },
  h("header", { class: "row spread" }, title, another),
  invitation,
  stage.element,
  options.element,
);
const view = takesDrops(h("div", { class: "view search" }, query, results, announcement), useFiles);
let running = new AbortController();
let isOpening = false;
let isNewQuery = false;

options.element.addEventListener("change", search);
document.addEventListener("paste", ({ target, clipboardData }) => {
  // A cell copied from a spreadsheet comes as text and as a picture.
  if (target.matches?.("input") && clipboardData.types.includes("text/plain")) return;
  const pasted = [...clipboardData.files].map((file) => ({ file, name: file.name }));
  if (view.isConnected && pasted.length) useFiles(pasted);
});

export async function searchView(address, signal) {
  const { collection, from = collection, image, file, page = 1, region } = address;
  const collections = await listCollections();
  signal.throwIfAborted();
  running.abort();
  clear();
  await options.offer(collections, address);
  const source = image ? new StoredSource(from, { id: image }) : files.get(file);
  if (image) source.name = (await source.record()).name;
  signal.throwIfAborted();
  if (source) await open(source, Number(page) || 1, region?.split(",").map(Number), page === "all");
  else {
    const gone =
      file &&
      h(
        "p",
        { class: "remark" },
        "Queries are not stored. Choose the file again: the options are as they were.",
      );
    show(results, gone, collections.length ? introduction() : noCollections()).removeAttribute(
      "aria-busy",
    );
    keepAddress();
  }
  return view;
}

function introduction() {
  const point = (term, text) => [h("dt", {}, term), h("dd", {}, text)];
  return h(
    "dl",
    { class: "introduction" },
    point(
      "It finds shapes",
      "Colour, size, turn and mirroring do not matter, and a mark may be a small part of a photo or a page.",
    ),
    point(
      "It says how sure it is",
      "Each match comes with its NFA, the number of such matches that chance would give. If nothing is beyond chance, the answer is “no match”.",
    ),
    point("Nothing is kept", [
      "The query is not stored. For a whole folder, whose hits you can review, use ",
      h("a", { href: "#/screen" }, "Screen"),
      ".",
    ]),
  );
}

function useFiles(chosen) {
  if (chosen.length > 1) return screenFiles(chosen, options.address);
  const source = new FileSource(chosen[0].file);
  source.token = Math.random().toString(36).slice(2, 10);
  files.set(source.token, source);
  if (files.size > FILES_KEPT) files.delete(files.keys().next().value);
  if (stage.source) history.pushState(null, "", location.hash); // Back leads to the former query
  return open(source);
}

function startOver() {
  running.abort();
  running = new AbortController();
  results.setAttribute("aria-busy", "true");
  return running.signal;
}

async function open(source, page = 1, region = null, allPages = false) {
  const signal = startOver();
  isOpening = isNewQuery = true;
  try {
    const sizes = await source.sizes().finally(() => (isOpening &&= signal.aborted));
    signal.throwIfAborted();
    present(source);
    stage.open(source, sizes, page, region, allPages);
  } catch (error) {
    if (signal.aborted) return;
    clear();
    keepAddress();
    const mayPass = !error.status || error.status >= 500;
    const again = mayPass && button("Try again", () => open(source, page, region, allPages));
    conclude(callout("bad", `${source.name} cannot be used`, h("p", {}, error.message), again));
  }
}

function clear() {
  isOpening = false;
  present(null);
  stage.close();
}

function present(source) {
  show(title, source?.name ?? "Search");
  invitation.hidden = Boolean(source);
  another.hidden = !source;
}

function conclude(content) {
  show(results, content).removeAttribute("aria-busy");
  show(announcement, results.querySelector("h2").textContent);
  // In one column the answer lies below the query. A box that is being placed stays in sight.
  if (view.isConnected && results.offsetTop > query.offsetTop + query.offsetHeight / 2)
    (isNewQuery ? results : results.querySelector("h2")).scrollIntoView({
      block: isNewQuery ? "start" : "nearest",
    });
  isNewQuery = false;
}

async function search() {
  const { source, page } = stage;
  const collection = options.collection.value;
  if (isOpening) return;
  keepAddress();
  if (!source) return;
  if (!collection) return conclude(noCollections());
  const signal = startOver();
  const { region } = stage;
  const parameters = { ...options.parameters, page: stage.searchesAllPages ? null : page, region };
  stage.mark([]);

  async function send(more) {
    const isOwn = source.collection === collection;
    return request("POST", route`collections/${collection}/search`, {
      parameters: { ...parameters, image_id: isOwn ? source.id : null, ...more },
      body: isOwn ? null : fileForm(await source.file()),
      signal,
    });
  }

  try {
    const answer = await send();
    // A scan's curves are large, so they are fetched only when they are shown.
    const loadCurves = async () =>
      (await send({ page, curves: true, verify: false, limit: 1 })).query.curves;
    const widen = Number(parameters.limit) < MAX_LIMIT && searchForAll;
    const highlight = (match) => stage.highlight(match);
    conclude(
      answerView(answer, { collection, source, page, parameters, loadCurves, widen, highlight }),
    );
    stage.mark([...answer.matches, ...answer.shared_parts], (match) =>
      groupName(match.image, parameters.group_by),
    );
  } catch (error) {
    if (signal.aborted) return;
    conclude(
      callout("bad", "The search failed", h("p", {}, error.message), button("Try again", search)),
    );
  }
}

function searchForAll() {
  options.limit.value = MAX_LIMIT;
  options.limit.dispatchEvent(new Event("change", { bubbles: true }));
}

/** With a stored image it can be bookmarked and passed on. A file is known only to this tab. */
function keepAddress() {
  const { source } = stage;
  const address = options.address;
  const query = source && {
    from: source.collection === address.collection ? null : source.collection,
    image: source.id,
    file: source.token,
    page: stage.searchesAllPages ? "all" : stage.pageCount > 1 ? stage.page : null,
    region: stage.region,
  };
  tab.href = link(["search"], { ...address, ...query });
  if (/^(#\/?(search.*)?)?$/.test(location.hash)) history.replaceState(null, "", tab.href);
}
