// The address holds all that is on screen: the view, the filters and the open case. So links, Back and reloading work.

export const NO_FILTERS = { q: "", type: "", kind: "", status: "", flagged: "", sort: "" };
export const NO_CASE = { node: "", group: "" };

/** Shows what the address names. `app.js` supplies it, so that any module may call it without importing them all. */
export let show;
export const showWith = (shower) => (show = shower);

export function address() {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return { view: "", ...NO_FILTERS, ...NO_CASE, ...given };
}

export function addressWith(changes) {
  const entries = Object.entries({ ...address(), ...changes }).filter(([, value]) => value !== "");
  return `#${new URLSearchParams(entries)}`;
}

export const namesCase = (place) => Boolean(place.node || place.group);
export const caseAt = (item) => (item.members ? { node: "", group: item.number } : { node: item.id, group: "" });
export const keyOf = (item) => JSON.stringify(caseAt(item));
export const isOpen = (item, { node, group }) => (item.members ? String(item.number) === group : item.id === node);
export const linkTo = (item) => addressWith({ ...caseAt(item), ...(address().view === "overview" && { view: "" }) });

/** Change the address and show it. With `replace`, Back skips the present one. */
export function go(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", addressWith(changes));
  return show();
}
