"""A case says what is true, and what it leaves out."""

import re

import numpy as np
import pytest
from explain.given import flagging
from web.driving import boxes, expect, in_both_browsers, listed, rows_of, saved, subgraph, title, visit
from web.sample import RING
from web.shapes import CHAIN, LARGEST_SALE, LONG, MATES, N_SALES, NAMES

from oddnode import Graph, write_report
from oddnode.detectors.result import narrowed
from oddnode.graph.events import NO_TARGET, Events, Relation
from oddnode.web import report

pytestmark = pytest.mark.slow


@pytest.fixture
def page(host, shapes):
    return host(*shapes)


def left_of(page, *texts):
    """Whether the boxes with these names stand in this order from left to right."""
    lefts = [page.locator(f".box:has(.name:text-is('{text}'))").bounding_box()["x"] for text in texts]
    return lefts == sorted(set(lefts))


@in_both_browsers
def test_a_chain_is_drawn_as_its_path_and_the_table_opens_on_it(page):
    visit(page, "third")
    expect(boxes(page)).to_have_text(CHAIN)
    assert left_of(page, *CHAIN)
    expect(page.locator(".box:has-text('fifth') .note")).to_have_text(["got 897 EUR", "2026-03-22 23:00"])
    expect(page.locator("#events tbody tr")).to_have_count(len(CHAIN) - 1)
    expect(page.locator("#events .rest")).to_contain_text("4 of 41 events shown")
    expect(page.locator("#events tbody tr").first.locator(".own span:not(span span)")).to_have_text(
        ["payments", "channel wire", "id T0000"]
    )
    expect(page.locator(".behind > span")).to_contain_text(["Received 899.00 EUR", "Sent 898.00 EUR"])
    expect(page.locator("#events .score.high")).to_have_text(["4.25"] * 4)
    expect(page.locator(".facts")).to_contain_text("2026-03-22")


def test_whoever_pays_a_payee_stands_to_its_left(page):
    visit(page, "third")
    page.click("text=All partners")
    page.get_by_label("Expand grocer").click()
    expect(page.locator(".box:has-text('employer')")).to_be_visible()
    assert left_of(page, "employer", "grocer")
    assert left_of(page, "second", "third", "grocer")


def test_a_busy_node_shows_its_whole_period_and_true_totals(host, shapes, monkeypatch):
    monkeypatch.setattr(report, "_EVENTS", 2000)
    page = host(*shapes)
    visit(page, "market")
    total = 10 * (N_SALES - 1) + LARGEST_SALE
    expect(page.locator(".totals")).to_have_text(f"Received {total:,.2f} EUR in {N_SALES:,} events")
    expect(page.locator(".notice")).to_contain_text(f"of {N_SALES:,} events")
    expect(page.locator(".bar")).to_have_count(120)
    expect(page.locator(".stem", has_text=f"{LARGEST_SALE:,.2f}")).to_have_count(1)
    pair = subgraph(page).edges["buyer5", "market"]
    assert (pair["events"], pair["amount"]) == (100, 990 + LARGEST_SALE)


def test_a_busy_case_counts_cash_and_payments_between_its_members_once(host, monkeypatch):
    monkeypatch.setattr(report, "_EVENTS", 3000)
    ring = [(one, other) for one in range(5) for other in range(one)]
    sources, targets = np.array([(5, 5)] * 3000 + ring * 300).T
    marks = NO_TARGET * (sources == targets)
    events = Events.from_rows(50, sources, targets, [Relation("log")], times=range(6000), marks=marks)
    graph = Graph.from_edges(sources, targets, 50, np.arange(50)).replace(events=events)
    page = host(flagging(graph, range(5)), graph)
    visit(page, "5")
    expect(page.locator(".notice")).to_contain_text("of 3,000 events")
    page.click("#tabs a:has-text('Groups')")
    expect(page.locator(".totals")).to_have_text("Within the case 3,000 events")
    expect(page.locator(".notice")).to_contain_text("of 3,000 events")


def test_a_node_without_evidence_gets_one_true_sentence_and_no_bar(page):
    visit(page, "idol")
    expect(page.locator(".reason")).to_contain_text("40 of its 40 neighbours are flagged")
    visit(page, "trader")
    expect(page.locator("#evidence > .part")).to_have_count(0)
    visit(page, "fifth")
    expect(page.locator("#evidence > .part")).to_contain_text("1.25 times the flag line")
    expect(page.locator("#evidence > .part i")).to_have_attribute("style", "width: 62.5%;")


def test_a_drawing_counts_the_mates_and_members_that_it_leaves_out(page):
    visit(page, MATES[0])
    expect(page.locator(".more")).to_have_text("36 more in")
    page.click("a:has-text('(lockstep: 40 nodes)')")
    expect(page.locator("#members .own").first).to_have_text("airport CDG")
    expect(page.locator("#network .legend")).to_contain_text("28 of the 40 members are not drawn")
    page.click("text=Draw all")
    expect(page.locator(".link.marked")).to_have_count(len(MATES))
    events = [row for row in rows_of(saved(page, "#export-case")) if row["record"] == "event"]
    assert [row["behind_reason"] for row in events] == ["true"] * len(MATES)
    assert (events[0]["channel"], events[0]["id"][0]) == ("card", "T")


def test_ratings_keep_their_signs_and_amounts_their_units_and_a_failed_payment_moves_nothing(page):
    visit(page, "trader")
    expect(page.locator(".box:has-text('foe') .note")).to_have_text(["in: rated -9", "out: rated -10"])
    expect(page.locator(".link.against")).to_have_count(2)
    notes = ["in: 70 USD", "out: 50 EUR · 2× · 1 failed"]
    expect(page.locator(".box:has-text('broker') .note")).to_have_text(notes)
    expect(page.locator(".totals > span")).to_contain_text(["70.00 USD + 30.00 EUR", "50.00 EUR", "Failed 1"])
    expect(page.locator("#events tbody tr").last).to_contain_text("fromoutside")
    assert subgraph(page).edges["trader", "foe"]["rating"] == -10


@in_both_browsers
def test_names_in_any_script_and_of_any_length_leave_the_case_readable(page):
    visit(page, "ali")
    assert {"twin1 Ann Müller", "twin2 Ann Müller"} < set(boxes(page).all_text_contents())
    expect(page.locator("#events tr:has-text('Müller') .aside")).to_have_text(["twin1", "twin2"])
    expect(page.locator("#events bdi")).to_have_text(NAMES["dana"])
    payment = f"\u2068{NAMES['ali']}\u2069 → \u2068{NAMES['dana']}\u2069: 120 EUR"
    assert page.locator(".link[data-target=dana] title").text_content() == payment
    visit(page, LONG)
    assert title(page).bounding_box()["height"] < 40


def test_a_printed_case_says_how_many_events_it_lacks(page):
    visit(page, "grocer")
    page.emulate_media(media="print")
    expect(page.get_by_text("25 of 38 events shown.")).to_be_visible()


def test_the_exports_of_a_partial_report_say_so(open_page, shapes, monkeypatch, tmp_path):
    for name, limit in {
        "_LISTED": 45,
        "_EVENTS": 50,
        "_EXPLAINED": 1,
        "_EXPLAINED_ALERTS": 1,
        "FEW_EVENTS": 2,
    }.items():
        monkeypatch.setattr(report, name, limit)
    write_report(tmp_path / "report.html", *shapes)
    page = open_page((tmp_path / "report.html").as_uri() + "#node=third")
    with page.expect_download() as download:
        page.click("#export-list")
    assert download.value.suggested_filename == "nodes-partial.csv"
    expect(page.locator("#notices")).to_contain_text(
        re.compile(rf"holds \d+ of the {shapes[1].n_nodes} nodes")
    )
    last = rows_of(saved(page, "#export-case"))[-1]
    assert (last["record"], last["reason"]) == ("missing", "This case shows 2 of 39 events.")


def test_a_report_on_some_nodes_that_holds_them_all_is_not_partial(open_page, bank, monkeypatch, tmp_path):
    monkeypatch.setattr(report, "_EVENTS", 10)
    model, graph = bank
    write_report(tmp_path / "report.html", model, graph, narrowed(model.result_, graph.positions(RING)))
    page = open_page((tmp_path / "report.html").as_uri())
    with page.expect_download() as download:
        page.click("#export-list")
    assert (download.value.suggested_filename, len(rows_of(download.value.path()))) == ("nodes.csv", 5)


def test_a_search_finds_words_of_reasons_groups_and_attributes(page):
    for query, found in {
        "passed": CHAIN,
        "CHAIN fif": ["fifth"],
        "lhr": ["broker"],
        "muller": ["Ann Müller"] * 2,
    }.items():
        page.fill("[name=q]", query)
        expect(listed(page)).to_have_text(found)
    page.click("#tabs a:has-text('Groups')")
    page.fill("[name=q]", "lockstep")
    expect(listed(page)).to_have_text(["Lockstep: 40 nodes"])


def test_the_list_sorts_by_id_and_by_date_jumps_to_a_rank_and_keeps_its_filters(page):
    assert page.locator("[name=kind] option").all_text_contents() == ["All evidence", "Lockstep", "Chain"]
    page.select_option("[name=sort]", "newest")
    expect(page.locator("#rows .when").first).to_have_text("2026-03-22")
    page.check("[name=flagged]")
    page.select_option("[name=sort]", "id")
    expect(listed(page)).to_have_text(["fifth", "first", "fourth", *MATES, "second", "third"])
    page.fill("[name=q]", "rank 44")
    page.keyboard.press("Enter")
    expect(page.locator("#rows a").first).to_be_focused()
    page.click("#tabs a:has-text('Overview')")
    page.click("#tabs a:has-text('Nodes')")
    expect(listed(page)).to_have_text(CHAIN[3:])
