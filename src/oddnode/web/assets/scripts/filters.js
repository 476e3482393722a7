// The controls above the list.

import { address, go, NO_CASE } from "./address.js";
import { fill, find, options } from "./dom.js";
import { isReviewOrder } from "./filtering.js";
import { about, source } from "./run.js";
import { prepareSearch } from "./search.js";
import { bearersOf, index } from "./tags.js";
import { capital, spaced } from "./words.js";

const STATUSES = {
  open: "Waiting for a verdict",
  new: "New",
  reopened: "Reopened",
  held: "On hold",
  anomalous: "Judged anomalous",
  normal: "Judged normal",
};
const MENUS = ["type", "kind", "status", "sort"];
let searchTimer = null;

export const control = (name) => find(`#queue [name=${name}]`);

function choicesFor(place) {
  const ofNodes = place.view !== "groups";
  const isOffered = (name, value, tag) => place[name] === value || bearersOf(tag).length > 0;
  const kinds = ofNodes
    ? about.kinds.map(([kind]) => kind).filter((kind) => bearersOf(`kind:${kind}`).length)
    : index.groups.map((group) => group.kind).sort();
  const statuses = Object.entries(STATUSES).filter(([tag]) => tag === "open" || isOffered("status", tag, tag));
  const orders = source.live ? { "": "Review order", rank: "By rank" } : { "": "By rank" };
  if (index.newest.length) orders.newest = "Newest alerts first";
  return {
    type: [["", "All types"], ...(about.types.length > 1 ? about.types : []).map((type) => [type, capital(type)])],
    kind: [...new Set(["", ...kinds, place.kind])].map((kind) => [kind, capital(spaced(kind)) || "All evidence"]),
    status: [["", "Any status"], ...statuses],
    sort: ofNodes ? Object.entries({ ...orders, id: "By id" }) : [],
  };
}

export function showFilters(place) {
  for (const [name, pairs] of Object.entries(choicesFor(place))) {
    fill(control(name), options(pairs));
    Object.assign(control(name), { value: place[name], hidden: pairs.length < 2 });
  }
  if (document.activeElement !== control("q") || !searchTimer) control("q").value = place.q;
  control("flagged").checked = Boolean(place.flagged);
  find("#only-flagged").hidden = place.view === "groups";
  find("#order-hint").hidden = !isReviewOrder(place);
}

function search() {
  clearTimeout(searchTimer);
  searchTimer = null;
  const [q, before] = [control("q").value, address().q];
  return q === before ? null : go({ ...NO_CASE, q }, { replace: before !== "" });
}

/** A change of filter closes the open case, so that the panel never shows one that the list has dropped. */
export function watchFilters() {
  for (const name of MENUS) control(name).onchange = ({ target }) => go({ ...NO_CASE, [name]: target.value });
  control("flagged").onchange = ({ target }) => go({ ...NO_CASE, flagged: target.checked ? "1" : "" });
  control("q").onfocus = prepareSearch;
  control("q").oninput = () => {
    clearTimeout(searchTimer);
    searchTimer = setTimeout(search, 150);
  };
  control("q").onkeydown = async ({ key, isComposing }) => {
    if (key !== "Enter" || isComposing) return;
    await search();
    find("#rows a[tabindex='0']")?.focus();
  };
}
