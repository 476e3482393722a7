"""What `auto` finds in a simulated bank, as both hosts show it."""

import numpy as np
import pytest
from web.driving import expect, visit

import oddnode
from oddnode.explain import explain

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    transactions, accounts, _ = oddnode.generate_bank(1500).write(tmp_path_factory.mktemp("bank"))
    graph = oddnode.read_graph(transactions, nodes=accounts, label="label", ignore=["typology", "case_id"])
    return oddnode.Auto(n_jobs=1).fit(graph), graph


@pytest.fixture(scope="module")
def cycle(bank):
    return next(group for group in oddnode.find_groups(*bank) if group.kind == "cycle")


def marked_rows(page):
    return page.eval_on_selector_all("#events tr.marked", "rows => rows.map(row => Number(row.dataset.row))")


def test_the_events_behind_a_reason_are_highlighted_in_table_and_timeline(page, bank, cycle):
    node = cycle.nodes[0]
    leading, *others = [part for part in explain(*bank, node).evidence if part.events]
    page.evaluate("node => location.hash = `node=${node}`", node)
    expect(page.locator("#case h2")).to_have_text(node)
    for part in (leading, *others[:1]):
        page.click(f"button.part:has-text('{part.name.replace('_', ' ')}') >> nth=0")
        expect(page.locator(".stem.marked")).to_have_count(len(set(part.events)))
        assert set(marked_rows(page)) <= set(part.events)
        assert len(marked_rows(page)) == min(len(set(part.events)), 25)


def test_a_node_in_a_cycle_is_drawn_in_it_and_leads_to_its_group(page, cycle):
    page.evaluate("node => location.hash = `node=${node}`", cycle.nodes[0])
    expect(page.locator(".box.root .name")).to_have_text(cycle.nodes[0])
    expect(page.locator(".link.marked")).to_have_count(len(cycle.nodes))
    expect(page.locator(".stem.beyond").first).to_be_attached()
    expect(page.locator(".expand")).to_have_count(0)
    page.click("text=All partners")
    expect(page.locator(".expand").first).to_be_attached()
    page.keyboard.press("g")
    expect(page.locator("#case h2")).to_have_text(f"Cycle: {len(cycle.nodes)} nodes")
    expect(page.locator("#members a")).to_have_text(cycle.nodes)
    expect(page.locator(".link.marked")).to_have_count(len(cycle.nodes))


def test_a_habit_stands_beside_the_events_that_broke_it(host):
    times = 1.77e9 + 86_400 * np.tile(np.arange(30), 200)
    amounts = np.random.default_rng(0).uniform(20, 40, len(times)).round(2)
    amounts[29] = 2271
    cards, shops = np.repeat(np.arange(200), 30), np.arange(len(times)) % 7
    rows = {"payer": [f"card{at}" for at in cards], "payee": [f"shop{at}" for at in shops]}
    graph = oddnode.read_graph(rows | {"time": times, "amount": amounts})
    page = host(oddnode.Auto(n_jobs=1).fit(graph), graph)
    visit(page, "card0")
    expect(page.locator("#habit ul")).to_contain_text("29 ")
    expect(page.locator("#habit ol li")).to_contain_text(["2,271.00 to shop1"])
