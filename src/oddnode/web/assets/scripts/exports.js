// The list, a case and the decisions as CSV.

import { address } from "./address.js";
import { find, present } from "./dom.js";
import { leftOutOfCase } from "./events.js";
import { downloadCsv } from "./files.js";
import { membersOf, stateWords } from "./labels.js";
import { warn } from "./messages.js";
import { flush } from "./outbox.js";
import { fetchQueue, itemsOf, leftOutOfList, queue } from "./queue.js";
import { rowsOf } from "./records.js";
import { about, source } from "./run.js";
import { has, noteOf, verdictOf, VERDICTS } from "./tags.js";
import { moment, typeOf } from "./words.js";

const EVERY_EVENT = 2 ** 31 - 1;
const timeCell = (time) => (about.dated ? moment(time) : time);

const NODE_FIELDS = {
  node: (node) => node.id,
  name: (node) => node.name,
  type: typeOf,
  rank: (node) => node.rank,
  score: (node) => node.score,
  flagged: (node) => has(node, "flagged"),
  evidence: (node) => node.kind,
  reason: (node) => node.reason,
  start: (node) => timeCell(node.start),
  end: (node) => timeCell(node.end),
  group: (node) => node.group,
  verdict: verdictOf,
  status: (node) => stateWords(node).join(", "),
  note: noteOf,
};

const EVENT_FIELDS = {
  id: (event) => event.id,
  table: (event) => event.table,
  row: (event) => event.line,
  time: (event) => timeCell(event.time),
  source: (event) => (event.hasSource ? event.source.id : ""),
  target: (event) => (event.hasTarget ? event.target.id : ""),
  relation: (event) => event.relation.name,
  currency: (event) => event.relation.currency,
  failed: (event) => event.isFailed,
  score: (event) => event.score,
  flagged: (event) => (event.flagged == null ? null : Boolean(event.flagged)),
  verdict: (event) => VERDICTS[event.verdict],
};

const recordOf = (fields, item) => Object.entries(fields).map(([name, read]) => [name, read(item)]);

/** Each record is pairs of a column and a cell. The file has every column that any of them has. */
function downloadRecords(name, records) {
  const rows = records.map((pairs) => new Map(pairs));
  const columns = [...new Set(rows.flatMap((row) => [...row.keys()]))];
  downloadCsv(name, [columns, ...rows.map((row) => columns.map((column) => row.get(column)))]);
}

export async function exportList() {
  const place = address();
  const { listed } = (await fetchQueue(place)) ?? queue;
  const nodes = (await itemsOf(listed)).flatMap(membersOf);
  const isWhole = !leftOutOfList(place);
  const readers = Object.values(NODE_FIELDS);
  const rows = nodes.map((node) => readers.map((read) => read(node)));
  downloadCsv(`${place.view || "nodes"}${isWhole ? "" : "-partial"}`, [Object.keys(NODE_FIELDS), ...rows]);
  if (!isWhole) warn("partial", `${leftOutOfList(place)} The exported file lacks the others.`);
}

/** A row for each of the case's nodes, and then one for each of its events. `record` says which it is. */
export async function exportCase(opened) {
  const subject = await opened.reload(EVERY_EVENT);
  const marked = new Set(subject.marks.flatMap((mark) => mark.events));
  const taken = new Set(["record", "behind_reason", ...Object.keys(NODE_FIELDS), ...Object.keys(EVENT_FIELDS)]);
  const eventRecord = (event) => [
    ["record", "event"],
    ...recordOf(EVENT_FIELDS, event),
    ["behind_reason", marked.has(event.row)],
    ...[...event.own].map(([name, cell]) => [taken.has(name) ? `own_${name}` : name, cell]),
  ];
  const missing = leftOutOfCase(subject);
  downloadRecords(`case-${subject.name}`, [
    ...subject.members.map((node) => [["record", "node"], ...recordOf(NODE_FIELDS, node)]),
    ...subject.events.map(eventRecord),
    ...(missing ? [Object.entries({ record: "missing", reason: missing })] : []),
  ]);
}

/** The verdicts of the period that the dialog was closed on. */
export async function exportDecisions() {
  const dialog = find("#period");
  if (dialog.returnValue !== "export") return;
  dialog.returnValue = "";
  const { start, end } = Object.fromEntries(new FormData(dialog.querySelector("form")));
  await flush();
  const columns = await source.ask("decisions", { start, end });
  const name = present(["decisions", start, end && "to", end]).join("-");
  downloadCsv(name, [Object.keys(columns), ...rowsOf(columns).map(Object.values)]);
}
