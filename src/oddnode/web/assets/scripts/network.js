// A case's neighbourhood. A box opens its node, and the plus beside it adds that node's partners.

import { card, fill, html, oneTabStop, present, responsive } from "./dom.js";
import { exportSubgraph } from "./graphml.js";
import { cycleLayout, flowLayout, groupLayout, pathLayout } from "./layout.js";
import { hasArrow, hopsOf, isChain, isCycleThrough, linkKey } from "./links.js";
import { networkDrawing } from "./shapes.js";
import { fetchAround, isComplete } from "./subject.js";
import { commas, counted } from "./words.js";

const FIRST_MEMBERS = 12;
const LONGEST_PATH = 60; // hops; more are drawn as partners

/** The cycle or the chain that the events behind the reason make, as a function of the room to draw it in. */
function routeOf(subject, root) {
  const hops = hopsOf(subject.markedEvents().filter(hasArrow));
  const start = root ?? hops[0]?.source;
  if (hops.length > LONGEST_PATH) return null;
  if (isCycleThrough(start, hops))
    return root && { hops, title: "The cycle", layout: (room) => cycleLayout(root, hops, room) };
  return isChain(hops, root) && { hops, title: "The path", layout: (room) => pathLayout(root, hops, room) };
}

export function networkCard(subject) {
  const { trail, members } = subject;
  const root = subject.item.members ? null : subject.item;
  if (root && !trail.opened.has(root.at)) trail.opened.set(root.at, { links: [], isPartial: !isComplete(subject) });
  let drawn = { nodes: [], links: [] };
  const [title, key] = [html("span"), html("p.legend")];
  const choice = html("button", { onclick: () => change({ showsPartners: !trail.showsPartners }) }, "All partners");

  function change(changes) {
    Object.assign(trail, changes);
    figure.redraw();
  }

  async function toggle(node) {
    if (!trail.opened.delete(node.at)) trail.opened.set(node.at, await fetchAround(node));
    figure.redraw();
    const box = figure.querySelector(`[data-at="${node.at}"]`);
    box?.querySelector(".expand").focus({ preventScroll: true });
    box?.scrollIntoView({ block: "nearest", inline: "center" });
  }

  function showMore(node) {
    trail.widened.set(node.at, 1 + (trail.widened.get(node.at) ?? 0));
    figure.redraw();
  }

  function allLinks() {
    const marked = new Set(subject.markedEvents().map(linkKey));
    const links = [subject, ...trail.opened.values()].flatMap((each) => each.links);
    const byKey = new Map(links.map((link) => [linkKey(link), link]));
    return [...byKey].map(([name, link]) => ({ ...link, marked: marked.has(name) }));
  }

  function leftOut(layout) {
    const hidden = members.filter((member) => !drawn.nodes.includes(member)).length;
    const drawAll = html(
      "button.quiet",
      { onclick: () => change({ showsAllMembers: true, showsPartners: true }) },
      "Draw all",
    );
    return [
      hidden > 0 && html("span", `${commas(hidden)} of the ${commas(members.length)} members are not drawn.`, drawAll),
      layout.outsiders > 0 && html("span", `They share ${counted(layout.outsiders, "more partner")}.`),
    ];
  }

  const figure = responsive("div.network", (room) => {
    const [links, found] = [allLinks(), routeOf(subject, root)];
    const route = !trail.showsPartners && found;
    const some = trail.showsAllMembers ? members : members.slice(0, FIRST_MEMBERS);
    const layout = route
      ? route.layout(room)
      : root
        ? flowLayout(root, links, trail, room)
        : groupLayout(some, links, room);
    const nodes = new Set(present(layout.boxes.map((box) => box.node)));
    const isDrawn = (link) => (route ? link.marked : nodes.has(link.source) && nodes.has(link.target));
    drawn = { nodes: [...nodes], links: links.filter(isDrawn) };
    const isPartial = (node) => trail.opened.get(node.at)?.isPartial;
    const actions = { toggle: root && !route && toggle, showMore, isPartial, opened: trail.opened };
    const picture = networkDrawing(layout, route ? route.hops : drawn.links, actions);
    Object.assign(choice, { hidden: !found, ariaPressed: trail.showsPartners });
    fill(title, route ? route.title : root ? "Neighbourhood" : "How they are tied");
    fill(key, networkKey(subject, picture), leftOut(layout));
    return oneTabStop(picture);
  });
  const onclick = () => exportSubgraph(`subgraph-${subject.name}`, drawn.nodes, drawn.links);
  const save = html("button.quiet", { onclick }, "Export GraphML");
  const element = card("network", title, html("div.switch", choice, save), figure, key);
  return Object.assign(element, { redraw: figure.redraw });
}

/** The legend, for just what the picture has. */
function networkKey(subject, picture) {
  const key = (selector, shape, text) => picture.querySelector(selector) && html("span", html(`i.key.${shape}`), text);
  const hint = picture.querySelector(".expand")
    ? "Click a node to follow it, or + to expand it."
    : "Click a node to open it.";
  return [
    key(".box.flagged:not(.anomalous)", "suspected", "flagged"),
    key(".box.anomalous", "flagged", "judged anomalous"),
    key(".box.normal", "normal", "judged normal"),
    key(".link.marked", "marked", subject.marks.length ? "behind the reason" : "suspicious edge"),
    key(".link.shared", "shared", "identifier"),
    key(".link.against", "against", "negative rating"),
    key(".link.among:not(.marked)", "among", "between partners"),
    html("span.hint", hint),
    picture.querySelector(".more") &&
      html("span", "Partners behind the reason are drawn first, then flagged ones, then the largest."),
  ];
}
