// Making a finding of a group of reuses or of a search, or adding their places to one.

import { fileForm, request, route } from "./api.js";
import { ask } from "./dialogs.js";
import { button, checkbox, field, h, link, select, show } from "./dom.js";
import { boundsOf, placesOf } from "./geometry.js";
import { allItems, sendJson } from "./verdicts.js";
import { counted } from "./words.js";

/**
 * For a result of `reuses`: a button, and a link once `group.finding` is set.
 * Each of `group.places` has `image`, `page`, `region` and `log10_nfa`.
 */
export function keepAsFinding(collection, group) {
  const places = group.places.map(({ image, page, region, log10_nfa }) => {
    return { image_id: image.id, page, region, log10_nfa };
  });
  const isUpToDate = group.finding && group.places.every(({ state }) => state);
  const keep = () =>
    askWhere(
      collection,
      `Figure in ${group.places[0].image.name}`,
      group.finding,
      [],
      () => places,
    );
  const label = group.finding ? "Add the new places" : "Keep as a finding";
  return offer(collection, !isUpToDate && label, keep, group.finding);
}

/** `asked` is that of `answerView`. With no match, the box alone can be added to a finding. */
export function keepSearch(answer, { collection, source, page, parameters }) {
  const [best] = answer.matches;
  const own = {
    page: parameters.region ? page : (best?.query_page ?? page),
    region: parameters.region ?? (best ? boundsOf(best.query_outline) : null),
    state: "confirmed",
  };
  const sets = [
    [answer.matches, "match", "matches"],
    [answer.shared_parts, "shared part"],
  ].filter(([matches]) => matches.length);

  function keep() {
    const what = `${parameters.region ? "The box on" : "The query,"} ${source.name}`;
    const query = checkbox(source.id ? what : `${what} (its crop is stored)`, true);
    const choices = sets.map(([matches, ...noun]) => ({
      matches,
      ...checkbox(`${counted(matches.length, ...noun)}, as proposed`, true),
    }));
    const chosen = () => [
      ...(query.input.checked && source.id
        ? [{ image_id: source.id, collection: source.collection, ...own }]
        : []),
      ...choices.flatMap(({ input, matches }) => (input.checked ? matches.flatMap(placesIn) : [])),
    ];
    async function addPhoto(path) {
      if (!query.input.checked || source.id) return;
      await request("POST", `${path}/photos`, {
        parameters: own,
        body: fileForm(await source.file()),
      });
    }
    const content = h(
      "div",
      {},
      [query, ...choices].map(({ element }) => element),
    );
    return askWhere(collection, source.name, null, content, chosen, addPhoto);
  }

  return offer(collection, "Keep as a finding", keep, null);
}

function placesIn(best) {
  return [best, ...(best.same_group ?? [])].flatMap((match) =>
    placesOf(match).map(({ page, image_outline, log10_nfa }) => {
      return { image_id: match.image.id, page, region: boundsOf(image_outline), log10_nfa };
    }),
  );
}

/** The user stays where they are, and gets a link to what they have kept. */
function offer(collection, label, keep, finding) {
  const open = (id) =>
    h("a", { class: "button", href: link(["findings", collection, id]) }, "Open the finding");
  async function onclick() {
    const kept = await keep();
    if (kept) show(element, open(kept)).firstChild.focus();
  }
  const element = h(
    "span",
    { class: "row" },
    label && button(label, onclick, { class: "needs-write" }),
    finding && open(finding),
  );
  return element;
}

/** Gives the id of the finding, or null if the dialog was closed. */
async function askWhere(collection, suggestion, chosen, content, placesToAdd, finish) {
  const path = route`collections/${collection}/findings`;
  const known = (await allItems(path)).map(({ id, name }) => [id, name]);
  const name = h("input", { value: suggestion, maxlength: 1024, autofocus: true });
  const naming = field("Name", name);
  const onchange = () => (naming.hidden = Boolean(where.value));
  const where = select([["", "A new finding"], ...known], chosen ?? "", { onchange });
  let id = null;

  async function submit() {
    const places = placesToAdd();
    id = where.value || id; // after a failure half way, the finding is not made twice
    if (!id && !name.value.trim()) throw new Error("Give it a name.");
    ({ id } = await (id
      ? sendJson("POST", `${path}/${id}/places`, { places })
      : sendJson("POST", path, { name: name.value, places })));
    await finish?.(`${path}/${id}`);
  }

  onchange();
  const fields = [known.length > 0 && field("Keep in", where), naming, content];
  const asking = ask("Keep as a finding", fields, "Keep", submit);
  name.select();
  return (await asking) ? id : null;
}
