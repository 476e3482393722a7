// The list on the left, of nodes or of groups.

import { address, caseAt, go, isOpen, keyOf, linkTo, NO_CASE, NO_FILTERS } from "./address.js";
import { fill, find, html, keepingFocus, oneTabStop, present } from "./dom.js";
import { isReviewOrder, listedGroups, listedNodes } from "./filtering.js";
import { badgesOf, beyondReport, groupTitle, membersOf } from "./labels.js";
import { about, source } from "./run.js";
import { bearersOf, has, index, isWaiting, noteOf, standing } from "./tags.js";
import { commas, fixed, idBeside, nameOf, period, typeOf } from "./words.js";

const FIRST_ROWS = 100;
const NAMED_MEMBERS = 6;

/** `listed` has every position or group that passes the filters, and `rows` the first of them in full. */
export const queue = { key: null, version: null, listed: [], rows: [] };
const passedOver = new Set(); // the cases that were left with J

/** A node's row for each position, or a group with its members' rows. */
export async function itemsOf(listed) {
  if (!listed[0]?.members) return source.nodes([...listed]);
  await source.nodes(listed.flatMap((group) => group.members));
  return Promise.all(listed.map(async (group) => ({ ...group, members: await source.nodes(group.members) })));
}

/** What `place` asks the list to hold, or null if it holds that already. */
export async function fetchQueue(place) {
  const key = JSON.stringify([place.view, ...Object.keys(NO_FILTERS).map((name) => place[name])]);
  const { version } = standing;
  if (key === queue.key && version === queue.version) return null;
  const count = key === queue.key ? Math.max(queue.rows.length, FIRST_ROWS) : FIRST_ROWS;
  const listed = await (place.view === "groups" ? listedGroups(place) : listedNodes(place));
  return { key, version, listed, rows: await itemsOf(listed.slice(0, count)) };
}

function nodeRow(node) {
  const asides = [idBeside(node), about.types.length > 1 && typeOf(node), node.group > 0 && `group ${node.group}`];
  const dates = has(node, "flagged") && period(node);
  return [
    html("span.rank", node.rank && commas(node.rank)),
    html(
      "span.who",
      html("b", nameOf(node)),
      present(asides).map((text) => html("span.soft", text)),
      badgesOf(node),
    ),
    html("span.score", fixed(node.score)),
    html("span.why", node.reason),
    (dates || noteOf(node)) && html("span.when", present([dates, noteOf(node) && `“${noteOf(node)}”`]).join(" · ")),
  ];
}

function groupRow(group) {
  const names = group.members.slice(0, NAMED_MEMBERS).map(nameOf);
  return [
    html("span.rank", group.number),
    html("span.who", html("b", groupTitle(group)), badgesOf(group)),
    html("span.score", fixed(group.score)),
    html("span.why", names.join(", ") + (group.members.length > NAMED_MEMBERS ? ", …" : "")),
  ];
}

function row(item) {
  const isFlagged = membersOf(item).some((node) => has(node, "flagged"));
  return html(
    "a.row",
    { href: linkTo(item), class: isFlagged && "flagged" },
    item.members ? groupRow(item) : nodeRow(item),
  );
}

function drawRows(place) {
  const { rows, listed } = queue;
  const isPart = rows.length < listed.length;
  fill(find("#rows"), rows.map(row));
  fill(find("#shown"), `${commas(rows.length)}${isPart ? ` of ${commas(listed.length)}` : ""} shown`);
  fill(find("#after-rows"), isPart ? html("button", { onclick: showMoreRows }, "Show more") : endOfList(place));
}

function markOpenRow(place) {
  const list = find("#rows");
  queue.rows.forEach((item, at) => (list.children[at].ariaCurrent = isOpen(item, place) ? "true" : null));
  oneTabStop(list);
}

export function showQueue(fetched, place) {
  function redraw() {
    if (fetched) {
      if (fetched.key !== queue.key) find("#scroller").scrollTop = 0;
      Object.assign(queue, fetched);
      drawRows(place);
    }
    markOpenRow(place);
  }
  keepingFocus(find("#scroller"), redraw, () => find("#rows a[tabindex='0']"));
  find("#rows [aria-current]")?.scrollIntoView({ block: "nearest" });
}

async function showMoreRows() {
  const { listed, rows } = queue;
  const more = await itemsOf(listed.slice(rows.length, rows.length + Math.min(4 * rows.length, 2000)));
  if (queue.rows !== rows) return;
  const scroller = find("#scroller");
  const { scrollTop } = scroller;
  queue.rows = [...rows, ...more];
  keepingFocus(
    scroller,
    () => drawRows(address()),
    () => find("#rows").children[rows.length],
  );
  markOpenRow(address());
  scroller.scrollTop = scrollTop;
}

/** How many nodes or groups a report has no room for, in words, or nothing. */
export function leftOutOfList({ view }) {
  const nNodes = index.by_rank.length - bearersOf("unlisted").length;
  const [held, all, what] =
    view === "groups" ? [index.groups.length, about.n_groups, "groups"] : [nNodes, about.n_listed, "nodes"];
  return held < all ? `This report holds ${commas(held)} of the ${commas(all)} ${what}.` : "";
}

/** Why the list ends here, where that is not plain. */
function endOfList(place) {
  const isFiltered = ["type", "kind", "status", "flagged"].some((name) => place[name]);
  const clear = html("button", { onclick: () => go({ ...NO_FILTERS, ...NO_CASE, q: place.q }) }, "Clear the filters");
  const nothing = place.view === "groups" && !about.n_groups ? "No groups were found." : "Nothing matches.";
  return [
    !queue.listed.length && [html("p", nothing), isFiltered && clear],
    leftOutOfList(place) && beyondReport(leftOutOfList(place)),
  ];
}

export const openPosition = () => queue.rows.findIndex((item) => isOpen(item, address()));

/** Open the case that is `step` rows from the open one. */
export async function stepThroughQueue(step) {
  const from = openPosition();
  if (from + step === queue.rows.length && from + step < queue.listed.length) await showMoreRows();
  if (step > 0 && from >= 0) passedOver.add(keyOf(queue.rows[from]));
  const item = queue.rows[Math.max(from + step, 0)];
  if (item) await go(caseAt(item));
}

/** The case after a decision: the head of the review order or, in any other, the next that waits for one. */
export function nextCase(rows, place, position) {
  const start = isReviewOrder(place) ? 0 : position;
  const waiting = [...rows.slice(start), ...rows.slice(0, start)].filter((item) => membersOf(item).some(isWaiting));
  const others = waiting.filter((item) => !isOpen(item, place));
  return others.find((item) => !passedOver.has(keyOf(item))) ?? others[0];
}
