// Starting a job again. Files are not kept, so for those it is the form that opens, filled in.

import { request, route } from "./api.js";
import { rebuild } from "./background.js";
import { link } from "./dom.js";
import { openImport } from "./importing.js";
import { may } from "./key.js";
import { screenFiles } from "./screen.js";
import { filesSentWith } from "./uploads.js";

const ROLES = { import: "write", catalogue: "write", rebuild: "admin" };

export function canStartAgain({ kind, given }) {
  return Boolean(given) && kind !== "deletion" && may(ROLES[kind] ?? "read");
}

export async function startAgain({ id, kind, collection, source, given: { parameters } }) {
  if (kind === "import" || kind === "catalogue")
    return openImport(collection, filesSentWith(id), parameters);
  if (kind === "searches" && !source)
    return screenFiles(filesSentWith(id), { collection, ...parameters, grouped: false });
  const job = await (kind === "rebuild"
    ? rebuild(collection, parameters)
    : request("POST", route`collections/${collection}/${kind}`, { parameters }));
  location.hash = link(["jobs", job.id]);
}
