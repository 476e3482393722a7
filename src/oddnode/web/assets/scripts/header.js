// The bar along the top: the counts, the tabs, the theme and the help.

import { addressWith, NO_CASE } from "./address.js";
import { fill, find, html, present } from "./dom.js";
import { about, source } from "./run.js";
import { recall, remember } from "./storage.js";
import { countOf } from "./tags.js";
import { capital, commas, spaced, utc } from "./words.js";

function counts() {
  const some = (tag, words) => countOf(tag) > 0 && `${commas(countOf(tag))} ${words}`;
  return present([
    `${commas(countOf("flagged"))} flagged`,
    some("new", "new"),
    some("reopened", "reopened"),
    some("held", "on hold"),
    source.live && `${commas(countOf("anomalous") + countOf("normal"))} judged`,
  ]);
}

export function showHeader(place) {
  const tab = (view, name, count) =>
    html(
      "a",
      { href: addressWith({ view, ...NO_CASE }), "aria-current": place.view === view && "page" },
      name,
      count != null && html("span.soft", commas(count)),
    );
  fill(find("#tabs"), [
    tab("", "Nodes", about.n_listed),
    tab("groups", "Groups", about.n_groups),
    tab("overview", "Overview"),
  ]);
  fill(find("#dateline"), [utc(about.date).slice(0, 10), ...counts()].join(" · "));
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  remember("theme", style.colorScheme);
}

export function startHeader() {
  document.documentElement.style.colorScheme = recall("theme") ?? "";
  document.title = present([about.name, `oddnode ${source.live ? "review" : "report"}`]).join(" · ");
  fill(find("h1"), about.name || "oddnode");
  const term = ([name, meaning]) => [html("dt", capital(spaced(name))), html("dd", capital(meaning))];
  fill(find("#kinds"), about.kinds.map(term));
  find("#theme").onclick = switchTheme;
  find("#help").onclick = () => find("#guide").showModal();
}
