// Which nodes or groups the list holds, and in what order. The report and the server's page both use this.

import { knownNodes } from "./records.js";
import { about, source } from "./run.js";
import { ELSEWHERE, EXACTLY, IN_NAME, matchesOf } from "./search.js";
import { index, maskOf, standing } from "./tags.js";

let byId = null;
let reviewOrder = { version: null, positions: null };

/** The search "rank 200" starts the list at that rank. */
const rankSought = ({ q }) => Number(/^\s*rank\s+(\d+)\s*$/i.exec(q.replaceAll(",", ""))?.[1] ?? 0);
export const isReviewOrder = (place) => source.live && place.view !== "groups" && !place.sort && !place.q.trim();

/** These positions, and then the others by rank. */
function leadingWith(positions) {
  const isLeading = new Uint8Array(about.n_nodes);
  const all = new Int32Array(index.by_rank.length);
  let filled = 0;
  for (const at of positions) isLeading[(all[filled++] = at)] = 1;
  for (const at of index.by_rank) if (!isLeading[at]) all[filled++] = at;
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

/** A test of a node's position. `matches` are those of the search, which also finds nodes that are not listed. */
function passing({ type, kind, status, flagged }, matches) {
  const wanted = [type && `type:${type}`, kind && `kind:${kind}`, flagged && "flagged", status !== "open" && status];
  const unwanted = [!matches && "unlisted", ...(status === "open" ? ["anomalous", "normal", "held"] : [])];
  const [all, none] = [wanted, unwanted].map((tags) => tags.filter(Boolean).map(maskOf));
  if (matches) all.push(matches);
  return (at) => {
    for (const mask of all) if (!mask[at]) return false;
    for (const mask of none) if (mask[at]) return false;
    return true;
  };
}

const searched = (place) => (place.q.trim() && !rankSought(place) ? matchesOf(place.q) : null);

/** The positions of the nodes to list. In a search, those whose id or name matches lead. */
export async function listedNodes(place) {
  const [order, matches] = await Promise.all([ordered(place), searched(place)]);
  const found = order.filter(passing(place, matches));
  if (!matches) return found;
  return [EXACTLY, IN_NAME, ELSEWHERE].flatMap((grade) => [...found.filter((at) => matches[at] === grade)]);
}

/** The groups of the chosen kind that have a member which passes the other filters. */
export async function listedGroups(place) {
  const passes = passing({ ...place, kind: "" }, await searched(place));
  return index.groups.filter((group) => (!place.kind || group.kind === place.kind) && group.members.some(passes));
}
