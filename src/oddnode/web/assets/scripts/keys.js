// The keyboard. One letter decides a case, so a word that is typed outside a box must decide nothing.

import { go } from "./address.js";
import { openCase } from "./case.js";
import { find } from "./dom.js";
import { control } from "./filters.js";
import { say } from "./messages.js";
import { noteBox } from "./notes.js";
import { stepThroughQueue } from "./queue.js";
import { decide, retrace } from "./verdicts.js";

const IN_A_WORD_MS = 500; // the longest wait between two letters of a word
const AFTER_TYPING_MS = 1500; // the pause that ends typing

const MOVES = {
  j: () => stepThroughQueue(1),
  k: () => stepThroughQueue(-1),
  c: () => noteBox()?.focus(),
  g: () => openCase?.item.group && go({ node: "", group: openCase.item.group }),
  "/": () => control("q").select(),
  "?": () => find("#guide").showModal(),
};
/** Each resolves to a function that takes it back. */
const DECISIONS = {
  a: () => decide("anomalous"),
  n: () => decide("normal"),
  h: () => decide("hold"),
  w: () => decide("withdraw"),
  u: () => retrace("undo"),
  r: () => retrace("redo"),
};

/** The letters that have followed each other closely, and the decisions that they began. */
let run = { key: "", time: -Infinity, isTyping: false, decisions: [] };

/** A letter that is no command shows that the whole run was typing. */
async function takeBackRun() {
  const { decisions } = run;
  Object.assign(run, { isTyping: true, decisions: [] });
  const waysBack = (await Promise.all(decisions)).filter(Boolean);
  for (const takeBack of waysBack.reverse()) await takeBack();
  if (decisions.length) say("That looked like typing, so nothing was decided. Press C to write a note.");
}

export function onKey(event) {
  const isInBox = event.target.matches("input:not([type=checkbox]), select, textarea");
  if (isInBox && event.key === "Escape") return find("#case h2")?.focus({ preventScroll: true }) ?? event.target.blur();
  const key = event.key.toLowerCase();
  const isCombined = event.ctrlKey || event.metaKey || event.altKey;
  if (isInBox || isCombined || key.length > 1 || find("dialog[open]")) return;

  const isInRun = event.timeStamp - run.time < (run.isTyping ? AFTER_TYPING_MS : IN_A_WORD_MS);
  const followsOther = isInRun && key !== run.key;
  run = isInRun ? run : { isTyping: false, decisions: [] };
  Object.assign(run, { key, time: event.timeStamp });
  if (run.isTyping) return;
  if (Object.hasOwn(MOVES, key)) {
    event.preventDefault();
    MOVES[key]();
  } else if (Object.hasOwn(DECISIONS, key)) {
    event.preventDefault();
    if (!followsOther && !event.repeat) run.decisions.push(DECISIONS[key]());
  } else if (key !== " " || isInRun) {
    takeBackRun();
  }
}
