// Which nodes or groups the list holds, and in what order. The report and the server's page both use this.

import { knownNodes } from "./records.js";
import { about, source } from "./run.js";
import { ELSEWHERE, EXACTLY, IN_NAME, matchesOf } from "./search.js";
import { bearersOf, index, maskOf, standing } from "./tags.js";

let byId = null;
let reviewOrder = { version: null, positions: null };

/** The search "rank 200" starts the list at that rank. */
const rankSought = ({ q }) => Number(/^\s*rank\s+(\d+)\s*$/i.exec(q.replaceAll(",", ""))?.[1] ?? 0);
export const isReviewOrder = (place) => source.live && place.view !== "groups" && !place.sort && !place.q.trim();

/** These positions, and then the others by rank. */
function leadingWith(positions) {
  const isLeading = new Uint8Array(about.n_nodes);
  for (let at = 0; at < positions.length; at++) isLeading[positions[at]] = 1;
  const all = new Int32Array(index.by_rank.length);
  all.set(positions);
  all.set(where(index.by_rank, isLeading, 0), positions.length);
  return all;
}

async function ordered(place) {
  const first = rankSought(place);
  if (first) return index.by_rank.filter((at, before) => (knownNodes.get(at)?.rank ?? before + 1) >= first);
  if (place.sort === "id") return (byId ??= await source.byId());
  if (place.sort === "newest") return leadingWith(index.newest);
  if (!isReviewOrder(place)) return index.by_rank;
  const { version } = standing;
  if (reviewOrder.version !== version) reviewOrder = { version, positions: leadingWith(await source.queue()) };
  return reviewOrder.positions;
}

/** The positions whose mask has this value. A plain loop, since it runs over a million after each verdict. */
function where(positions, mask, value) {
  const kept = new Int32Array(positions.length);
  let count = 0;
  for (let at = 0; at < positions.length; at++) if (mask[positions[at]] === value) kept[count++] = positions[at];
  return kept.subarray(0, count);
}

/** Those that pass the filters. A search, with its `matches`, also finds nodes that are not listed, and puts names first. */
function passing(positions, { type, kind, status, flagged }, matches) {
  const wanted = [type && `type:${type}`, kind && `kind:${kind}`, flagged && "flagged", status !== "open" && status];
  const unwanted = [!matches && "unlisted", ...(status === "open" ? ["anomalous", "normal", "held"] : [])];
  let found = positions;
  for (const tag of wanted.filter(Boolean)) found = where(found, maskOf(tag), 1);
  for (const tag of unwanted) if (bearersOf(tag).length) found = where(found, maskOf(tag), 0);
  return matches ? [EXACTLY, IN_NAME, ELSEWHERE].flatMap((grade) => [...where(found, matches, grade)]) : found;
}

const searched = (place) => (place.q.trim() && !rankSought(place) ? matchesOf(place.q) : null);

/** The positions of the nodes to list. */
export async function listedNodes(place) {
  const [order, matches] = await Promise.all([ordered(place), searched(place)]);
  return passing(order, place, matches);
}

/** The groups of the chosen kind that have a member which passes the other filters. */
export async function listedGroups(place) {
  const matches = await searched(place);
  const hasMatch = (group) => passing(group.members, { ...place, kind: "" }, matches).length > 0;
  return index.groups.filter((group) => (!place.kind || group.kind === place.kind) && hasMatch(group));
}
