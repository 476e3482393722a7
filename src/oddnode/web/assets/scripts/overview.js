// The run as a whole: counts, charts, the most suspicious edges and the notes.

import { curveChart, histogramChart } from "./charts.js";
import { card, fill, find, html, oneTabStop, present, table } from "./dom.js";
import { nodeLink } from "./labels.js";
import { nodesOf } from "./records.js";
import { about } from "./run.js";
import { countOf } from "./tags.js";
import { commas, counted, figures, fixed } from "./words.js";

function tiles({ accuracy }) {
  const tile = (name, value, remark) =>
    html("div.card", html("dt", name), html("dd.figure", value), html("dd.soft", remark));
  const size = present([counted(about.n_edges, "edge"), about.n_events != null && counted(about.n_events, "event")]);
  const [flagged, listed] = [countOf("flagged"), about.n_listed];
  return html("dl.tiles", [
    tile("Flagged", commas(flagged), `${figures((100 * flagged) / listed)}% of the listed nodes`),
    tile("Groups", commas(about.n_groups), "of nodes that hold together"),
    tile("Nodes", commas(about.n_nodes), `with ${size.join(" and ")}`),
    tile("Method", about.method, about.threshold != null && `flags scores above ${about.threshold}`),
    accuracy && [
      tile("ROC-AUC", accuracy.roc_auc.toFixed(3), `on ${counted(accuracy.nodes, "labelled node")}`),
      tile(
        "Average precision",
        accuracy.average_precision.toFixed(3),
        `${commas(accuracy.caught)} of ${commas(accuracy.anomalies)} anomalies flagged`,
      ),
    ],
  ]);
}

function chartCards({ histogram, accuracy }) {
  const caption = (...text) => html("p.legend", text);
  const keys = caption(
    html("span", html("i.key.flagged"), "above the flag line"),
    html("span", html("i.key.others"), "below it"),
  );
  const distribution = card("distribution", "Score distribution", null, histogramChart(histogram), keys);
  if (!accuracy) return distribution;
  const share = accuracy.anomalies / accuracy.nodes;
  const steps = accuracy.precision_recall.flatMap((point, at, all) =>
    at ? [[all[at - 1][0], point[1]], point] : [point],
  );
  return [
    distribution,
    card("roc", "ROC curve", null, [
      curveChart("roc", accuracy.roc, [0, 1], "false positive rate", "true positive rate"),
      caption("ROC-AUC is the chance that an anomaly outranks a normal node. The dashed line is guessing."),
    ]),
    card("precision-recall", "Precision and recall", null, [
      curveChart("precision-recall", steps, [share, share], "recall", "precision"),
      caption(
        "Down the ranking: the share of rows that are anomalies, against the share of anomalies found. Nodes with a verdict are left out.",
      ),
    ]),
  ];
}

export function showOverview(overview) {
  const ends = overview.edge_ends.map(nodesOf);
  const edge = (score, at) =>
    html(
      "tr",
      ends.map((nodes) => html("td", nodeLink(nodes[at]))),
      html("td.number", fixed(score)),
    );
  const edges = overview.edge_scores.length
    ? oneTabStop(table(["Between", "And", "#Score"], overview.edge_scores.map(edge)))
    : html("p.soft", "The scored nodes have no edges.");
  const notes = (title, lines) =>
    lines.length > 0 && [
      html("h4", title),
      html(
        "ul",
        lines.map((line) => html("li", line)),
      ),
    ];
  fill(find("#overview"), [
    tiles(overview),
    html("div.cards", chartCards(overview)),
    html("div.cards", [
      card("run", "About this run", null, [
        html(
          "p",
          "A high score means unusual, which is not proof of wrongdoing. Scores compare nodes under one model only.",
        ),
        notes(`What ${about.method} found`, overview.found),
        notes("What was read", overview.read),
        about.command && [html("h4", "To give verdicts"), html("code", about.command)],
      ]),
      card(
        "edges",
        "Most suspicious edges",
        null,
        edges,
        html("p.legend", "These scores take no account of direction."),
      ),
    ]),
  ]);
}
