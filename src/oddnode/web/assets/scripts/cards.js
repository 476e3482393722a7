// The cards beside a case's drawing: its evidence, habit, attributes, members and history.

import { card, fill, html, oneTabStop, present, table } from "./dom.js";
import { badge, badgesOf, nodeLink } from "./labels.js";
import { ownColumns } from "./ledger.js";
import { farEnd, hasArrow, totalsOf, touches } from "./links.js";
import { isComplete } from "./subject.js";
import { noteOf, VERDICTS } from "./tags.js";
import {
  capital,
  clipped,
  commas,
  counted,
  figures,
  fixed,
  moment,
  money,
  nameOf,
  period,
  spaced,
  utc,
} from "./words.js";

const FIRST_MEMBERS = 200;
const BREACHES = 3;
const TELLING_SHARE = 0.1; // of the way to the flag line
const ACTIONS = { withdraw: "withdrawn", hold: "on hold", release: "released", undo: "undone", redo: "redone" };

/** A bar whose middle is the flag line. */
function meter(share) {
  const bar = html("i");
  bar.style.width = `${50 * Math.min(Math.max(share, 0), 2)}%`;
  return html("span.meter", { title: "The tick is the flag line" }, bar);
}

function strength({ share, percentile }) {
  if (percentile == null) return "";
  if (share == null) return `Higher than ${Math.floor(10 * percentile) / 10}% of nodes`;
  return share >= 1
    ? `${figures(share)} times the flag line`
    : `${Math.floor(100 * Math.max(share, 0))}% of the way to a flag`;
}

/** A reason that has events behind it is a button, which highlights them. */
function highlighter(subject, name, onHighlight, content) {
  if (!subject.marks.some((mark) => mark.name === name)) return html("div.part", content);
  function onclick({ currentTarget }) {
    for (const other of document.querySelectorAll("button.part")) other.ariaPressed = String(other === currentTarget);
    subject.trail.mark = name;
    onHighlight();
  }
  return html("button.part", { onclick, "aria-pressed": String(name === subject.mark().name) }, content);
}

/** Each kind of evidence that counts. */
export function evidenceCard(subject, onHighlight) {
  const parts = subject.item.members ? [] : (subject.details.evidence ?? []);
  const isTelling = (part) => part.text || (part.share == null ? part.percentile >= 90 : part.share >= TELLING_SHARE);
  function entry(part) {
    const facts = [strength(part), part.n_events > 0 && counted(part.n_events, "event")];
    return highlighter(subject, part.name, onHighlight, [
      html("b", capital(spaced(part.name))),
      part.share == null ? html("span") : meter(part.share),
      html("span.number", fixed(part.value)),
      html("span.text", capital(part.text || `a high value means: ${part.meaning}`)),
      html("span.soft", present(facts).join(" · ")),
      period(part) && html("span.soft", period(part)),
    ]);
  }
  const rest = parts.filter((part) => !isTelling(part));
  const others =
    rest.length > 0 &&
    html("details", html("summary", `${counted(rest.length, "kind")} with little or nothing`), rest.map(entry));
  return parts.length > 0 && card("evidence", "Evidence", null, parts.filter(isTelling).map(entry), others);
}

/** What a node usually does, beside the events that are held against it. Only a habit finding says that they broke it. */
export function habitCard(subject) {
  const { events, item } = subject;
  const { habit, evidence } = subject.details;
  if (!habit?.usual.length) return null;
  const rows = new Set(habit.against);
  const own = events.filter((event) => touches(event, item) && hasArrow(event));
  const odd = own.filter((event) => rows.has(event.row)).sort((a, b) => b.score - a.score || b.amount - a.amount);
  const usual = odd.length > 0 && odd.length === own.length && isComplete(subject) ? ["did nothing else"] : habit.usual;
  const isBroken = evidence.some((part) => part.name === "habit" && part.text);
  const breach = (event) =>
    html("li", [
      html("b", totalsOf([event], money)),
      event.source === item ? " to " : " from ",
      nameOf(farEnd(event, item)),
      html("p.own", html("time", moment(event.time)), ownColumns(event)),
    ]);
  return card("habit", "Habit", odd.length > 0 && html("span.aside", "without the events below"), [
    html(
      "ul",
      usual.map((line) => html("li", capital(line))),
    ),
    odd.length > 0 && [
      html("h4", isBroken ? "What broke it" : "To compare with"),
      html("ol", odd.slice(0, BREACHES).map(breach)),
    ],
    odd.length > BREACHES && html("p.legend", `And ${commas(odd.length - BREACHES)} more, in the table of events.`),
  ]);
}

/** The alerts that a monitor raised on a node, latest first. */
export function alertsCard(subject, onHighlight) {
  const { alerts = [] } = subject.details;
  const entry = (alert) =>
    highlighter(subject, `alert ${alert.alert}`, onHighlight, [
      html("b", `Alert ${alert.alert}: ${spaced(alert.kind)}`),
      alert.new && badge("new"),
      html("span.text", capital(alert.reason)),
      html("span.soft", present([period(alert), alert.raised != null && `raised ${moment(alert.raised)}`]).join(" · ")),
    ]);
  return alerts.length > 0 && card("alerts", "Alerts", null, alerts.toReversed().map(entry));
}

export function attributesCard({ attributes = [], more_attributes: more, differences = [] }) {
  const odd = new Set(differences.map(([name]) => name));
  const difference = ([name, own, neighbours, usual]) =>
    html(
      "tr",
      html("td", name),
      html("td.value", html("b", own)),
      html("td.value", neighbours),
      html("td.value.soft", usual),
    );
  const pair = ([name, value]) => html("div", { class: odd.has(name) && "odd" }, html("dt", name), html("dd", value));
  if (!attributes.length && !differences.length) return null;
  return card("attributes", "Attributes", null, [
    differences.length > 0 && [
      table(["Stands out in", "#Own", "#Nearby", "#All"], differences.map(difference)),
      html("p.legend", "Nearby and all: what is typical of its neighbours, and of all nodes."),
    ],
    html("dl", attributes.map(pair)),
    more > 0 && html("p.soft", `And ${commas(more)} more.`),
  ]);
}

export function membersCard({ members, details: { member_attributes: attributes = [] } }) {
  const body = html("div");
  const pair = ([name, value]) => html("span", html("span.soft", `${name} `), clipped(value));
  const row = (node, at) =>
    html(
      "tr",
      html("td.number.soft", node.rank && commas(node.rank)),
      html("td.member", nodeLink(node), badgesOf(node)),
      html(
        "td",
        html("p.soft", node.reason),
        html("p.own", attributes[at]?.map(pair)),
        noteOf(node) && html("p.note", `“${noteOf(node)}”`),
      ),
    );
  function draw(count) {
    const more =
      count < members.length &&
      html("p.legend.rest", `${commas(count)} of ${commas(members.length)} shown.`, [
        html("button.quiet", { onclick: () => draw(members.length) }, "Show all"),
      ]);
    fill(body, oneTabStop(table(["#Rank", "Member", "Reason"], members.slice(0, count).map(row))), more);
  }
  draw(FIRST_MEMBERS);
  return card("members", "Members", null, body);
}

/** A note saves itself as it grows, so only the last of a run of them is shown. */
export function historyCard({ history = [] }) {
  const isOutgrown = ({ action }, at) => action === "note" && history[at + 1]?.action === "note";
  const entry = ({ time, action, anomalous, note }) =>
    html(
      "li",
      action === "verdict" ? badge(VERDICTS[Number(anomalous)]) : html("span.badge", ACTIONS[action] ?? action),
      html("time.soft", `${utc(Date.parse(time) / 1000)} UTC`),
      note && html("p.note", note),
    );
  const entries = history.filter((each, at) => !isOutgrown(each, at)).reverse();
  return entries.length > 0 && card("history", "History", null, html("ol", entries.map(entry)));
}
