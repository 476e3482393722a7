"""Steps that the browser tests share."""

import csv
import re
from urllib.parse import urlencode

import networkx as nx
import pytest

expect = pytest.importorskip("playwright.sync_api").expect
in_both_browsers = pytest.mark.parametrize("engine", ["chromium", "firefox"])


def listed(page):
    return page.locator("#rows .who b")


def title(page):
    return page.locator("#case h2")


def boxes(page):
    return page.locator(".box .name")


def visit(page, node):
    page.evaluate("hash => location.hash = hash", urlencode({"node": node}))
    expect(title(page)).to_have_attribute("title", node)


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path()


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def subgraph(page):
    """The drawing's export, by the nodes' own ids. The schema allows no other attributes or characters."""
    path = saved(page, "text=GraphML")
    attributes = re.findall(r' ([\w.]+)="([^"]*)"', " ".join(re.findall("<[^?>]+>", path.read_text("utf-8"))))
    allowed = {"xmlns", "id", "for", "attr.name", "attr.type", "edgedefault", "source", "target", "key"}
    assert {name for name, _ in attributes} <= allowed
    assert all(re.fullmatch(r"\w+", value) for name, value in attributes if name != "xmlns")
    drawn = nx.read_graphml(path)
    return nx.relabel_nodes(drawn, dict(drawn.nodes(data="node")))
