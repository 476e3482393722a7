// A link is all that passed from one node to another in one relation. Amounts of different currencies never mix.

import { present } from "./dom.js";
import { extent, sum } from "./numbers.js";
import { about } from "./run.js";
import { has } from "./tags.js";
import { commas, roughMoney, signed, standingOf } from "./words.js";

export const hasArrow = ({ relation }) => relation.directed && !relation.link;
export const touches = (link, node) => link.source === node || link.target === node;
export const farEnd = (link, node) => (link.source === node ? link.target : link.source);

/** The same for a link and for each of its events. */
export function linkKey({ source, target, relation }) {
  const ends = relation.directed || source.at < target.at ? [source.at, target.at] : [target.at, source.at];
  return `${ends} ${about.relations.indexOf(relation)}`;
}

/** A function that gives the amount of one of these events or links as a share of its currency's largest. */
export function shareOfLargest(items) {
  const size = (item) => Math.abs(item.amount ?? item.rating ?? 0);
  const byCurrency = Map.groupBy(items, (item) => item.relation.currency);
  const largest = new Map([...byCurrency].map(([currency, some]) => [currency, extent(some.map(size))[1]]));
  return (item) => size(item) / (largest.get(item.relation.currency) || 1);
}

export const countOfAll = (items) => sum(items.map((item) => item.count));

/** The amounts of some events, links or bins, added up for each currency; or else their mean rating; or nothing. */
export function totalsOf(items, spell) {
  const paid = Map.groupBy(
    items.filter((item) => item.amount != null),
    (item) => item.relation.currency,
  );
  const totals = [...paid].map(([currency, some]) => spell(sum(some.map((item) => item.amount)), currency));
  const rated = items.filter((item) => item.rating != null);
  if (totals.length || !rated.length) return totals.join(" + ");
  const count = countOfAll(rated);
  const mean = sum(rated.map((item) => item.rating * item.count)) / count;
  return `${count > 1 ? "mean rating" : "rated"} ${signed(mean)}`;
}

/** What passed along links that run the same way, such as "1,200 EUR · 3×". */
export function flowLabel(links) {
  const [what, count] = [totalsOf(links, roughMoney), countOfAll(links)];
  const failed = sum(links.map((link) => link.failed ?? 0));
  return present([what, (count > 1 || !what) && `${commas(count)}×`, failed > 0 && `${failed} failed`]).join(" · ");
}

/** What `node` has to do with the one that it hangs from, seen from that one: a line, or two. */
export function tieLabels(links, node) {
  const flows = links.filter(hasArrow);
  const [inward, outward] = [
    flows.filter((link) => link.source === node),
    flows.filter((link) => link.target === node),
  ];
  if (inward.length && outward.length) return [`in: ${flowLabel(inward)}`, `out: ${flowLabel(outward)}`];
  if (flows.length) return [flowLabel(flows)];
  if (links.some((link) => (link.amount ?? link.rating) != null)) return [flowLabel(links)];
  if (links[0].relation.link && links[0].source === node) return [`same ${links[0].relation.name}`];
  return [links[0].relation.link || about.relations.length > 1 ? links[0].relation.name : standingOf(node)];
}

/** A node's partners with the links to each. Those behind the reason lead, then flagged ones, then large ones. */
export function partnersOf(node, links) {
  const own = links.filter((link) => touches(link, node) && link.source !== link.target);
  const size = (some) => sum(some.map((link) => Math.abs(link.amount ?? (link.rating ?? 1) * link.count)));
  const partners = [...Map.groupBy(own, (link) => farEnd(link, node))].map(([partner, ties], at) => {
    const marked = ties.filter((link) => link.marked);
    const flows = (marked.length ? marked : ties).filter(hasArrow);
    const [paid, got] = ["source", "target"].map((end) => flows.filter((link) => link[end] === partner));
    const leaning = Math.sign(size(got) - size(paid)) || Math.sign(got.length - paid.length);
    const side = flows.length ? leaning || (at % 2 ? 1 : -1) : 0; // where both ways weigh the same, either side is true
    return { node: partner, ties, side, marked: marked.length > 0, flagged: has(partner, "flagged"), size: size(ties) };
  });
  return partners.sort((a, b) => b.marked - a.marked || b.flagged - a.flagged || b.size - a.size);
}

/** Whether these links lead from `node` through others and back to it. */
export function isCycleThrough(node, links) {
  const reached = new Set(links.filter((link) => link.source === node).map((link) => link.target));
  for (const from of reached) for (const link of links) if (link.source === from) reached.add(link.target);
  return reached.has(node) && links.some((link) => !touches(link, node));
}

/** Whether something is passed on along these links, and beyond the partners of `root`, if there is one. */
export function isChain(links, root) {
  const receivers = new Set(links.map((link) => link.target));
  const isPassedOn = links.some((link) => link.source !== link.target && receivers.has(link.source));
  return isPassedOn && links.some((link) => !touches(link, root));
}

/** Events added up to links of their own, in the order in which each first occurs. */
export const hopsOf = (events) =>
  [...Map.groupBy(events, linkKey).values()].map((some) => {
    const amounts = some.filter((event) => !event.isFailed && event.amount != null).map((event) => event.amount);
    return { ...some[0], count: countOfAll(some), amount: amounts.length ? sum(amounts) : null, marked: true };
  });
