// Finding nodes by a word of their id, name, reason, evidence, group, attributes or note.

import { about, source } from "./run.js";
import { bearersOf, index, standing } from "./tags.js";
import { spaced } from "./words.js";

export const [ELSEWHERE, IN_NAME, EXACTLY] = [1, 2, 3];
const PLAIN_LETTERS = { ß: "ss", ø: "o", ł: "l", đ: "d", ı: "i", æ: "ae", œ: "oe" };

/** Without letter case and accents, so that "muller" finds "Müller". */
function folded(text) {
  const lower = text.toLowerCase();
  if (!/[^\0-\x7f]/.test(lower)) return lower;
  const bare = lower.normalize("NFKD").replace(/[\p{M}\p{Cf}]/gu, "");
  return bare.replace(/[ßøłđıæœ]/g, (letter) => PLAIN_LETTERS[letter]);
}

/** A field has some texts, and for each of its entries a node and the position of a text. Left out, they count up. */
const field = (texts, nodes, codes) => ({ texts: texts.map(folded), nodes, codes });
const sharedBy = (text, nodes) => field([text], nodes, new Uint8Array(nodes.length));

let fields = null;

async function loadFields() {
  const { own, attributes, described } = await source.words();
  const kinds = about.kinds.map(([kind]) => sharedBy(spaced(kind), bearersOf(`kind:${kind}`)));
  const groups = index.groups.map((group) => sharedBy(spaced(group.kind), group.members));
  const values = attributes.map(({ texts, codes }) => field(texts, described, codes));
  return {
    names: [own.id, own.name ?? []].map((texts) => field(texts, own.at)),
    others: [field(own.reason, own.at), ...kinds, ...groups, ...values],
  };
}

/** The fields are large, so they are fetched when the first search is at hand. */
export function prepareSearch() {
  fields ??= loadFields().catch((error) => {
    fields = null;
    throw error;
  });
  return fields;
}

function eachMatch({ texts, nodes, codes }, isMatch, visit) {
  const matches = texts.map(isMatch);
  if (!matches.includes(true)) return;
  const entries = (codes ?? texts).length;
  for (let entry = 0; entry < entries; entry++) if (matches[codes?.[entry] ?? entry]) visit(nodes?.[entry] ?? entry);
}

/** For each position, how well its node matches, or 0. Each word of the query must be found somewhere. */
export async function matchesOf(query) {
  const { names, others } = await prepareSearch();
  const notes = field(Object.values(standing.notes), Object.keys(standing.notes).map(Number));
  const text = folded(query.trim());
  const words = text.split(/\s+/).slice(0, 200);
  const found = new Uint8Array(about.n_nodes); // how many of the words, so far
  words.forEach((word, before) => {
    const count = (at) => found[at] === before && found[at]++;
    for (const each of [...names, ...others, notes]) eachMatch(each, (own) => own.includes(word), count);
  });
  const matches = found.map((count) => (count === words.length ? ELSEWHERE : 0));
  function raiseTo(grade, isMatch) {
    for (const each of names) eachMatch(each, isMatch, (at) => (matches[at] = grade));
  }
  raiseTo(IN_NAME, (own) => own.includes(text));
  raiseTo(EXACTLY, (own) => own === text);
  return matches;
}
