// Starts the page, and shows whatever the address names.

import { address, caseAt, linkTo, namesCase, showWith } from "./address.js";
import { openCase, showCase, showNoCase } from "./case.js";
import { find, isNarrow } from "./dom.js";
import { embeddedSource } from "./embedded.js";
import { exportCase, exportDecisions, exportList } from "./exports.js";
import { showFilters, watchFilters } from "./filters.js";
import { showHeader, startHeader } from "./header.js";
import { onKey } from "./keys.js";
import { warn } from "./messages.js";
import { showNote, watchNote } from "./notes.js";
import { catchUp, flush } from "./outbox.js";
import { showOverview } from "./overview.js";
import { fetchQueue, nextCase, queue, showQueue } from "./queue.js";
import { about, source } from "./run.js";
import { serverSource } from "./server.js";
import { fetchCase } from "./subject.js";
import { index, learn, standing } from "./tags.js";
import { showDecisions, showUndo, watchDecisions } from "./verdicts.js";

let latestShowing = 0;

/**
 * Fetch all that the address needs, and then show it at once, unless a later call has overtaken this one.
 * After a decision at row `advanceFrom` the next case opens, unless by then the decided one `staysOpen()`.
 */
async function show({ advanceFrom = null, staysOpen = () => false } = {}) {
  const showing = ++latestShowing;
  document.body.ariaBusy = "true";
  const place = address();
  const overview = place.view === "overview" && (await source.overview());
  const fetched = overview ? null : await fetchQueue(place);
  const { rows } = fetched ?? queue;
  const needsFirst = !namesCase(place) && !overview && !isNarrow();
  const chosen = advanceFrom != null ? nextCase(rows, place, advanceFrom) : needsFirst && rows[0];
  const subject = overview ? null : await fetchCase(chosen ? caseAt(chosen) : place);
  if (showing !== latestShowing) return;
  if (staysOpen()) return show();
  if (chosen) history[namesCase(place) ? "pushState" : "replaceState"](null, "", linkTo(chosen));
  draw(address(), { overview, fetched, subject });
}

function draw(place, { overview, fetched, subject }) {
  document.body.dataset.view = overview ? "overview" : namesCase(place) ? "case" : "list";
  showHeader(place);
  if (overview) {
    showOverview(overview);
  } else {
    showFilters(place);
    showQueue(fetched, place);
  }
  if (subject) showCase(subject);
  else showNoCase(place);
  if (source.live) {
    showUndo();
    showDecisions(subject);
    if (subject) showNote(subject);
    find("#note-state").textContent = "";
  }
  document.body.ariaBusy = "false";
}

function watchReview() {
  watchDecisions();
  watchNote(() => (find("#note-state").textContent = "Saved"));
  find("#decisions").onclick = () => find("#period").showModal();
  find("#period").onclose = exportDecisions;
  addEventListener("focus", catchUp);
}

async function start() {
  const embedded = find("#data");
  Object.assign(source, embedded ? await embeddedSource(embedded.textContent) : serverSource());
  if (source.live) addEventListener("storage", () => source.hasRestarted() && location.reload());
  Object.assign(about, await source.about());
  startHeader();
  learn(index, await source.index());
  learn(standing, await source.standing());
  showWith(show);
  if (source.live) await flush();
  watchFilters();
  if (source.live) watchReview();
  find("#export-list").onclick = exportList;
  find("#export-case").onclick = () => exportCase(openCase);
  find("#rows").onkeyup = (event) => event.key.startsWith("Arrow") && !isNarrow() && event.target.click();
  addEventListener("keydown", onKey);
  addEventListener("hashchange", () => show());
  await show();
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  warn("trouble", event.reason.message);
  document.body.ariaBusy = "false";
});
start();
