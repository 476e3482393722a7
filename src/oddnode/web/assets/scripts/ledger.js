// The table of a case's events, each with the user's own columns.

import { html, oneTabStop, present, table } from "./dom.js";
import { badge, nodeLink } from "./labels.js";
import { hasArrow } from "./links.js";
import { originOf } from "./records.js";
import { about, source } from "./run.js";
import { directionFor } from "./subject.js";
import { VERDICTS } from "./tags.js";
import { DAY } from "./timeline.js";
import { decideEvent } from "./verdicts.js";
import { clipped, commas, figures, fixed, moment, money, signed, standingOf, typeOf } from "./words.js";

const spelled = (cell) =>
  typeof cell === "string" ? clipped(cell) : Math.abs(cell) < 1 ? figures(cell) : commas(cell);

export function ownColumns(event) {
  const { relation } = event;
  const isOneTable = about.relations.every(({ name }) => name === relation.name);
  const others = [...event.own].filter(([name]) => name !== relation.amount && name !== relation.rating);
  const cells = others.map(([name, cell]) => html("span", html("span.soft", `${name} `), spelled(cell)));
  const origin =
    originOf(event) &&
    html(
      "span.soft",
      { title: `${event.table}, row ${event.line}` },
      `${event.id && "id "}${clipped(originOf(event))}`,
    );
  const isNamed = isOneTable || relation.link || (!event.id && event.line);
  return present([!isNamed && html("span.soft", relation.name), cells, origin]);
}

function size(event) {
  const amount =
    event.amount != null && html(event.isFailed ? "s" : "span", money(event.amount, event.relation.currency));
  const rating = event.rating != null && html("span", { class: event.rating < 0 && "against" }, signed(event.rating));
  return [amount, amount && rating && " ", rating];
}

function verdictButtons(event) {
  function button(verdict, sign) {
    const isGiven = VERDICTS[event.verdict] === verdict;
    const name = `This event is ${verdict}`;
    const onclick = () => decideEvent(event, isGiven ? "withdraw" : verdict);
    return html(
      `button.${verdict}`,
      { title: name, "aria-label": name, "aria-pressed": String(isGiven), onclick },
      sign,
    );
  }
  return [button("anomalous", "⚑"), button("normal", "✓")];
}

export function eventTable(events, subject, isMarked) {
  const [isNode, directionOf, all] = [!subject.item.members, directionFor(subject), subject.events];
  const any = (field) => all.some((event) => event[field] != null);
  const [hasArrows, canJudge] = [all.some(hasArrow), source.live && any("verdict")];
  const isDaily = about.dated && all.every((event) => event.time % DAY === 0);
  const sizeHeading = any("amount") ? "#Amount" : any("rating") && "#Rating";

  const party = (node, isNamed) =>
    isNamed
      ? [nodeLink(node), about.types.length > 1 && html("span.aside", typeOf(node))]
      : html("span.soft", "outside");

  function parties(event) {
    const direction = directionOf(event);
    const [from, to] = [party(event.source, event.hasSource), party(event.target, event.hasTarget)];
    if (!isNode || direction === "beyond") return [from, html("span.soft", hasArrow(event) ? " → " : " – "), to];
    const [partner, named] = direction === "in" ? [event.source, from] : [event.target, to];
    if (!hasArrows) return [nodeLink(partner), html("span.aside", standingOf(partner))];
    return [html("span.way", !hasArrow(event) ? "with" : direction === "in" ? "from" : "to"), named];
  }

  function row(event) {
    const own = ownColumns(event);
    return html(
      "tr",
      { class: isMarked(event) && "marked", "data-row": event.row },
      about.span && html("td.time", isDaily ? moment(event.time).slice(0, 10) : moment(event.time)),
      html("td", [
        parties(event),
        event.isFailed && badge("held", "failed"),
        event.isReversal && badge("held", "reversal"),
        own.length > 0 && html("p.own", own),
      ]),
      sizeHeading && html("td.number", size(event)),
      any("score") && html("td.number.score", { class: Boolean(event.flagged) && "high" }, fixed(event.score)),
      canJudge && html("td.judge", verdictButtons(event)),
    );
  }

  const headings = [
    about.span && (about.dated ? "Time (UTC)" : "Step"),
    !isNode ? "Between" : hasArrows ? "Counterparty" : "Neighbour",
    sizeHeading,
    any("score") && "#Score",
    canJudge && "#Verdict",
  ];
  return oneTabStop(table(headings, events.map(row)));
}
