// What the panel needs of a case, whether it is one node or a group.

import { keyOf } from "./address.js";
import { farEnd, touches } from "./links.js";
import { sum } from "./numbers.js";
import { originOf } from "./records.js";
import { source } from "./run.js";
import { index } from "./tags.js";
import { nameOf } from "./words.js";

export const FIRST_EVENTS = 2000; // asked of the server when a case opens

/** By case, how it was left: what was expanded, highlighted and loaded. Back finds it so again. */
const trails = new Map();

function trailOf(key) {
  if (!trails.has(key)) trails.set(key, { opened: new Map(), widened: new Map(), mark: null, most: FIRST_EVENTS });
  return trails.get(key);
}

const byTime = (a, b) => (a.time ?? Infinity) - (b.time ?? Infinity) || a.row - b.row;

/** A monitor names its events as the user does. */
function alertMarks({ details: { alerts = [] }, events }) {
  return alerts.toReversed().map((alert) => {
    const named = new Set(alert.events.split(", "));
    const rows = events.filter((event) => named.has(originOf(event))).map((event) => event.row);
    return { name: `alert ${alert.alert}`, events: alert.events ? rows : [] };
  });
}

/** The case at an address, or null. `marks` are its reasons that have events. */
export async function fetchCase(place, most = null) {
  const group = index.groups.find(({ number }) => String(number) === String(place.group));
  if (place.group ? !group : !place.node) return null;
  const trail = trailOf(keyOf(group ?? { id: place.node }));
  const found = await (group
    ? source.group(group.number, most ?? trail.most)
    : source.node(place.node, most ?? trail.most));
  if (!found) return null;
  const { members, details, events } = found;
  const item = group ? { ...group, members } : members[0];
  const marks = [...(details.evidence ?? []), ...alertMarks(found)].filter((part) => part.events.length);
  const mark = () => marks.find((part) => part.name === trail.mark) ?? marks[0];
  const byRow = new Map(events.map((event) => [event.row, event]));
  const suspicious = new Set(details.suspicious);
  const isSuspicious = (event) => touches(event, item) && suspicious.has(farEnd(event, item).at);
  return {
    ...found,
    item,
    trail,
    marks,
    mark,
    key: keyOf(item),
    name: group ? `group-${group.number}` : item.id,
    title: group ? `group ${group.number}` : nameOf(item),
    events: events.toSorted(byTime),
    markedEvents: () => (mark() ? mark().events.map((row) => byRow.get(row)) : events.filter(isSuspicious)),
    reload: (count) => fetchCase(place, count),
  };
}

/** The links of a node that is expanded in a drawing. */
export async function fetchAround(node) {
  const found = await source.node(node.id, FIRST_EVENTS);
  return { links: found.links, isPartial: !isComplete(found) };
}

/** How many of its own events a case has at hand, and how many there are. Two members may share one. */
export function eventCounts({ members, events, details }) {
  const inside = new Set(members);
  const sharers = events.map(({ source, target }) => inside.has(source) + (target !== source && inside.has(target)));
  const held = sharers.filter(Boolean).length;
  const missing = sum(members.map((member) => member.n_events)) - sum(sharers);
  return [held, details.bins?.n_events ?? held + missing];
}

export function isComplete(subject) {
  const [held, all] = eventCounts(subject);
  return held >= all;
}

/** "in" or "out" of the case, "within" it, or "beyond" it, as are the far legs of a cycle. */
export function directionFor({ members }) {
  const inside = new Set(members);
  return (event) => {
    const [isSent, isReceived] = [
      event.hasSource && inside.has(event.source),
      event.hasTarget && inside.has(event.target),
    ];
    return isSent ? (isReceived ? "within" : "out") : isReceived ? "in" : "beyond";
  };
}
