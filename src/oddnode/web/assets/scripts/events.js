// A case's events: their totals, a timeline and a table.

import { show } from "./address.js";
import { card, fill, html, keepingFocus, options, present, responsive } from "./dom.js";
import { beyondReport } from "./labels.js";
import { eventTable } from "./ledger.js";
import { countOfAll, hasArrow, totalsOf } from "./links.js";
import { extent } from "./numbers.js";
import { rowsOf } from "./records.js";
import { about, source } from "./run.js";
import { directionFor, eventCounts, FIRST_EVENTS } from "./subject.js";
import { timeline } from "./timeline.js";
import { capital, commas, counted, eventNoun, money } from "./words.js";

const FIRST_ROWS = 25;
const TOTALS = { in: "Received", out: "Sent", within: "Within the case", failed: "Failed" };
const descending = (size) => (a, b) => size(b) - size(a);
const ORDERS = {
  oldest: ["Oldest first", () => 0],
  time: ["Newest first", descending((event) => event.time ?? 0)],
  amount: ["Largest first", descending((event) => Math.abs(event.amount ?? 0))],
  score: ["Highest score first", descending((event) => event.score ?? 0)],
};

/** A busy case's bins, which count all its events. */
function binsOf({ details: { bins } }) {
  const flow = (bin) => ({ ...bin, relation: about.relations[bin.relation] });
  return bins && { step: bins.step, flows: rowsOf(bins.columns).map(flow) };
}

function flowsOf(events, subject) {
  const directionOf = directionFor(subject);
  return events.map((event) => ({ ...event, direction: event.isFailed ? "failed" : directionOf(event) }));
}

/** What came in, went out, stayed within the case and failed. */
function totals(flows) {
  const byDirection = Map.groupBy(flows.filter(hasArrow), (flow) => flow.direction);
  function total([direction, name]) {
    const some = byDirection.get(direction);
    if (!some) return null;
    const [amount, count] = [direction !== "failed" && totalsOf(some, money), counted(countOfAll(some), "event")];
    return html(
      "span",
      html("span.soft", `${name} `),
      html("b", amount || count),
      amount && html("span.soft", ` in ${count}`),
    );
  }
  return present(Object.entries(TOTALS).map(total));
}

/** What a hub's size, or a report's limits, leave out of a case, in words, or nothing. */
export function leftOutOfCase(subject) {
  const [held, all] = eventCounts(subject);
  return held < all ? `This case shows ${commas(held)} of ${counted(all, eventNoun())}.` : "";
}

export function partialNotice(subject) {
  const leftOut = leftOutOfCase(subject);
  if (!leftOut) return null;
  const text = subject.details.bins ? `${leftOut} The totals and the timeline cover them all.` : leftOut;
  if (!source.live) return html("div.notice", beyondReport(text));
  function loadMore() {
    subject.trail.most = 5 * Math.max(subject.events.length, FIRST_EVENTS);
    return show();
  }
  return html("div.notice", html("p", text), html("button", { onclick: loadMore }, "Load more"));
}

export function eventsCard(subject) {
  const body = html("div");
  const isLong = subject.events.length > FIRST_ROWS;
  const shown = (subject.trail.table ??= { onlyMarked: isLong, isZoomed: false, order: "oldest", rows: FIRST_ROWS });

  function change(changes) {
    Object.assign(shown, changes);
    keepingFocus(body, draw, () => body.querySelector("tbody tr:last-child a"));
  }

  function listed(marked) {
    const events =
      shown.onlyMarked && marked.size ? subject.events.filter((event) => marked.has(event)) : subject.events;
    return events.toSorted(ORDERS[shown.order][1]);
  }

  function reveal(event) {
    const marked = new Set(subject.markedEvents());
    shown.onlyMarked &&= marked.has(event);
    change({ rows: Math.max(shown.rows, Math.min(listed(marked).indexOf(event) + 1, FIRST_EVENTS)) });
    body.querySelector(`[data-row="${event.row}"] a`)?.focus();
  }

  function drawTimeline(marked, isMarked) {
    const timesOf = (events) => present([...events].map((event) => event.time));
    const times = timesOf(timesOf(marked).length ? marked : subject.events);
    Object.assign(zoom, { hidden: !times.length, ariaPressed: shown.isZoomed });
    const [span, bins] = shown.isZoomed ? [extent(times), null] : [about.span, binsOf(subject)];
    const view = { directionOf: directionFor(subject), isMarked, reveal, span, bins };
    return times.length > 0 && responsive("div.timeline", (width) => timeline(subject.events, view, width));
  }

  function draw() {
    const marked = new Set(subject.markedEvents());
    const [events, isMarked] = [listed(marked), (event) => marked.has(event)];
    const all = subject.mark()?.n_events ?? marked.size;
    const some = all > marked.size ? `${commas(marked.size)} of the ${commas(all)}` : `the ${commas(all)}`;
    fill(filter, `Only ${some} ${subject.marks.length ? "behind the reason" : "suspicious"}`);
    Object.assign(filter, { hidden: !marked.size, ariaPressed: shown.onlyMarked });
    const count = Math.min(shown.rows, events.length);
    const more = count < events.length ? { rows: 5 * shown.rows } : { onlyMarked: false };
    const behind = all === marked.size ? totals(flowsOf([...marked], subject)) : [];
    fill(body, [
      behind.length > 0 && html("p.behind", html("span.soft", "Behind the reason:"), behind),
      drawTimeline(marked, isMarked),
      eventTable(events.slice(0, count), subject, isMarked),
      count < subject.events.length &&
        html("p.legend.rest", `${commas(count)} of ${counted(subject.events.length, eventNoun())} shown.`, [
          html("button.quiet", { onclick: () => change(more) }, "Show more"),
        ]),
    ]);
  }

  const orders = Object.entries(ORDERS).filter(
    ([field]) => field === "oldest" || subject.events.some((event) => event[field]),
  );
  const order = html(
    "select",
    { "aria-label": "Order of events", hidden: orders.length < 2, onchange: () => change({ order: order.value }) },
    options(orders.map(([field, [text]]) => [field, field === "oldest" && !about.span ? "Unsorted" : text])),
  );
  order.value = shown.order;
  const filter = html("button", { onclick: () => change({ onlyMarked: !shown.onlyMarked }) });
  const zoom = html("button", { onclick: () => change({ isZoomed: !shown.isZoomed }) }, "Zoom in");
  draw();
  const element = card(
    "events",
    `${capital(eventNoun())}s`,
    html("div.switch", filter, zoom, order),
    html("p.totals", totals(binsOf(subject)?.flows ?? flowsOf(subject.events, subject))),
    body,
  );
  return Object.assign(element, { redraw: draw });
}
