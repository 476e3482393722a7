// How a node or a group is named and badged, wherever it appears.

import { linkTo } from "./address.js";
import { html, present } from "./dom.js";
import { about } from "./run.js";
import { has, verdictOf, VERDICTS } from "./tags.js";
import { capital, commas, counted, idBeside, nameOf, spaced } from "./words.js";

const STATES = { anomalous: "anomalous", normal: "normal", held: "on hold", reopened: "reopened", new: "new" };

export const groupTitle = (group) => `${capital(spaced(group.kind))}: ${counted(group.members.length, "node")}`;
export const membersOf = (item) => item.members ?? [item];
export const badge = (state, text = STATES[state]) => html(`span.badge.${state}`, text);

/** A node's name with its id, since two people may share a name. */
export function nodeLink(node) {
  const attributes = { href: linkTo(node), title: node.id, class: has(node, "flagged") && "flagged" };
  return [html("a.node", attributes, nameOf(node)), idBeside(node) && html("span.aside", idBeside(node))];
}

/** Its verdict, and whether it is on hold, reopened or new. */
function statesOf(node) {
  const isNews = ["reopened", "new"].find((state) => has(node, state));
  return present([verdictOf(node), has(node, "held") && "held", isNews]);
}

export const stateWords = (node) =>
  statesOf(node)
    .filter((state) => !VERDICTS.includes(state))
    .map((state) => STATES[state]);

/** A badge for each state. Where members differ, it says how many have it. */
export function badgesOf(item) {
  const members = membersOf(item);
  return [...Map.groupBy(members.flatMap(statesOf), (state) => state)].map(([state, { length }]) =>
    badge(state, length < members.length ? `${commas(length)} ${STATES[state]}` : STATES[state]),
  );
}

/** What a report says of something that it has no room for. */
export function beyondReport(text) {
  if (!about.command) return html("p.soft", `${text} A review of the same data has everything.`);
  return html("details", html("summary", `${text} To open everything…`), html("code", about.command));
}
