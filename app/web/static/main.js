// Shows the view that the address names: #/section/part/...?parameters

import { Refusal, get, route } from "./api.js";
import { collectionView, collectionsView } from "./collections.js";
import { button, callout, h, notify, show } from "./dom.js";
import { findingView } from "./finding.js";
import { findingsView } from "./findings.js";
import { jobView } from "./job.js";
import { jobsView } from "./jobs.js";
import { reviewView } from "./review.js";
import { screenView } from "./screen.js";
import { searchView } from "./search.js";

const main = document.querySelector("main");
let visit = null;

function viewOf(section, parts, parameters, signal) {
  if (section === "collections")
    return parts.length ? collectionView(parts[0], signal) : collectionsView(signal);
  if (section === "findings")
    return parts.length ? findingView(parts, signal) : findingsView(parameters, signal);
  if (section === "review") return reviewView(parts, signal);
  if (section === "jobs")
    return parts.length ? jobView(parts, parameters, signal) : jobsView(signal);
  return section === "screen" ? screenView(parameters) : searchView(parameters, signal);
}

async function navigate() {
  const isFirst = visit === null;
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const [path, query] = location.hash.slice(2).split(/\?(.*)/);
  const [section, ...parts] = (path || "search").split("/");
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  for (const tab of document.querySelectorAll("nav a"))
    tab.ariaCurrent = tab.hash.split("?")[0] === `#/${section}` ? "page" : null;

  let view;
  main.inert = true; // the view that is being left starts nothing more
  try {
    const parameters = Object.fromEntries(new URLSearchParams(query));
    const names = parts.filter(Boolean).map(decodeURIComponent);
    document.body.dataset.role = (await get(route`key`, {}, signal)).role; // hides what the server would refuse
    view = await viewOf(section, names, parameters, signal);
  } catch (error) {
    const why = callout(
      "bad",
      "This cannot be shown",
      h("p", {}, error.message),
      button("Try again", navigate),
    );
    view = h("div", { class: "view narrow" }, why);
  }
  if (signal.aborted) return;
  show(main, view).inert = false;
  document.title = `${main.querySelector("h1, h2").textContent} · Shapeseek`;
  scrollTo(0, 0);
  if (!isFirst) main.focus({ preventScroll: true });
}

addEventListener("hashchange", navigate);
// A link in a dialog may lead to the address that is shown already.
addEventListener(
  "click",
  ({ target }) => target.closest("dialog a")?.href === location.href && navigate(),
);

// Once the first click has led to a job, the second must not land on whatever is there now.
let addressAtFirstClick;
addEventListener(
  "click",
  (event) => {
    if (event.detail === 1) addressAtFirstClick = location.hash;
    if (
      event.detail < 2 ||
      location.hash === addressAtFirstClick ||
      !location.hash.startsWith("#/jobs/")
    )
      return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

addEventListener("unhandledrejection", (event) => {
  const wasCancelled = event.reason.name === "AbortError";
  if (!wasCancelled) notify(event.reason.message);
  if (wasCancelled || event.reason instanceof Refusal) event.preventDefault();
});

// Otherwise the browser leaves the page to show a dropped file.
for (const type of ["dragover", "drop"]) {
  addEventListener(
    type,
    (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  );
}

navigate();
