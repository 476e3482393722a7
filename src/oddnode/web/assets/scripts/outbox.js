// Notes and decisions wait in the browser's storage until the server has them on disk.
// So neither a reload nor a stopped server loses one, and the page says for as long as one is not saved.

import { show } from "./address.js";
import { warn, withdraw } from "./messages.js";
import { about, source } from "./run.js";
import { Unreachable } from "./server.js";
import { recall, remember } from "./storage.js";
import { learn, standing } from "./tags.js";

const RETRY_MS = 2000;
let sending = Promise.resolve();
let retry;

/** By topic, such as one case's note: {question, body, title, fingerprint}. */
const waiting = () => recall(`unsaved ${about.key}`) ?? {};
export const unsaved = (topic) => waiting()[topic];

/** An entry replaces any earlier one on its topic, and is sent last. Without one, the topic is dropped. */
export function put(topic, entry) {
  const entries = waiting();
  delete entries[topic];
  if (entry) entries[topic] = { fingerprint: about.fingerprint, ...entry };
  remember(`unsaved ${about.key}`, entries);
}

/** Send all that waits, after any sending that is under way. Resolves to the server's answers, by topic. */
export function flush() {
  sending = sending.then(sendAll, sendAll);
  return sending;
}

async function send(topic, entry) {
  if (entry.question !== "note" && entry.fingerprint !== about.fingerprint) {
    warn("outdated", `Not saved, because the data has changed since: ${entry.title}. Decide it again.`);
    return put(topic);
  }
  const answer = await source.ask(entry.question, entry.body);
  learn(standing, await source.standing());
  const latest = unsaved(topic);
  if (JSON.stringify(latest) === JSON.stringify(entry)) put(topic);
  else if (latest?.question === "note") put(topic, { ...latest, body: { ...latest.body, replaces: entry.body.text } });
  return answer;
}

async function sendAll() {
  const [answers, failures] = [new Map(), new Map()];
  for (const [topic, entry] of Object.entries(waiting())) {
    await send(topic, entry).then(
      (answer) => answers.set(topic, answer),
      (error) => failures.set(topic, { ...entry, error }),
    );
  }
  report(failures);
  return answers;
}

function report(failures) {
  clearTimeout(retry);
  if (!failures.size) return withdraw("unsaved");
  const [{ error }] = failures.values();
  const titles = [...failures.values()].map(({ title }) => title).join("; ");
  const kept = error instanceof Unreachable ? "This browser keeps it, and saves it then." : "";
  const discard = () => [...failures.keys()].forEach((topic) => put(topic));
  warn("unsaved", `Not saved: ${titles}. ${error.message} ${kept}`, "Discard", discard);
  retry = setTimeout(catchUp, RETRY_MS);
}

/** Take in what happened elsewhere: the server has started again, or another tab has decided something. */
export async function catchUp() {
  if (source.hasRestarted()) return location.reload();
  const { version } = standing;
  await flush();
  if (Object.keys(waiting()).length) return;
  learn(standing, await source.standing());
  withdraw("trouble");
  if (standing.version !== version) await show();
}
