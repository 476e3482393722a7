// The source of a review: its server.

import { eventsOf, knownNodes, nodesOf, tiesOf } from "./records.js";
import { recall, remember } from "./storage.js";

const NODES_AT_ONCE = 50000;

export class Unreachable extends Error {}

/** The token moves from the address to the browser's storage, so that a link to a case can be shared. */
function takeToken() {
  const token = new URLSearchParams(location.search).get("token");
  if (!token) return;
  remember("token", token);
  history.replaceState(null, "", `/${location.hash}`);
}

export function serverSource() {
  takeToken();
  const token = recall("token"); // another tab may store that of a later run, whose positions differ

  async function request(question, body) {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const response = await fetch(`/api/${question}`, { method: "POST", headers, body: JSON.stringify(body) }).catch(
      () => {
        throw new Unreachable("The server does not answer. Start oddnode review again, and open its address.");
      },
    );
    if (!response.ok) throw new (response.status === 403 ? Unreachable : Error)(await response.text());
    return response;
  }

  const ask = async (question, body = {}) => (await request(question, body)).json();

  function caseOf(answer) {
    if (!answer) return null;
    nodesOf(answer.nodes);
    const members = nodesOf(answer.own);
    return { members, details: answer.details, events: eventsOf(answer.events), links: tiesOf(answer.links) };
  }

  return {
    live: true,
    ask,
    hasRestarted: () => recall("token") !== token,
    about: () => ask("about"),
    overview: () => ask("overview"),
    index: () => ask("index"),
    byId: () => ask("by_id"),
    standing: () => ask("standing"),
    words: () => ask("words"),
    queue: async () => new Int32Array(await (await request("queue", {})).arrayBuffer()),
    async nodes(positions) {
      const missing = positions.filter((at) => knownNodes.get(at)?.reason == null);
      for (let start = 0; start < missing.length; start += NODES_AT_ONCE)
        nodesOf(await ask("nodes", { positions: missing.slice(start, start + NODES_AT_ONCE) }));
      return positions.map((at) => knownNodes.get(at));
    },
    node: async (id, most) => caseOf(await ask("node", { id, most })),
    group: async (number, most) => caseOf(await ask("group", { number, most })),
  };
}
