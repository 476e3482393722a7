// Where the boxes of a drawing go. Each layout returns {boxes, width, height, boxWidth}.

import { flowLabel, partnersOf, tieLabels } from "./links.js";
import { clamp, extent, sum } from "./numbers.js";
import { moment, standingOf, typeOf } from "./words.js";

export const BOX_HEIGHT = 46;
export const ROW_HEIGHT = 54;
const PARTNERS_A_SIDE = 6;
const MARKED_PARTNERS = 3; // of a node that is drawn only for the events behind a reason
const FARTHEST_MARKED = 6; // steps along those events

/**
 * Who pays a node stands to its left, and whom it pays to its right, whichever node that is.
 * `opened` says how many partners each shows, and a last box counts those that it leaves out.
 */
export function flowLayout(root, links, { opened, widened }, room) {
  const boxes = [{ node: root, column: 0, depth: 0, notes: [typeOf(root)], isRoot: true }];
  const placed = new Set([root]);
  const marked = links.filter((link) => link.marked);
  for (const box of boxes) {
    const isOpen = opened.has(box.node?.at);
    if (!box.node || (!isOpen && box.depth >= FARTHEST_MARKED)) continue;
    const partners = partnersOf(box.node, isOpen ? links : marked).filter(({ node }) => !placed.has(node));
    const most = (isOpen ? PARTNERS_A_SIDE : MARKED_PARTNERS) * 3 ** (widened.get(box.node.at) ?? 0);
    for (const [side, all] of bySide(partners, Math.sign(box.column))) {
      const shown = all.slice(0, side ? most : Math.ceil(most / 3));
      const beside = { column: box.column + side, depth: box.depth + 1, parent: box };
      for (const { node, ties } of shown) {
        placed.add(node);
        boxes.push({ ...beside, node, notes: tieLabels(ties, node) });
      }
      if (shown.length < all.length) boxes.push({ ...beside, hidden: all.slice(shown.length) });
    }
  }
  const countLeftOut = (box) => box.hidden && { more: box.hidden.filter(({ node }) => !placed.has(node)).length };
  const counted = boxes.map((box) => Object.assign(box, countLeftOut(box)));
  return inColumns(
    counted.filter((box) => box.node || box.more),
    room,
  );
}

/** Partners without a direction stay in the node's own column or, if none has one, go outward or to both sides. */
function bySide(partners, outward) {
  const hasFlows = partners.some(({ side }) => side);
  return Map.groupBy(partners, ({ side }, at) => (hasFlows ? side : outward || (at % 2 ? -1 : 1)));
}

/** The height of the box in another column that a box hangs from. */
const hangsAt = (box) => (box.parent?.column === box.column ? hangsAt(box.parent) : (box.parent?.y ?? 0));

function inColumns(boxes, room) {
  const columns = Map.groupBy(boxes, (box) => box.column);
  const [first, last] = extent([...columns.keys()]);
  const count = last - first + 1;
  const boxWidth = Math.max(96, Math.min(168, (room - 16) / (count + 0.3 * (count - 1))));
  const pitch = count > 1 ? Math.min(Math.max((room - 16 - boxWidth) / (count - 1), boxWidth + 20), 340) : 0;
  const width = Math.max(room, pitch * (count - 1) + boxWidth + 16);
  const height = ROW_HEIGHT * extent([...columns.values()].map((column) => column.length))[1] + 24;
  for (const [column, stack] of [...columns].sort(([a], [b]) => Math.abs(a) - Math.abs(b))) {
    stack.sort((a, b) => hangsAt(a) - hangsAt(b));
    const root = stack.findIndex((box) => box.isRoot);
    if (root >= 0) stack.splice((stack.length - 1) >> 1, 0, ...stack.splice(root, 1));
    const slack = (height - 24 - stack.length * ROW_HEIGHT) / 2;
    const pull = sum(stack.map((box) => (box.parent?.y ?? height / 2) - height / 2)) / stack.length;
    const middle = height / 2 + clamp(pull, slack);
    stack.forEach((box, row) => {
      box.x = width / 2 + (column - (first + last) / 2) * pitch;
      box.y = middle + (row - (stack.length - 1) / 2) * ROW_HEIGHT;
    });
  }
  return { boxes, width, height, boxWidth };
}

/** Around an ellipse, in an order that follows the links, so that a cycle reads as one. */
function inRing(nodes, links, room) {
  const order = new Set();
  const leading = links.toSorted((a, b) => b.marked - a.marked);
  function visit(node) {
    if (order.has(node)) return;
    order.add(node);
    for (const link of leading) if (link.source === node) visit(link.target);
  }
  nodes.forEach(visit);
  const boxWidth = room < 500 ? 100 : 136;
  const rows = Math.ceil(order.size / 2);
  const height = Math.max(250, rows * (ROW_HEIGHT + 10) + 20);
  const reach = Math.min(room - boxWidth - 12, 560) / 2;
  const boxes = [...order].map((node, at) => {
    const onRight = at < rows;
    const [row, ofRows] = onRight ? [at, rows] : [order.size - 1 - at, order.size - rows];
    const down = ofRows > 1 ? (2 * row) / (ofRows - 1) - 1 : 0;
    const across = Math.max(Math.sqrt(1 - 0.8 * down ** 2) * reach, boxWidth / 2 + 24);
    const [x, y] = [room / 2 + (onRight ? across : -across), height / 2 + down * (height / 2 - 28)];
    return { node, x, y, notes: [standingOf(node)] };
  });
  return { boxes, width: room, height, boxWidth, isRing: true };
}

export function cycleLayout(root, links, room) {
  const layout = inRing([root, ...links.map((link) => link.source)], links, room);
  layout.boxes[0].isRoot = true;
  return layout;
}

/** A chain from left to right, each node a step beyond the first that paid it. Its box says what it got, and when. */
export function pathLayout(root, hops, room) {
  const boxes = new Map();
  const place = (node, column, rest) => boxes.set(node, { node, column, isRoot: node === root, ...rest }).get(node);
  for (const hop of hops) {
    const before = boxes.has(hop.target) ? boxes.get(hop.target).column - 1 : 0;
    const payer = boxes.get(hop.source) ?? place(hop.source, before, { notes: [typeOf(hop.source)] });
    if (boxes.has(hop.target)) continue;
    const received = hops.filter((other) => other.target === hop.target);
    place(hop.target, payer.column + 1, { notes: [`got ${flowLabel(received)}`, moment(hop.time).slice(0, 16)] });
  }
  return inColumns([...boxes.values()], room);
}

/** A group's members, with the outsiders that tie them together: in two columns if all links run one way. */
export function groupLayout(members, links, room) {
  const inside = new Set(members);
  const crossing = links.filter((link) => inside.has(link.source) !== inside.has(link.target));
  const inner = links.filter((link) => inside.has(link.source) && inside.has(link.target));
  const ties = Map.groupBy(crossing, (link) => (inside.has(link.source) ? link.target : link.source));
  const isShared = (some) => some.length > 1 && (inner.length < inside.size - 1 || some.some((link) => link.marked));
  const weight = (some) => some.length + inside.size * some.some((link) => link.marked);
  const shared = [...ties].filter(([, some]) => isShared(some)).sort(([, a], [, b]) => weight(b) - weight(a));
  const nodes = new Set([...inside, ...shared.slice(0, PARTNERS_A_SIDE).map(([node]) => node)]);
  const outsiders = Math.max(shared.length - PARTNERS_A_SIDE, 0); // that are left out
  const drawn = links.filter((link) => nodes.has(link.source) && nodes.has(link.target));
  const telling = drawn.some((link) => link.marked) ? drawn.filter((link) => link.marked) : drawn;
  const [senders, receivers] = [
    new Set(telling.map((link) => link.source)),
    new Set(telling.map((link) => link.target)),
  ];
  if ([...senders].some((node) => receivers.has(node))) return { ...inRing([...nodes], drawn, room), outsiders };
  const box = (node) => ({
    node,
    column: receivers.has(node) || !inside.has(node) ? 1 : 0,
    notes: [typeOf(node)],
  });
  return { ...inColumns([...nodes].map(box), room), outsiders };
}
