// What is true of each node: its type and kinds of evidence, which last, and its standing, which decisions change.
// Every badge, count, filter and export reads it here, so they all agree.

import { about } from "./run.js";

export const VERDICTS = ["normal", "anomalous"]; // by mark: 0 and 1

/** The orders and the groups, from `index()`. */
export const index = {};
/** The notes, the steps of undo and redo and the version, from `standing()`. */
export const standing = { notes: {}, reopened: {} };

const positionsByTag = new Map();
const masks = new Map();

export function learn(target, answer) {
  Object.assign(target, answer);
  for (const [tag, positions] of Object.entries(answer.tags)) {
    positionsByTag.set(tag, positions);
    masks.delete(tag);
  }
}

export const bearersOf = (tag) => positionsByTag.get(tag) ?? [];

/** 1 at the position of each node that bears the tag. */
export function maskOf(tag) {
  if (!masks.has(tag)) {
    const mask = new Uint8Array(about.n_nodes);
    for (const at of bearersOf(tag)) mask[at] = 1;
    masks.set(tag, mask);
  }
  return masks.get(tag);
}

export const has = (node, tag) => maskOf(tag)[node.at] === 1;
export const verdictOf = (node) => VERDICTS.find((verdict) => has(node, verdict));
export const noteOf = (node) => standing.notes[node.at] ?? "";
export const isWaiting = (node) => !verdictOf(node) && !has(node, "held");

/** How many of the listed nodes bear the tag. */
export function countOf(tag) {
  const unlisted = maskOf("unlisted");
  return bearersOf(tag).filter((at) => !unlisted[at]).length;
}
