// The SVG of a neighbourhood: boxes for nodes, and lines for links.

import { linkTo } from "./address.js";
import { drawing, present, svg } from "./dom.js";
import { BOX_HEIGHT, ROW_HEIGHT } from "./layout.js";
import { flowLabel, hasArrow, shareOfLargest } from "./links.js";
import { clamp } from "./numbers.js";
import { has, verdictOf } from "./tags.js";
import { commas, nameOf, shortLabels, typeOf } from "./words.js";

const [NAME_LETTER, CAPITAL_LETTER, NOTE_LETTER] = [7, 8.2, 5.8]; // about how wide a letter is
const PADDING = 10;
const MOST_LABELLED_LINKS = 12;

/** Each box's name, after its id where another box has the same. */
function labelsOf(boxes, room) {
  const names = boxes.map(({ node }) => (node ? node.name || node.id : ""));
  const namesakes = Map.groupBy(names, (name) => name);
  const isShared = (name) => name && namesakes.get(name).length > 1;
  return shortLabels(
    names.map((name, at) => (isShared(name) ? `${boxes[at].node.id} ${name}` : name)),
    room,
  );
}

export function networkDrawing(layout, links, actions) {
  const { boxes, boxWidth } = layout;
  const boxAt = new Map(boxes.map((box) => [box.node?.at, box]));
  const labels = labelsOf(boxes, Math.floor((boxWidth - 2 * PADDING) / NAME_LETTER));
  function boxShape(box, at) {
    const transform = `translate(${box.x - boxWidth / 2} ${box.y - BOX_HEIGHT / 2})`;
    if (!box.node) return svg("g", { transform }, moreBox(box, boxWidth, actions));
    const handle = actions.toggle && !box.isRoot && expander(box.node, boxWidth, actions);
    return svg("g", { transform, "data-at": box.node.at }, nodeBox(box, labels[at], boxWidth), handle);
  }
  return drawing(
    layout.width,
    layout.height,
    "The neighbourhood",
    linkShapes(links, boxAt, layout),
    boxes.map(boxShape),
  );
}

const frame = (width) => svg("rect", { width, height: BOX_HEIGHT, rx: 7 });

function svgButton(selector, name, act, ...children) {
  function onclick(event) {
    event.preventDefault();
    act();
  }
  return svg(selector, { href: "#", role: "button", "aria-label": name, onclick }, children);
}

function nodeBox({ node, notes: given, isRoot }, label, width) {
  const classes = present([has(node, "flagged") && "flagged", isRoot && "root", verdictOf(node)]);
  const [notes, room] = [present(given), width - 2 * PADDING];
  const top = 27 - 6.5 * notes.length;
  const squeezed = (text, letter) =>
    text.length * letter > room ? { textLength: room, lengthAdjust: "spacingAndGlyphs" } : {};
  const line = (note, at) =>
    svg("text.note", { x: PADDING, y: top + 13 * (at + 1), ...squeezed(note, NOTE_LETTER) }, note);
  const letter = /[A-Z]{4}/.test(label) ? CAPITAL_LETTER : NAME_LETTER;
  return svg(["a.box", ...classes].join("."), { href: linkTo(node) }, [
    svg("title", [...new Set(present([node.name, node.id, typeOf(node), verdictOf(node), notes]))].join("\n")),
    frame(width),
    svg("text.name", { x: PADDING, y: top, ...squeezed(label, letter) }, label),
    notes.map(line),
  ]);
}

function moreBox({ more, parent, hidden }, width, { showMore, isPartial }) {
  const [{ node, ties }] = hidden;
  const isIdentifier = ties[0].relation.link && ties[0].target === node;
  const who = isIdentifier ? ` identifier${more > 1 ? "s" : ""}` : { "-1": " in", 0: "", 1: " out" }[hidden[0].side];
  const text = `${isPartial(parent.node) ? "over " : ""}${commas(more)} more${who}`;
  const label = svg("text", { x: width / 2, y: 27 }, text);
  return svgButton("a.more", text, () => showMore(parent.node), frame(width), label);
}

/** The plus or minus at a box's corner. */
function expander(node, width, { toggle, opened }) {
  const [verb, upright] = opened.has(node.at) ? ["Collapse", ""] : ["Expand", `M${width - 2} -1v8`];
  return svgButton("a.expand", `${verb} ${nameOf(node)}`, () => toggle(node), [
    svg("circle", { cx: width - 2, cy: 3, r: 8 }),
    svg("path", { d: `M${width - 6} 3h8${upright}` }),
  ]);
}

/** A line for each ordered pair of nodes. It is thicker for more money, and marked ones lie on top. */
function linkShapes(links, boxAt, layout) {
  const proper = links.filter((link) => link.source !== link.target);
  const pairs = Map.groupBy(proper, (link) => `${link.source.at} ${link.target.at}`);
  const shareOf = shareOfLargest(links);
  const isMarked = (some) => some.some((link) => link.marked);
  const lines = [...pairs.values()].sort((a, b) => isMarked(a) - isMarked(b));
  const telling = lines.filter((some) => some.some(hasArrow) && isMarked(some) === isMarked(links));
  const labelled = layout.isRing && telling.length <= MOST_LABELLED_LINKS ? telling : [];
  const hangsFrom = (node, other) => boxAt.get(node.at).parent?.node === other;
  const isTree = layout.boxes.some((box) => box.parent);
  const isAside = ({ source, target }) => isTree && !hangsFrom(source, target) && !hangsFrom(target, source);
  return lines.map((some) => {
    const [{ source, target, relation }] = some;
    const shift = pairs.has(`${target.at} ${source.at}`) ? 5 : 0;
    const { path, tip, angle, middle } = route(boxAt.get(source.at), boxAt.get(target.at), layout, shift);
    const isFlow = some.some(hasArrow);
    const classes = [
      isMarked(some) && "marked",
      relation.link && "shared",
      some[0].rating < 0 && "against",
      isAside(some[0]) && "among",
    ];
    const selector = ["g.link", ...present(classes)].join(".");
    return svg(selector, { "data-source": source.id, "data-target": target.id }, [
      svg("title", `${nameOf(source)} ${isFlow ? "→" : "–"} ${nameOf(target)}: ${flowLabel(some)}`),
      svg("path.line", { d: path, "stroke-width": 1.2 + 2.3 * Math.sqrt(shareOf(some[0])) }),
      isFlow && svg("path.arrow", { d: "M1 0L-9 4.5V-4.5Z", transform: `translate(${tip}) rotate(${angle})` }),
      labelled.includes(some) && svg("text", { x: middle[0], y: middle[1] - 5 }, flowLabel(some)),
    ]);
  });
}

/** The path between two boxes, and its arrow's tip and angle. `shift` parts the lines of a two-way pair. */
function route(from, to, { boxWidth, isRing }, shift) {
  const shape = isRing ? straight : from.x === to.x ? withinColumn : acrossColumns;
  return shape(from, to, boxWidth / 2 + 2, shift);
}

function straight(from, to, halfWidth, shift) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const insideBox = Math.min(halfWidth / Math.abs(dx), (BOX_HEIGHT / 2 + 2) / Math.abs(dy));
  const [asideX, asideY] = [-dy, dx].map((step) => (shift * step) / Math.hypot(dx, dy));
  const along = (share) => [from.x + share * dx + asideX, from.y + share * dy + asideY];
  const tip = along(1 - insideBox);
  const angle = (Math.atan2(dy, dx) * 180) / Math.PI;
  return { path: `M${along(insideBox)}L${tip}`, tip, angle, middle: along(shift ? 0.35 : 0.5) };
}

function withinColumn(from, to, halfWidth, shift) {
  const inward = from.column > 0 ? -1 : 1;
  const x = from.x + inward * halfWidth;
  const bulge = x + inward * Math.min(18 + Math.abs(to.y - from.y) / 6, 60);
  const tip = [x, to.y + shift];
  const path = `M${x} ${from.y - shift}C${bulge} ${from.y} ${bulge} ${to.y} ${tip}`;
  return { path, tip, angle: inward > 0 ? 180 : 0 };
}

/** Lines fan out along a parent's side. One that skips a column sags below the boxes between. */
function acrossColumns(from, to, halfWidth, shift) {
  const way = Math.sign(to.x - from.x);
  const fan = (box, other) => (other.parent === box ? clamp((other.y - box.y) / 11, 14) : 0);
  const [x0, y0] = [from.x + way * halfWidth, from.y + way * shift + fan(from, to)];
  const [x1, y1] = [to.x - way * halfWidth, to.y + way * shift + fan(to, from)];
  const skipsColumns = Math.abs(to.column - from.column) > 1;
  const [bend, sag] = skipsColumns ? [way * 50, 1.3 * ROW_HEIGHT] : [(x1 - x0) / 2, 0];
  const path = `M${x0} ${y0}C${x0 + bend} ${y0 + sag} ${x1 - bend} ${y1 + sag} ${x1 - way * 6} ${y1 + sag / 9}`;
  return { path, tip: [x1, y1], angle: (way > 0 ? 0 : 180) - (skipsColumns ? way * 45 : 0) };
}
