// The groups that a search for duplicates found: choosing what to keep, and deleting the rest.

import { jsonBody, request, route } from "./api.js";
import { openComparison } from "./comparison.js";
import { metadataCells, saveCsv } from "./csv.js";
import { ask } from "./dialogs.js";
import { placeOf } from "./differences.js";
import { badge, button, callout, checkbox, h, link, notify, once, show } from "./dom.js";
import { openImage } from "./image.js";
import { growing, inSteps } from "./lists.js";
import { thumbnail, tile } from "./plates.js";
import { storedSources } from "./sources.js";
import { byteSize, counted, joined } from "./words.js";

const GROUPS_A_STEP = 12;
const MEMBERS_A_STEP = 24;
const REMOVALS_A_REQUEST = 1000;
const COLUMNS = [
  ...["group", "name", "keep", "relation", "changes", "leads_by", "pages", "page"],
  ...["width", "height", "size_bytes", "identical", "mirrored", "inverted", "id", "copy_of"],
];
const REASONS = {
  vector: "a vector drawing",
  more_detail: "most detail",
  not_enlarged: "larger ones are only enlarged",
  not_padded: "not padded",
  lossless: "lossless",
  less_compressed: "least compressed",
  more_bits: "most bits a sample",
  transparent: "transparent",
  equal: "as good as the others",
};
const OUTDATED = "It is not safe to delete by. Look for duplicates again.";
const CHANGES = {
  colour: "other colours",
  inverted: "light and dark swapped",
  content: "edited",
  pages: "shares some pages",
};

function relationInWords({ relation, changes, leads_by, copy_of }) {
  const best = leads_by.length > 0 && `Best copy: ${leads_by.map((r) => REASONS[r]).join(", ")}`;
  if (relation !== "variant") return best || (relation && relation.replace("_", " "));
  const how = changes.map((change) => CHANGES[change] ?? change).join(", ");
  return copy_of ? "copy of the variant before it" : joined(`Variant: ${how}`, best);
}

export function duplicateGroups({ collection, given }) {
  const stored = storedSources(collection);
  const hasVariants = Boolean(given?.parameters.variants);
  const groups = [];
  const deleted = new Set();
  const painters = new Map(); // by member, for those that are on the page
  const element = h("div", { class: "stack" });
  const remove = button("", once(deleteTheRest), { class: "danger needs-write" });

  const isSpare = (member) => !member.keep && !deleted.has(member.id);
  const familyOf = (member) => member.copy_of ?? member.id;

  /** What stays in a member's place: a copy of it if one is kept, or else a variant. */
  function keptFor(member, images) {
    const kept = images.filter(({ keep }) => keep);
    return kept.find((other) => familyOf(other) === familyOf(member)) ?? kept[0];
  }

  function paint(members) {
    for (const member of members) painters.get(member)?.();
    const count = groups.reduce((sum, { images }) => sum + images.filter(isSpare).length, 0);
    show(remove, `Delete the ${counted(count, "image")} not kept`);
    remove.hidden = count === 0;
  }

  function compare(member, images) {
    const isVariant = member.relation === "variant" && !member.copy_of;
    const other = isVariant ? images[0] : images.find(({ id }) => id === member.copy_of);
    const pages = [member.page, isVariant ? member.first_page : member.page];
    const box = [0, 0, member.width, member.height];
    const match = placeOf(member.homography, box, ...pages);
    const isInverted = isVariant && member.inverted;
    const pair = { query: stored(member), stored: stored(other) };
    pair.match = { ...match, inverted: isInverted, image: other };
    pair.words = relationInWords(member);
    openComparison([pair], 0, { showsDifferences: true });
  }

  function memberTile(member, images) {
    const size = joined(
      member.pages > 1 && counted(member.pages, "page"),
      `${member.width} × ${member.height}`,
      byteSize(member.size_bytes),
    );
    const open = () =>
      member.homography && !deleted.has(member.id)
        ? compare(member, images)
        : openImage(stored(member), member.page);
    const picture = thumbnail(stored(member), member.page);
    const item = tile(picture, member.name, [size, h("br"), relationInWords(member)], open);
    const keep = checkbox("Keep");
    keep.input.setAttribute("aria-label", `Keep ${member.name}`);
    keep.input.addEventListener("change", () => {
      if (keep.input.checked || images.some((other) => other.keep && other !== member))
        member.keep = keep.input.checked;
      else notify("One of each group stays. Choose another to keep first.");
      paint([member]);
    });
    const instead = button("Keep instead", keepInstead, { class: "quiet" });
    function keepInstead() {
      const family = images.filter((other) => familyOf(other) === familyOf(member));
      for (const other of family) other.keep = other === member;
      paint(family);
      keep.input.focus();
    }
    const choice = h("div", { class: "row choice" }, keep.element, instead);
    item.append(choice);
    painters.set(member, () => {
      keep.input.checked = member.keep;
      instead.hidden = member.keep;
      item.classList.toggle("spare", !member.keep);
      if (deleted.has(member.id)) show(choice, badge("Deleted"));
    });
    painters.get(member)();
    return item;
  }

  function render({ images }, index) {
    const list = h("ul", { class: "tiles" });
    const { more } = growing(
      list,
      inSteps(images, MEMBERS_A_STEP),
      (member) => memberTile(member, images),
      { byItself: false },
    );
    const title = h(
      "h3",
      {},
      `Group ${index + 1} `,
      h("span", { class: "muted" }, counted(images.length, "image")),
    );
    return h("li", { class: "panel stack" }, title, list, more);
  }

  async function deleteTheRest() {
    const pairs = groups.flatMap(({ images }) =>
      images.filter(isSpare).map((member) => [member, keptFor(member, images)]),
    );
    const images = counted(pairs.length, "image");
    const size = byteSize(pairs.reduce((sum, [member]) => sum + member.size_bytes, 0));
    const unique = pairs.filter(([member, kept]) => familyOf(member) !== familyOf(kept)).length;
    const warning = [
      h("p", {}, `${images} (${size}) will be deleted from ${collection} for good, with metadata.`),
      unique > 0 &&
        h("p", { class: "fault" }, `No copy will be left of ${counted(unique, "variant")}.`),
      h("p", { class: "muted" }, "The files on your own disk are not touched."),
    ];
    await ask(`Delete ${images}?`, warning, "Delete", () => send(pairs), "danger");
  }

  async function send(pairs) {
    const version = ({ id, sha256 }) => ({ id, sha256 });
    const totals = { deleted: 0, spared: 0 };
    try {
      for (let start = 0; start < pairs.length; start += REMOVALS_A_REQUEST) {
        const removals = pairs
          .slice(start, start + REMOVALS_A_REQUEST)
          .map(([member, kept]) => ({ delete: version(member), keep: version(kept) }));
        const outcome = await request("POST", route`collections/${collection}/duplicates/removals`, {
          body: jsonBody({ removals }),
        });
        for (const id of [...outcome.deleted, ...outcome.not_found]) deleted.add(id);
        totals.deleted += outcome.deleted.length;
        totals.spared += outcome.spared.length;
      }
    } finally {
      paint(painters.keys());
    }
    const stay =
      totals.spared > 0 &&
      ` ${counted(totals.spared, "image")} stayed: they or the ones to keep have changed since this search.`;
    notify(`${counted(totals.deleted, "image")} deleted.${stay || ""}`);
  }

  async function findVariants() {
    const path = route`collections/${collection}/duplicates`;
    const job = await request("POST", path, { parameters: { variants: true } });
    location.hash = link(["jobs", job.id]);
  }

  function end(isWhole) {
    if (!isWhole) return;
    const widen = !hasVariants && button("Find variants too", once(findVariants));
    if (!groups.length) {
      const what = hasVariants ? "a copy or a variant" : "a copy";
      const text = h("p", {}, `No file of ${collection} is ${what} of another.`);
      return show(element, callout("", "No duplicates", text), h("div", { class: "row" }, widen));
    }
    const members = groups.flatMap(({ images }) => images.slice(1));
    if (members.some((member) => !member.relation))
      return show(element, callout("", "This list is from an earlier version", OUTDATED));
    const copies = members.filter(({ copy_of }) => copy_of).length;
    const variants = hasVariants ? ` and ${counted(members.length - copies, "variant")}` : "";
    const title = `${counted(groups.length, "group")}, with ${counted(copies, "duplicate")}`;
    const list = h("ol", { class: "groups" });
    show(
      element,
      h(
        "div",
        { class: "row spread" },
        h("h2", {}, title + variants),
        h("div", { class: "row" }, widen, remove),
      ),
      h("p", { class: "muted" }, "The best copy comes first. Choose another to compare the two."),
      list,
      growing(list, inSteps(groups, GROUPS_A_STEP), render).more,
    );
    paint([]);
  }

  function download(about) {
    const rows = groups.flatMap(({ images }, index) =>
      images.map((member) => ({
        ...Object.fromEntries(COLUMNS.map((name) => [name, member[name]])),
        group: index + 1,
        changes: member.changes?.join(" "),
        leads_by: member.keep ? member.leads_by.join(" ") : "",
        copy_of: member.keep ? null : keptFor(member, images)?.id,
        ...metadataCells(member.metadata),
      })),
    );
    saveCsv(`${collection}-duplicates`, COLUMNS, rows, about);
  }

  return { element, add: (results) => groups.push(...results), end, download };
}
