// Deciding a case, and taking that back. The page shows a decision only after the server has it on disk.

import { address, addressWith, isOpen, NO_CASE, show } from "./address.js";
import { fill, find, html, shortcut } from "./dom.js";
import { badgesOf, nodeLink } from "./labels.js";
import { say } from "./messages.js";
import { isWriting } from "./notes.js";
import { flush, put } from "./outbox.js";
import { openPosition } from "./queue.js";
import { source } from "./run.js";
import { has, learn, noteOf, standing, verdictOf, VERDICTS } from "./tags.js";
import { capital, commas, counted } from "./words.js";

const SEEN_MS = 600; // a case is on screen for this long before it can be decided
const LISTED_CONFLICTS = 8;
const OUTCOMES = { hold: "on hold", release: "no longer on hold", withdraw: "without a verdict" };
const FROM_ELSEWHERE = "A verdict from --known or the model cannot be withdrawn here. A new one overrules it.";
const ACTIONS = [...VERDICTS, "hold", "withdraw"];

let subject = null;
let shownAt = 0;
let isSaving = false;

const isHeld = ({ members }) => members.every((node) => has(node, "held"));

export function showDecisions(opened) {
  if (opened?.key !== subject?.key) shownAt = performance.now();
  subject = opened;
  if (!subject) return;
  const all = subject.members.length > 1 ? `All ${commas(subject.members.length)} ` : "";
  for (const verdict of VERDICTS) fill(find(`#verdict .${verdict} span`), capital(all + verdict));
  fill(find("#verdict .hold span"), isHeld(subject) ? "Release" : "Hold");
  find("#verdict .withdraw").hidden = !subject.members.some(verdictOf);
}

export function watchDecisions() {
  for (const action of ACTIONS) find(`#verdict .${action}`).onclick = () => decide(action);
  for (const way of ["undo", "redo"]) find(`#${way}`).onclick = () => retrace(way);
}

/** Do one thing at a time, so that a second key press cannot fall on a case that was never seen. */
async function saving(work) {
  if (isSaving) return null;
  isSaving = true;
  document.body.classList.add("saving");
  try {
    return await work();
  } finally {
    isSaving = false;
    document.body.classList.remove("saving");
  }
}

/** The members that an action is for. Before it overturns a member's own verdict, it asks. */
async function chosenMembers({ members }, action) {
  const differ = members.filter((node) => verdictOf(node) && verdictOf(node) !== action);
  if (members.length === 1 || !differ.length || !VERDICTS.includes(action)) return members;
  const rest = members.filter((node) => !differ.includes(node));
  const entry = (node) => html("li", nodeLink(node), badgesOf(node), html("p.soft", noteOf(node)));
  const dialog = find("#question");
  const answer = (value, text) => html("button", { value, autofocus: !value }, text);
  fill(dialog, [
    html("h2", `${counted(differ.length, "member")} judged ${verdictOf(differ[0])} before`),
    html("ul", { inert: true }, differ.slice(0, LISTED_CONFLICTS).map(entry)),
    differ.length > LISTED_CONFLICTS && html("p.soft", `And ${commas(differ.length - LISTED_CONFLICTS)} more.`),
    html("form", { method: "dialog" }, [
      rest.length > 0 && answer("rest", `Judge only the other ${commas(rest.length)}`),
      answer("all", `Overturn, and judge all ${commas(members.length)}`),
      answer("", "Cancel"),
    ]),
  ]);
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  return { rest, all: members }[dialog.returnValue] ?? [];
}

/** Resolves to a function that takes the decision back, if it made one. */
export function decide(wish) {
  const decided = subject;
  if (!source.live || !decided || !isOpen(decided.item, address())) return null;
  if (performance.now() - shownAt < SEEN_MS) return say("Nothing was decided: this case had only just opened.");
  const action = wish === "hold" && isHeld(decided) ? "release" : wish;
  return saving(async () => {
    const ids = (await chosenMembers(decided, action)).map((member) => member.id);
    if (!ids.length) return null;
    const [topic, title] = [`decision ${decided.key}`, `${decided.title} is ${OUTCOMES[action] ?? action}`];
    const position = Math.max(openPosition(), 0);
    put(topic, { question: "decide", body: { ids, action }, title });
    const answers = await flush();
    if (!answers.has(topic)) return () => put(topic);
    say(action === "withdraw" && decided.members.some(verdictOf) ? FROM_ELSEWHERE : `Saved: ${title}.`);
    const isDone = !["release", "withdraw"].includes(action);
    const staysOpen = () => isWriting() || !isOpen(decided.item, address());
    await show(isDone ? { advanceFrom: position, staysOpen } : {});
    return answers.get(topic) ? () => retrace("undo") : null;
  });
}

export async function decideEvent(event, action) {
  const topic = `event ${event.row}`;
  const title = `an event of ${subject.title} is ${OUTCOMES[action] ?? action}`;
  put(topic, { question: "decide_events", body: { rows: [event.row], action }, title });
  const answers = await flush();
  if (!answers.has(topic)) return;
  say(action === "withdraw" && !answers.get(topic) ? FROM_ELSEWHERE : `Saved: ${title}.`);
  await show();
}

/** Undo or redo, and open that case. The server refuses any other step than the one that this tab shows. */
export function retrace(way) {
  if (!standing[way]) return null;
  return saving(async () => {
    const { step, title, place } = standing[way];
    try {
      await source.ask(way, { step });
      say(`${capital(way)}ne: ${title}.`);
      if (place.node || place.group) history.pushState(null, "", addressWith({ ...NO_CASE, ...place }));
    } finally {
      learn(standing, await source.standing());
      await show();
    }
    return () => retrace(way === "undo" ? "redo" : "undo");
  });
}

export function showUndo() {
  for (const way of ["undo", "redo"]) {
    const button = Object.assign(find(`#${way}`), { hidden: !standing[way] });
    if (standing[way]) fill(button, html("span", `${capital(way)}: ${standing[way].title}`), shortcut(capital(way[0])));
  }
}
