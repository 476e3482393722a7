// The hosts send a list for each field. Here those become objects.

import { about } from "./run.js";

const [FAILED, REVERSAL, NO_SOURCE, NO_TARGET] = [1, 2, 4, 8];

/** Every node seen so far, by position. Each is one object, in however many answers it came. */
export const knownNodes = new Map();

export function rowsOf(columns) {
  const fields = Object.entries(columns);
  return fields[0][1].map((_, row) => {
    const record = {};
    for (const [name, values] of fields) record[name] = values[row];
    return record;
  });
}

export function nodesOf(columns) {
  return rowsOf(columns).map((node) => {
    if (!knownNodes.has(node.at)) knownNodes.set(node.at, node);
    return Object.assign(knownNodes.get(node.at), node);
  });
}

/** Events or links, pointing at their two nodes and their relation. */
export const tiesOf = (columns) =>
  rowsOf(columns).map((tie) =>
    Object.assign(tie, {
      source: knownNodes.get(tie.source),
      target: knownNodes.get(tie.target),
      relation: about.relations[tie.relation ?? 0],
      count: tie.count ?? 1,
    }),
  );

/** The user's own id for an event, or else where it stands in which table. */
export const originOf = (event) => event.id || (event.line ? `${event.table}:${event.line}` : "");

/** `own` maps the names of the user's columns to an event's values. */
export function eventsOf({ columns, own }) {
  return tiesOf(columns).map((event, at) => {
    const cells = new Map(own.map(([name, values]) => [name, values[at]]).filter(([, cell]) => cell != null));
    const { relation, marks } = event;
    return Object.assign(event, {
      own: cells,
      amount: cells.get(relation.amount),
      rating: cells.get(relation.rating),
      count: cells.get(relation.count) ?? 1,
      isFailed: Boolean(marks & FAILED),
      isReversal: Boolean(marks & REVERSAL),
      hasSource: !(marks & NO_SOURCE),
      hasTarget: !(marks & NO_TARGET),
    });
  });
}
