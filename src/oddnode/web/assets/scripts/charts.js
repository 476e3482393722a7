// The overview's charts: the distribution of the scores, and the accuracy curves.

import { drawing, responsive, svg } from "./dom.js";
import { extent, linear, multiples, roundTicks } from "./numbers.js";
import { commas, compact, counted, figures } from "./words.js";

const CHART = { height: 220, left: 52, right: 12, top: 10, bottom: 38 };

/** Axes around `marks(x, y)`. Each axis has a title, a range, and ticks as pairs of a value and its text. */
function chart(id, xAxis, yAxis, marks) {
  const { height, left, right, top, bottom } = CHART;
  return responsive(`div.chart.${id}`, (width) => {
    const [x, y] = [linear(...xAxis.range, left, width - right), linear(...yAxis.range, height - bottom, top)];
    return drawing(width, height, `${yAxis.title} by ${xAxis.title}`, [
      yAxis.ticks.map(([value, text]) => [
        svg("path.grid", { d: `M${left} ${y(value)}H${width - right}` }),
        svg("text.end", { x: left - 8, y: y(value) + 4 }, text),
      ]),
      xAxis.ticks.map(([value, text]) => svg("text.middle", { x: x(value), y: height - bottom + 16 }, text)),
      svg("text.middle", { x: (left + width - right) / 2, y: height - 4 }, xAxis.title),
      svg("text.middle", { transform: `translate(10 ${(height - bottom + top) / 2}) rotate(-90)` }, yAxis.title),
      marks(x, y),
    ]);
  });
}

const tickOf = (value) => [value, String(Number(value.toPrecision(8)))];

export function histogramChart({ start, step, flagged, others }) {
  const range = [start, start + step * others.length];
  const totals = others.map((count, bin) => count + flagged[bin]);
  const [floor, ceiling] = [-0.3, Math.max(1, Math.log10(extent(totals)[1]))];
  const powers = multiples(0, ceiling, 1).map((power) => [power, compact(10 ** power)]);
  const bar = (x, y, selector, bin, count) => {
    const [from, top] = [start + bin * step, y(Math.log10(count))];
    const title = svg(
      "title",
      `${figures(from)} to ${figures(from + step)}: ${counted(totals[bin], "node")}, ${commas(flagged[bin])} flagged`,
    );
    return (
      count > 0 &&
      svg(selector, { x: x(from), y: top, width: 0.85 * (x(from + step) - x(from)), height: y(floor) - top }, title)
    );
  };
  return chart(
    "histogram",
    { title: "score", range, ticks: roundTicks(...range, 6).map(tickOf) },
    { title: "nodes (log scale)", range: [floor, ceiling], ticks: powers },
    (x, y) =>
      totals.map((total, bin) => [bar(x, y, "rect.others", bin, total), bar(x, y, "rect.flagged", bin, flagged[bin])]),
  );
}

/** Guessing gives a straight line, from the height `chanceFrom` at the left to `chanceTo` at the right. */
export function curveChart(id, points, [chanceFrom, chanceTo], xTitle, yTitle) {
  const unit = (title) => ({ title, range: [0, 1], ticks: roundTicks(0, 1, 5).map(tickOf) });
  return chart(id, unit(xTitle), unit(yTitle), (x, y) => [
    svg("path.chance", { d: `M${x(0)} ${y(chanceFrom)}L${x(1)} ${y(chanceTo)}` }),
    svg("polyline.curve", { points: points.map(([across, up]) => [x(across), y(up)]).join(" ") }),
  ]);
}
