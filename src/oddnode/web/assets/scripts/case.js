// The open case: one node, or a group of them.

import { addressWith, NO_CASE } from "./address.js";
import { alertsCard, attributesCard, evidenceCard, habitCard, historyCard, membersCard } from "./cards.js";
import { fill, find, html, isNarrow, keepingFocus, present } from "./dom.js";
import { eventsCard, partialNotice } from "./events.js";
import { badge, badgesOf, beyondReport, groupTitle } from "./labels.js";
import { networkCard } from "./network.js";
import { about } from "./run.js";
import { isComplete } from "./subject.js";
import { has, index, standing, verdictOf, VERDICTS } from "./tags.js";
import { capital, clipped, commas, counted, fixed, idBeside, nameOf, period, typeOf } from "./words.js";

export let openCase = null;
let views = [];

const backLink = () => html("a.back", { href: addressWith(NO_CASE) }, "← List");

function groupHeading(group) {
  const facts = [
    `Group ${group.number}`,
    group.edges > 0 && `${counted(group.edges, "edge")} among them`,
    `mean score ${fixed(group.score)}`,
  ];
  return { title: groupTitle(group), badges: badgesOf(group), facts };
}

function groupLink(number) {
  const group = index.groups.find((each) => each.number === number);
  const text = `Group ${number}${group ? ` (${groupTitle(group).toLowerCase()})` : ""}`;
  return html("a", { href: addressWith({ node: "", group: number }) }, text);
}

function nodeHeading(node) {
  const facts = [
    idBeside(node),
    typeOf(node),
    node.rank && `rank ${commas(node.rank)} of ${commas(about.n_scored)}`,
    node.rank && `score ${fixed(node.score)}`,
    period(node),
    VERDICTS[node.label] && `labelled ${VERDICTS[node.label]}`,
    node.group > 0 && groupLink(node.group),
  ];
  const flag = has(node, "flagged") ? badge("flagged", "flagged") : html("span.badge", "not flagged");
  return { title: nameOf(node), badges: [!verdictOf(node) && flag, badgesOf(node)], facts };
}

function heading({ item }) {
  const { title, badges, facts } = item.members ? groupHeading(item) : nodeHeading(item);
  return [
    backLink(),
    html("h2", { tabindex: -1, title: item.id }, title),
    badges,
    html(
      "p.facts",
      present(facts).map((fact) => html("span", fact)),
    ),
  ];
}

/** Why the case is here: its evidence, and what verdicts have added to that. */
function reasons({ item, details }) {
  const own = item.members ? new Map(about.kinds).get(item.kind) : (details.sentence ?? item.reason);
  const reopened = standing.reopened[item.at];
  const isOverruled = !item.members && has(item, "flagged") && own.startsWith("not flagged");
  const lines = [
    reopened && `Reopened: ${reopened}`,
    details.raised && `From your verdicts: ${details.raised}`,
    isOverruled ? details.alerts?.at(-1)?.reason : own,
    item.members && `Its first member, ${nameOf(item.members[0])}: ${item.members[0].reason}`,
  ];
  return (
    present(lines).length > 0 &&
    html(
      "div.reason",
      present(lines).map((line) => html("p", capital(line))),
    )
  );
}

function body(subject) {
  const { item, details } = subject;
  views = subject.events.length ? [networkCard(subject), eventsCard(subject)] : [];
  const isBare = !item.members && item.rank && !details.evidence && about.kinds.length > 0;
  const aside = present([
    alertsCard(subject, redrawViews),
    evidenceCard(subject, redrawViews),
    habitCard(subject),
    attributesCard(details),
    historyCard(details),
  ]);
  return [
    reasons(subject),
    partialNotice(subject),
    isBare &&
      isComplete(subject) &&
      html("div.notice", beyondReport("This report breaks down the scores of its leading nodes only.")),
    html(
      "div.panels",
      html("div.wide", views[0], item.members && membersCard(subject), views[1]),
      aside.length > 0 && html("div.narrow", aside),
    ),
  ];
}

function redrawViews() {
  for (const view of views) view.redraw();
}

export function showCase(subject) {
  const [panel, isSame] = [find("#case"), subject.key === openCase?.key];
  const scrollTop = isSame ? panel.scrollTop : 0;
  openCase = subject;
  function redraw() {
    find("#case > header").hidden = false;
    fill(find("#title"), heading(subject));
    fill(find("#findings"), body(subject));
  }
  keepingFocus(panel, redraw, () => find("#case h2"));
  for (const element of panel.querySelectorAll(".network, .timeline")) element.fit();
  panel.scrollTop = scrollTop;
  if (!isSame && isNarrow()) scrollTo(0, 0);
}

export function showNoCase({ node, group }) {
  [openCase, views] = [null, []];
  const wanted = group ? `group ${clipped(group)}` : `node “${clipped(node)}”`;
  const why =
    about.n_held < about.n_nodes
      ? beyondReport(`This report has no ${wanted}. It holds the leading nodes only.`)
      : html("p", `There is no ${wanted}.`);
  find("#case > header").hidden = true;
  fill(find("#title"));
  fill(find("#findings"), html("div.empty", backLink(), node || group ? why : html("p.soft", "No case is open.")));
}
