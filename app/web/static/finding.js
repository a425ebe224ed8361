// One finding: its places, to decide on, annotate, compare, split off or remove.

import { get, request, route } from "./api.js";
import { openComparison } from "./comparison.js";
import { ask } from "./dialogs.js";
import { button, field, h, heading, link, notify, show } from "./dom.js";
import { askExport, countsInWords, crop, fetchCrop, findingsRoute } from "./findings.js";
import { may } from "./key.js";
import { growing, inSteps } from "./lists.js";
import { FileSource, StoredSource } from "./sources.js";
import {
  MAX_NOTE_CHARACTERS,
  STATE_OF_KEY,
  keyButton,
  sendJson,
  shortcutOf,
  stateBadge,
  verdictSaver,
} from "./verdicts.js";
import { counted, nfa } from "./words.js";

const PLACES_A_STEP = 60;

export async function findingView([collection, id], signal) {
  const path = `${findingsRoute(collection)}/${encodeURIComponent(id)}`;
  const listAddress = link(["findings"], { collection });
  const view = h("div", { class: "view stack" });
  const summary = h("span", { role: "status" });
  const selected = new Set();
  const redraws = new Map();
  const split = button("Split off", askSplit, { class: "needs-write" });
  const remove = button("Remove", askRemove, { class: "needs-write" });
  const save = verdictSaver(changed, signal);
  let finding;

  async function load() {
    await save.settled();
    finding = await get(path, {}, signal);
    selected.clear();
    redraws.clear();
    const list = h("ul", { class: "places" });
    const title = heading(
      finding.name,
      [h("a", { href: listAddress }, `Findings of ${collection}`), " · ", summary],
      button("Edit", askEdit, { class: "needs-write" }),
      button("Delete", askDelete, { class: "danger needs-write" }),
      button("Export", () => save.settled().then(() => askExport(collection, [finding])), {
        class: "primary",
      }),
    );
    const hint = h("small", {}, "Tick places to move them to a new finding, or to take them out.");
    show(
      view,
      title,
      h("p", { class: "note" }, finding.note),
      h("div", { class: "row needs-write" }, split, remove, hint),
      list,
      growing(list, inSteps(finding.places, PLACES_A_STEP), card).more,
    );
    changed(null);
  }

  function changed(place) {
    const counts = {};
    for (const { state } of finding.places) counts[state] = (counts[state] ?? 0) + 1;
    show(summary, countsInWords(counts));
    split.disabled = remove.disabled = !selected.size;
    redraws.get(place)?.();
  }

  function card(place) {
    const { name, image, page, region, log10_nfa } = place;
    const edit = (changes) => save(place, `${path}/places/${place.id}`, changes);
    const state = h("span");
    const warning = h("small", { class: "fault" });
    const note = h("textarea", {
      rows: 1,
      "aria-label": `Note on ${name}`,
      placeholder: "Note",
      maxlength: MAX_NOTE_CHARACTERS,
      onfocus: () => (note.readOnly = !may("write")),
      onchange: () => edit({ note: note.value }),
    });
    const onchange = ({ target }) => {
      selected[target.checked ? "add" : "delete"](place.id);
      changed(null);
    };
    async function decide(wanted) {
      place.file_changed = (await edit({ state: wanted })).file_changed;
      changed(place);
    }
    const toggle = (wanted) => () => decide(place.state === wanted ? "proposed" : wanted);
    const confirm = keyButton("Confirm", "y", toggle("confirmed"), "good");
    const reject = keyButton("Reject", "n", toggle("rejected"), "bad");

    function onkeydown(event) {
      const key = shortcutOf(event);
      if (STATE_OF_KEY[key] && may("write")) decide(STATE_OF_KEY[key]);
      const onward = ["arrowright", "y", "n"].includes(key) && element.nextElementSibling;
      (onward || (key === "arrowleft" && element.previousElementSibling) || null)?.focus();
    }

    const search =
      image && link(["search"], { collection: place.collection, image: image.id, page, region });
    const element = h(
      "li",
      { class: "panel place", tabindex: 0, "aria-label": name, onkeydown },
      crop(collection, finding, place),
      h(
        "label",
        { class: "check" },
        h("input", { type: "checkbox", class: "needs-write", onchange }),
        h("strong", {}, name),
      ),
      h(
        "p",
        { class: "row" },
        state,
        page > 1 && `page ${page}`,
        log10_nfa !== null && nfa(log10_nfa),
      ),
      warning,
      note,
      h("div", { class: "row needs-write" }, confirm, reject),
      h(
        "div",
        { class: "row spread" },
        finding.places.length > 1 && button("Compare", () => compare(place), { class: "link" }),
        search && h("a", { href: search }, "Search with it"),
      ),
    );
    redraws.set(place, () => {
      show(state, stateBadge(place.state));
      show(
        warning,
        place.file_changed && "Its file has been replaced. Confirm it if it is still right.",
      );
      if (document.activeElement !== note) note.value = place.note;
      element.dataset.state = place.state;
      confirm.ariaPressed = place.state === "confirmed";
      reject.ariaPressed = place.state === "rejected";
    });
    redraws.get(place)();
    return element;
  }

  /** With the first other place that is confirmed, or else with the first other. */
  async function compare(place) {
    const others = finding.places.filter((other) => other !== place);
    const reference = others.find(({ state }) => state === "confirmed") ?? others[0];
    const [body, parameters] = [new FormData(), {}];
    async function sideOf(side, own) {
      if (!own.image) {
        const file = new File([await fetchCrop(collection, finding, own)], own.name);
        body.append(side, file);
        return new FileSource(file);
      }
      const where = {
        id: own.image.id,
        collection: own.collection,
        page: own.page,
        region: own.region,
      };
      for (const [name, value] of Object.entries(where)) parameters[`${side}_${name}`] = value;
      return new StoredSource(own.collection, own.image);
    }
    const [a, b] = reference.image ? [place, reference] : [reference, place];
    const [query, stored] = await Promise.all([sideOf("a", a), sideOf("b", b)]);
    const sent = { parameters, body: a.image && b.image ? null : body, signal };
    const { matches, shared_parts } = await request("POST", route`compare`, sent);
    const [match] = [...matches, ...shared_parts];
    if (match) openComparison([{ query, stored, match }], 0);
    else notify(`This place and that in ${reference.name} agree no better than chance would.`);
  }

  function askEdit() {
    const name = h("input", {
      value: finding.name,
      required: true,
      maxlength: 1024,
      autofocus: true,
    });
    const note = h(
      "textarea",
      { rows: 5, class: "prose", maxlength: MAX_NOTE_CHARACTERS },
      finding.note,
    );
    ask("Edit the finding", [field("Name", name), field("Note", note)], "Save", async () => {
      // What was not touched is not sent, so it cannot undo another person's change.
      const edited = Object.entries({ name: name.value, note: note.value });
      await sendJson(
        "PATCH",
        path,
        Object.fromEntries(edited.filter(([key, value]) => value !== finding[key])),
      );
      await load();
    });
  }

  function askSplit() {
    const name = h("input", { required: true, maxlength: 1024, autofocus: true });
    const title = `Move ${counted(selected.size, "place")} to a new finding`;
    ask(title, field("Name", name), "Move", async () => {
      await save.settled();
      await sendJson("POST", `${path}/split`, { name: name.value, places: [...selected] });
      await load();
    });
  }

  function askRemove() {
    const warning =
      "Their notes are lost, and they can be proposed again. To prevent that, reject them instead.";
    async function confirmed() {
      for (const place of [...selected]) {
        await request("DELETE", `${path}/places/${place}`);
        selected.delete(place);
      }
      await load();
    }
    ask(
      `Remove ${counted(selected.size, "place")}?`,
      h("p", {}, warning),
      "Remove",
      confirmed,
      "danger",
    );
  }

  function askDelete() {
    const places = counted(finding.places.length, "place");
    const warning = `${finding.name} will be deleted for good, with its ${places}. The images stay.`;
    async function confirmed() {
      await request("DELETE", path);
      location.hash = listAddress;
    }
    ask("Delete this finding?", h("p", {}, warning), "Delete", confirmed, "danger");
  }

  await load();
  return view;
}
