// The source of a report: the data in its own file.

import { eventsOf, knownNodes, nodesOf, tiesOf } from "./records.js";
import { about } from "./run.js";

async function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

export async function embeddedSource(base64) {
  const data = await unpacked(base64);
  Object.assign(about, data.about, { n_held: data.nodes.at.length });
  const nodes = nodesOf(data.nodes);
  const positioned = async (positions) => positions.map((at) => knownNodes.get(at));
  const [events, links] = [eventsOf(data.events), tiesOf(data.links)];

  function caseOf(members, details = {}) {
    const inside = new Set(members);
    const marked = new Set(details.evidence?.flatMap((part) => part.events));
    const own = events.filter((event) => inside.has(event.source) || inside.has(event.target) || marked.has(event.row));
    const near = new Set(own.flatMap((event) => [event.source, event.target]));
    return { members, details, events: own, links: links.filter((l) => near.has(l.source) && near.has(l.target)) };
  }

  return {
    live: false,
    about: async () => about,
    overview: async () => data.overview,
    index: async () => data.index,
    byId: async () => data.by_id,
    standing: async () => data.standing,
    words: async () => ({ ...data.words, own: data.nodes }),
    nodes: positioned,
    async node(id) {
      const node = nodes.find((each) => each.id === id);
      return node ? caseOf([node], data.details[node.at]) : null;
    },
    async group(number) {
      const group = data.index.groups.find((each) => each.number === number);
      return group ? caseOf(await positioned(group.members), data.group_details[number]) : null;
    },
  };
}
