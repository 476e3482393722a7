// A case's events in time. What came in rises from the axis, and what went out hangs from it.
// Events between other nodes, such as the far legs of a cycle, have a lane of their own.

import { drawing, svg } from "./dom.js";
import { countOfAll, hasArrow, shareOfLargest, totalsOf } from "./links.js";
import { extent, linear, multiples, roundTicks } from "./numbers.js";
import { about } from "./run.js";
import { commas, counted, moment, money, nameOf, utc } from "./words.js";

const [MINUTE, HOUR] = [60, 3600];
export const DAY = 86400;
const CLOCK_STEPS = [1, 10, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR];
const DAY_STEPS = [1, 2, 4, 7, 14].map((days) => days * DAY);
const [HEIGHT, OTHERS_LANE, AXIS, REACH, LEFT] = [168, 8, 80, 58, 40];
const MOST_STEMS = 2000;
const STEMS_OVER_BARS = 50;

function timeTicks(low, high, most) {
  const least = (high - low) / most;
  if (!about.dated) return roundTicks(low, high, most).map((tick) => [tick, commas(tick)]);
  const step = [...CLOCK_STEPS, ...DAY_STEPS].find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  const [from, to] = step < MINUTE ? [11, 19] : step < DAY ? [5, 16] : [0, 10];
  return multiples(low, high, step).map((tick) => [tick, utc(tick).slice(from, to)]);
}

/** A bar for each stretch of time and side of the axis, as long as the number of its events. */
function bars({ step, flows }, x) {
  const timed = flows.filter((flow) => flow.time != null);
  const stacks = [...Map.groupBy(timed, (flow) => `${flow.time} ${flow.direction === "out"}`).values()];
  const most = extent(stacks.map(countOfAll))[1];
  return stacks.map((stack) => {
    const [{ time, direction }] = stack;
    const height = Math.max((REACH * countOfAll(stack)) / most, 1);
    const place = { x: x(time), y: direction === "out" ? AXIS : AXIS - height, height };
    const text = `From ${moment(Math.floor(time))}: ${counted(countOfAll(stack), "event")} ${totalsOf(stack, money)}`;
    return svg("rect.bar", { ...place, width: Math.max(x(time + step) - x(time) - 0.5, 1) }, svg("title", text));
  });
}

/** The events that get a stem: all, or the marked, the flagged and the largest. */
function stemmed(events, most, isMarked) {
  const shareOf = shareOfLargest(events);
  const largest = new Set(events.toSorted((a, b) => shareOf(b) - shareOf(a)).slice(0, most));
  return events.filter((event) => largest.has(event) || isMarked(event) || event.flagged);
}

/** `span` is the first and last time shown. A stem's length goes with the square root of its amount. */
export function timeline(events, { directionOf, isMarked, span, reveal, bins }, width) {
  const margin = (span[1] - span[0]) / 40 || 1;
  const [low, high] = [span[0] - margin, span[1] + margin];
  const x = linear(low, high, LEFT, width - 4);
  const inSpan = events.filter((event) => event.time != null && event.time >= low && event.time <= high);
  const shown = stemmed(inSpan, bins ? STEMS_OVER_BARS : MOST_STEMS, isMarked);
  const shareOf = shareOfLargest(shown);

  function stem(event) {
    const direction = directionOf(event);
    const share = (event.amount ?? event.rating) == null ? 0.2 : shareOf(event);
    const length = hasArrow(event) ? 5 + (REACH - 5) * Math.sqrt(share) : 0;
    const isOthers = direction === "beyond";
    const [cx, cy] = [x(event.time), isOthers ? OTHERS_LANE : AXIS + (direction === "out" ? length : -length)];
    const classes = [
      hasArrow(event) ? direction : "plain",
      isMarked(event) && "marked",
      event.rating < 0 && "against",
      event.isFailed && "failed",
    ];
    const title = `${moment(event.time)}: ${nameOf(event.source)} → ${nameOf(event.target)} ${totalsOf([event], money)}`;
    return svg(
      ["g.stem", ...classes.filter(Boolean)].join("."),
      { onclick: () => reveal(event) },
      svg("title", title),
      !isOthers && svg("path", { d: `M${cx} ${AXIS}V${cy}` }),
      svg("circle", { cx, cy, r: isMarked(event) ? 3.5 : 2.5 }),
    );
  }

  const tick = ([time, text]) => [
    svg("path.grid", { d: `M${x(time)} 4V${HEIGHT - 22}` }),
    x(time) < width - 30 && svg("text.middle", { x: x(time), y: HEIGHT - 6 }, text),
  ];
  const caption = bins
    ? "Bars count all the events. Stems are the largest and those that matter."
    : shown.length < inSpan.length && `The ${commas(shown.length)} largest of ${commas(inSpan.length)}`;
  return drawing(width, HEIGHT, "The events in time", [
    timeTicks(low, high, Math.max(3, width / 95)).map(tick),
    bins && bars(bins, x),
    svg("path.axis", { d: `M${LEFT} ${AXIS}H${width}` }),
    shown.some(hasArrow) && [svg("text", { y: AXIS - 28 }, "in"), svg("text", { y: AXIS + 36 }, "out")],
    shown.some((event) => directionOf(event) === "beyond") && svg("text", { y: OTHERS_LANE + 4 }, "others"),
    shown.sort((a, b) => isMarked(a) - isMarked(b)).map(stem),
    caption && svg("text.end", { x: width - 4, y: 12 }, caption),
  ]);
}
