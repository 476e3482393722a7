// How numbers, times and names are written.

import { about } from "./run.js";

const LONGEST_NAME = 48;
const formatter = (options) => new Intl.NumberFormat("en", options).format;
export const commas = formatter({ maximumFractionDigits: 2 });
const cents = formatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const figures = formatter({ maximumSignificantDigits: 3 });
const faint = formatter({ maximumSignificantDigits: 3, maximumFractionDigits: 7, roundingPriority: "lessPrecision" });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });

export const counted = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;
export const fixed = (score) => (score == null ? "" : Math.abs(score) < 1 ? faint(score) : cents(score));
export const spaced = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const clipped = (text) =>
  text.length > LONGEST_NAME ? `${text.slice(0, LONGEST_NAME - 9)}…${text.slice(-8)}` : text;
export const nameOf = (node) => clipped(node.name || node.id);
/** The id to show beside a name, unless it only repeats that, as in "phone 0123". */
export const idBeside = (node) => (node.name && !node.id.endsWith(` ${node.name}`) ? clipped(node.id) : "");
export const signed = formatter({ maximumSignificantDigits: 3, signDisplay: "exceptZero" });
export const typeOf = (node) => about.types[node.type] ?? "";
export const standingOf = (node) => (node.rank ? `rank ${commas(node.rank)}` : typeOf(node));
export const eventNoun = () => (about.n_events == null ? "edge" : "event");

const isSmall = (amount) => amount !== 0 && Math.abs(amount) < 1;
export const money = (amount, currency) => `${(isSmall(amount) ? figures : cents)(amount)} ${currency}`.trim();

export function roughMoney(amount, currency) {
  const size = Math.abs(amount);
  return `${size >= 1e6 ? compact(amount) : size >= 100 ? commas(Math.round(amount)) : figures(amount)} ${currency}`.trim();
}

/** Seconds since 1970 as "2026-03-02 14:05:00", in UTC. */
export const utc = (seconds) =>
  new Date(seconds * 1000)
    .toJSON()
    ?.replace("T", " ")
    .replace(/(\.000)?Z/, "") ?? String(seconds);
export const moment = (time) => (time == null ? "" : about.dated ? utc(time) : String(time));
const day = (time) => (about.dated ? utc(time).slice(0, 10) : `step ${commas(time)}`);

/** "2026-03-02 to 2026-03-05", or one day, or nothing. */
export function period({ start, end }) {
  return end == null ? "" : [...new Set([day(start ?? end), day(end)])].join(" to ");
}

/** Labels of at most `room` characters that differ wherever the texts do, even after a long common start. */
export function shortLabels(texts, room) {
  function ends(text) {
    const head = text.includes(" ") ? room - 1 : Math.floor(room / 3); // a name is known by its start
    return text.length <= room ? text : `${text.slice(0, head)}…${text.slice(text.length + head + 1 - room)}`;
  }
  const labels = texts.map(ends);
  return texts.map((text, at) => {
    const rivals = texts.filter((other, place) => labels[place] === labels[at] && other !== text);
    if (!rivals.length) return labels[at];
    const parting = (other) => text.split("").findIndex((letter, place) => letter !== other[place]);
    const stop = Math.max(room - 2, ...rivals.map((other) => parting(other) + 3));
    return `…${text.slice(stop - room + 2, stop)}…`;
  });
}
