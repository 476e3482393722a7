"""A back-test as one HTML page."""

import io
from collections.abc import Sequence

import numpy as np
from jinja2 import Environment
from matplotlib import dates, ticker
from matplotlib.figure import Figure

from oddnode.atomic import PathLike, atomic_path

_ALL, _RIGHT = "#b8bec7", "#b3401f"
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>oddnode back-test</title>
<style>
  body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
  table { border-collapse: collapse; margin: 1.5rem 0; }
  th, td { padding: .25rem .75rem; border-bottom: 1px solid #d5d9df; text-align: right; }
  th:first-child, td:first-child { text-align: left; padding-left: 0; }
  svg { width: 100%; height: auto; }
</style>
<h1>Back-test</h1>
{% for note in notes %}<p>{{ note }}</p>{% endfor %}
<table>
<tr>{% for title in titles %}<th>{{ title }}</th>{% endfor %}</tr>
{% for row in rows %}<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}</table>
{% if "precision" in titles %}<p>Precision is among the alerted nodes that have a label. A case is a
node that is labelled anomalous and was active in the replay.
Its delay runs from its first event to its first alert.</p>{% endif %}
{{ plot | safe }}
</html>
"""


def write_report(
    path: PathLike,
    figures: dict[str, list[str]],
    daily: dict[str, np.ndarray],
    delays: np.ndarray,
    notes: Sequence[str],
) -> None:
    template, rows = Environment(autoescape=True).from_string(_PAGE), zip(*figures.values(), strict=True)
    page = template.render(notes=notes, titles=list(figures), rows=rows, plot=_plot(daily, delays))
    with atomic_path(path) as scratch:
        scratch.write_text(page, "utf-8")


def _plot(daily: dict[str, np.ndarray], delays: np.ndarray) -> str:
    """Alerts by day and, if any case was caught, how soon. No text of the user's is drawn."""
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    load, *others = figure.subplots(1, 2 if len(delays) else 1, squeeze=False)[0]
    days = daily["day"]
    width = 0.8 * (days[1] - days[0]) if len(days) > 1 else 0.8
    load.bar(days, daily["alerts"], width, color=_ALL, label="all")
    if "right" in daily:
        load.bar(days, daily["right"], width, color=_RIGHT, label="on a node labelled anomalous")
        load.legend(frameon=False)
    load.set(title="Alerts raised each day", ylim=(0, 1.3 * max(daily["alerts"].max(), 1)))
    load.yaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    if days.dtype.kind == "M":
        load.xaxis.set_major_formatter(dates.ConciseDateFormatter(load.xaxis.get_major_locator()))
    for speed in others:
        speed.step([0, *np.sort(delays)], np.arange(len(delays) + 1), where="post", color=_RIGHT)
        speed.set(title="Cases caught", xlabel="days since the case's first event", xlim=0, ylim=0)
        speed.yaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    for axes in (load, *others):
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(
        drawing := io.StringIO(), format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    return drawing.getvalue()[drawing.getvalue().index("<svg") :]
