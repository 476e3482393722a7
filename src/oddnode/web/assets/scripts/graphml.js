// The drawn subgraph as GraphML, which Gephi, Cytoscape and NetworkX read.

import { download } from "./files.js";
import { about } from "./run.js";
import { has, verdictOf } from "./tags.js";

const SPACE = "http://graphml.graphdrawing.org/xmlns";

/** For each attribute, its type and how to read it. */
const ATTRIBUTES = {
  node: {
    node: ["string", (node) => node.id],
    label: ["string", (node) => node.name || node.id],
    type: ["string", (node) => about.types[node.type]],
    rank: ["int", (node) => node.rank],
    score: ["double", (node) => node.score],
    flagged: ["boolean", (node) => has(node, "flagged")],
    verdict: ["string", verdictOf],
  },
  edge: {
    relation: ["string", (link) => link.relation.name],
    directed: ["boolean", (link) => link.relation.directed],
    events: ["double", (link) => link.count],
    amount: ["double", (link) => link.amount],
    currency: ["string", (link) => link.relation.currency || null],
    rating: ["double", (link) => link.rating],
  },
};

const legal = (value) =>
  String(value)
    .toWellFormed()
    .replace(/[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/g, "\ufffd");

/** GraphML allows few characters in an id, so the node's own is an attribute. */
const tokenOf = (node) => `n${node.at}`;

/** There is an edge for each pair of ends and relation, with the totals of all its events. */
export function exportSubgraph(name, nodes, links) {
  const file = document.implementation.createDocument(SPACE, "graphml");
  function xml(tag, attributes, children = []) {
    const element = file.createElementNS(SPACE, tag);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    for (const child of children) element.append(child);
    return element;
  }
  const data = (owner, item) =>
    Object.entries(ATTRIBUTES[owner]).flatMap(([key, [, read]]) =>
      read(item) == null ? [] : xml("data", { key }, [legal(read(item))]),
    );
  const keys = Object.entries(ATTRIBUTES).flatMap(([owner, attributes]) =>
    Object.entries(attributes).map(([id, [type]]) =>
      xml("key", { id, for: owner, "attr.name": id, "attr.type": type }),
    ),
  );
  const nodeElement = (node) => xml("node", { id: tokenOf(node) }, data("node", node));
  const edgeElement = (link) =>
    xml("edge", { source: tokenOf(link.source), target: tokenOf(link.target) }, data("edge", link));
  const edgedefault = links.some((link) => link.relation.directed) ? "directed" : "undirected";
  file.documentElement.append(
    ...keys,
    xml("graph", { edgedefault }, [...nodes.map(nodeElement), ...links.map(edgeElement)]),
  );
  const text = new XMLSerializer().serializeToString(file);
  download(`${name}.graphml`, "application/xml", ['<?xml version="1.0" encoding="UTF-8"?>\n', text]);
}
