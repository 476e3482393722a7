"""A small bank whose ranking the tests dictate, and the means to serve it."""

import base64
import gzip
import json
import re
from contextlib import contextmanager
from threading import Thread

import numpy as np
from explain.given import flagging

from oddnode import Column, Graph, Review
from oddnode.graph.events import Events, Relation
from oddnode.web.alerts import Alerts
from oddnode.web.desk import Desk
from oddnode.web.server import Server, listen

MARKUP = "</script><img src=x onerror=alert(1)>\"'&amp;{{7*7}}"
FORMULA = '=HYPERLINK("x"),1'
TOP, PAYER, SHOP = "top", "payer", "shop"
IBANS = [f"DE89370400440532{at:02}3000000000000" for at in range(5)]  # they differ only in the middle
PLAIN = [f"n{at}" for at in range(1500)]
RING = [f"ring{at}" for at in range(5)]
FLAGGED = [TOP, MARKUP, FORMULA, *PLAIN[:1100], *RING]  # by rank
BUSINESSES = PLAIN[:32] + PLAIN[1400:1420]
START = 1_772_409_600  # 2026-03-02


def sample_graph():
    """TOP is paid twice by PAYER, and pays the IBANS. The RING pay each other, and all the rest one SHOP."""
    payments = [(PAYER, TOP, 3000.0), (PAYER, TOP, 418.0), (MARKUP, FORMULA, -5.0), (IBANS[0], "far", 7.0)]
    payments += [(TOP, iban, 100.0 * (at + 1)) for at, iban in enumerate(IBANS)]
    payments += [(one, other, 50.0) for at, one in enumerate(RING) for other in RING[at + 1 :]]
    payments += [(node, SHOP, 9.5) for node in PLAIN]
    ids = sorted({end for row in payments for end in row[:2]}, key=lambda node: (len(node), node))
    place = {node: at for at, node in enumerate(ids)}
    sources, targets = ([place[row[end]] for row in payments] for end in (0, 1))
    attributes = np.array(
        [[3418.0 if node == TOP else 40 + at % 7, node == MARKUP] for node, at in place.items()]
    )
    columns = ["balance", Column(MARKUP, "category", ("plain", MARKUP + "w" * 300))]
    labels = [node in FLAGGED[::2] for node in ids]
    graph = Graph.from_edges(sources, targets, len(ids), attributes, ids=ids, columns=columns, labels=labels)
    events = Events.from_rows(
        len(ids),
        sources,
        targets,
        [Relation("payments", amount="amount", currency="EUR")],
        times=START + 600.0 * np.arange(len(payments)),
        dated=True,
        values={"amount": [row[2] for row in payments]},
    )
    names = [{"n1450": "Zürich Airport", MARKUP: MARKUP}.get(node, "") for node in ids]
    return graph.replace(
        events=events,
        types=np.array([node in BUSINESSES for node in ids], np.int32),
        type_names=("person", "business"),
        names=np.array(names, np.dtypes.StringDType()),
        notes=(MARKUP,),
    )


def sample_model(graph):
    """The part called MARKUP leads at the node called so, and "size" at the other flagged ones."""
    flagged = graph.positions(FLAGGED)
    size, odd = np.zeros((2, graph.n_nodes))
    size[flagged] = np.linspace(2, 1, len(flagged))
    odd[flagged[1]], size[flagged[1]] = size[flagged[1]], 0
    return flagging(graph, flagged, parts={"size": size, MARKUP: odd})


@contextmanager
def serving(model, graph, verdicts=None, only=None, *, port=0, alerts=None, **settings):
    """A review server on a thread, and its review."""
    review = Review(model, graph, verdicts, only, **settings)
    with listen(port) as listener:
        server = Server(Desk(review, "sample bank", alerts=Alerts(graph, alerts)), listener)
        thread = Thread(target=server.run)
        thread.start()
        try:
            yield server, review
        finally:
            server.stop()
            thread.join()


def embedded(path):
    """The data in a report."""
    packed = re.search(r'id="data">(.*?)</script>', path.read_text("utf-8"))[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))
