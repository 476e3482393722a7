"""The page in a browser. Each test runs on the report and on the server."""

import re

import numpy as np
import pytest
from explain.given import flagging
from graphs import planted_graph
from web.driving import boxes, expect, in_both_browsers, listed, rows_of, saved, subgraph, title, visit
from web.sample import FLAGGED, FORMULA, IBANS, MARKUP, PAYER, PLAIN, RING, SHOP, TOP

from oddnode import Column, Graph

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("kind", "count"), [("business", 32), ("", 100)])
def test_as_many_rows_are_printed_as_are_said_to_be_shown(page, kind, count):
    page.check("[name=flagged]")
    page.select_option("[name=type]", kind)
    expect(page.locator("#shown")).to_have_text("32 shown" if kind else f"100 of {len(FLAGGED):,} shown")
    # The PDF has a link for each row that is on its paper. Only the case's links are left out of the count.
    page.eval_on_selector_all("#rows a", "rows => rows.forEach((row, at) => row.href = `about:row/${at}`)")
    assert len(set(re.findall(rb"about:row/\d+", page.pdf()))) == count


@in_both_browsers
def test_the_top_account_shows_whom_it_paid_and_how_much(page):
    expect(title(page)).to_have_text(TOP)
    expect(page.locator(".totals")).to_contain_text("Received 3,418.00 EUR in 2 events")
    expect(page.locator(".totals")).to_contain_text("Sent 1,500.00 EUR in 5 events")
    first = page.locator("#events tbody tr").first.locator("td")
    expect(first).to_contain_text(["2026-03-02 00:00:00", f"from{PAYER}person", "3,000.00 EUR"])
    expect(page.locator(".stem.in")).to_have_count(2)
    expect(page.locator(".stem.out")).to_have_count(5)
    notes = ["3,418 EUR · 2×", "person", *(f"{amount} EUR" for amount in range(100, 600, 100))]
    assert sorted(page.locator(".box .note").all_text_contents()) == sorted(notes)
    arrows = page.eval_on_selector_all(".link:has(.arrow)", "all => all.map(link => ({...link.dataset}))")
    assert {(arrow["source"], arrow["target"]) for arrow in arrows} == {
        (PAYER, TOP),
        *((TOP, to) for to in IBANS),
    }
    expect(page.locator(".link.marked")).to_have_count(0)  # no reason points at these payments


@in_both_browsers
def test_a_search_finds_a_node_far_down_the_ranking_by_id_or_name(page):
    page.fill("[name=q]", "N1499")
    expect(listed(page)).to_have_text(["n1499"])
    expect(title(page)).to_have_text("n1499")
    expect(page.locator("#events tbody")).to_contain_text(SHOP)
    page.fill("[name=q]", "ZURICH")
    expect(title(page)).to_have_text("Zürich Airport")
    expect(page.locator(".facts")).to_contain_text("n1450")


def test_numbered_nodes_go_by_a_column_that_reads_like_names(host):
    codes, places = (
        Column("code", "text", ("ATL", "ANC")),
        Column("desc", "text", ("Le Bourget", "Ted Stevens")),
    )
    graph = Graph(np.ones((2, 2)), [[0, 0], [1, 1]], ids=[3744, 3501], columns=[codes, places])
    page = host(flagging(graph, [1]), graph)
    expect(listed(page)).to_have_text(["Le Bourget", "Ted Stevens"])
    page.fill("[name=q]", "stevens")
    expect(page.locator("#rows .who")).to_have_text(["Ted Stevens3501"])


def test_a_search_that_finds_nothing_says_so_and_shows_no_case(page):
    page.fill("[name=q]", "nobody")
    expect(page.locator("#after-rows")).to_have_text("Nothing matches.")
    expect(title(page)).to_have_count(0)


def test_flagged_nodes_and_members_below_rank_1000_are_listed(page):
    page.check("[name=flagged]")
    for count in (100, 500):
        expect(page.locator("#shown")).to_have_text(f"{count} of {len(FLAGGED):,} shown")
        page.click("#after-rows button")
    expect(listed(page)).to_have_count(len(FLAGGED))
    assert set(FLAGGED) - set(listed(page).all_text_contents()) == {MARKUP}  # which is shortened
    page.click("#tabs a:has-text('Groups')")
    expect(page.locator("#members a")).to_have_text(RING)
    expect(page.locator(".link")).to_have_count(10)


@in_both_browsers
def test_a_neighbour_can_be_expanded_and_followed_and_back_returns(page):
    page.get_by_label(f"Expand {IBANS[0]}").click()
    page.click(".box:has-text('far')")
    expect(title(page)).to_have_text("far")
    page.click("#events a")
    expect(title(page)).to_have_text(IBANS[0])
    for earlier in ("far", TOP):
        page.go_back()
        expect(title(page)).to_have_text(earlier)
    expect(page.get_by_label(f"Collapse {IBANS[0]}")).to_be_visible()


def test_an_address_restores_the_case_and_applies_the_filters(page):
    page.select_option("[name=type]", "business")
    page.check("[name=flagged]")
    expect(listed(page)).to_have_count(32)
    page.click("#rows a:has(b:text-is('n7'))")
    page.reload()
    expect(title(page)).to_have_text("n7")
    expect(listed(page)).to_have_count(32)
    expect(page.locator("[name=flagged]")).to_be_checked()
    expect(page.locator("[name=type]")).to_have_value("business")


def test_after_filtering_the_open_case_is_in_the_list(page):
    page.select_option("[name=kind]", MARKUP)
    expect(listed(page)).to_have_count(1)
    expect(title(page)).to_have_attribute("title", MARKUP)


def test_a_phone_cuts_no_value_and_tells_long_ids_apart(page):
    page.set_viewport_size({"width": 390, "height": 800})
    spills = """() => [...document.querySelectorAll('main :is(td, dd, h2, .score, .box, .card)')]
        .filter(e => e.getBoundingClientRect().right > 390
            || e.scrollWidth > e.clientWidth + 1 && !e.ownerSVGElement)
        .map(e => e.textContent)"""
    for node in (MARKUP, TOP):
        visit(page, node)
        expect(boxes(page).first).to_be_visible()
        assert page.evaluate(spills) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    expect(page.locator("#attributes dd").first).to_have_text("3418")
    assert len(set(boxes(page).all_text_contents())) == 2 + len(IBANS)
    page.click(".back")
    expect(listed(page).first).to_be_visible()
    assert page.evaluate(spills) == []


def test_the_list_is_one_tab_stop_and_keys_move_through_it(page):
    second = listed(page).nth(1).text_content()
    page.focus("#rows [aria-current]")
    page.keyboard.press("ArrowDown")
    expect(title(page)).to_have_text(second)
    page.keyboard.press("k")
    expect(title(page)).to_have_text(TOP)
    assert page.evaluate("[...document.querySelectorAll('#rows a')].filter(row => !row.tabIndex).length") == 1


def test_the_page_has_a_name_a_date_its_terms_and_a_dark_theme(page):
    expect(page.locator("h1")).to_have_text("sample bank")
    expect(page.locator("#dateline")).to_contain_text(re.compile(r"\d{4}-\d\d-\d\d"))
    expect(page.locator("#evidence")).to_contain_text("scores high on size")
    page.click("#help")
    expect(page.get_by_text("The score is above the model's threshold")).to_be_visible()
    page.click("#close-guide")
    light, dark = "rgb(245, 246, 248)", "rgb(16, 19, 24)"
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.click("#theme")
    expect(page.locator("body")).to_have_css("background-color", light)
    page.reload()
    page.wait_for_selector("body[data-view]")
    expect(page.locator("body")).to_have_css("background-color", light)


@in_both_browsers
def test_markup_stays_text(page):
    visit(page, MARKUP)
    expect(page.locator("#attributes dt").last).to_have_text(MARKUP)
    expect(page.locator("#evidence b").first).to_have_text(MARKUP)
    assert page.locator("img").count() == 0
    page.click("#tabs a:has-text('Overview')")
    expect(page.locator("#run li").last).to_have_text(MARKUP)
    assert page.locator("img").count() == 0


def test_the_overview_draws_the_scores_and_the_accuracy(page):
    page.click("#tabs a:has-text('Overview')")
    expect(page.locator(".tiles")).to_contain_text(f"Flagged{len(FLAGGED):,}")
    expect(page.locator("polyline.curve")).to_have_count(2)
    assert page.locator(".histogram rect.flagged").count() > 10


def test_the_list_and_a_case_export_as_csv_that_runs_no_formula(page):
    page.check("[name=flagged]")
    nodes = [row["node"] for row in rows_of(saved(page, "#export-list"))]
    assert sorted(nodes) == sorted("'" + node if node == FORMULA else node for node in FLAGGED)
    visit(page, FORMULA)
    node, event = rows_of(saved(page, "#export-case"))
    assert (node["record"], node["node"], node["rank"]) == ("node", "'" + FORMULA, "3")
    assert [event[key] for key in ("source", "target", "amount")] == [MARKUP, "'" + FORMULA, "-5"]


def test_the_drawn_subgraph_exports_as_graphml(page):
    expect(boxes(page)).to_have_count(7)
    drawn = subgraph(page)
    assert set(drawn.edges) == {(PAYER, TOP), *((TOP, iban) for iban in IBANS)}
    assert (drawn.edges[PAYER, TOP]["amount"], drawn.nodes[TOP]["rank"]) == (3418, 1)
    visit(page, MARKUP)
    expect(boxes(page)).to_have_count(2)
    assert list(subgraph(page).edges) == [(MARKUP, FORMULA)]


def test_a_hub_shows_its_first_partners_and_more_on_request(page):
    visit(page, SHOP)
    expect(page.locator(".totals")).to_contain_text(f"{len(PLAIN):,} events")
    expect(boxes(page)).to_have_count(1 + 6)
    page.click(".more")
    expect(boxes(page)).to_have_count(1 + 18)


def test_a_graph_without_events_shows_its_edges_without_arrows(host):
    graph = planted_graph()
    page = host(flagging(graph, [5]), graph)
    expect(page.locator("#events tbody tr")).to_have_count(int(graph.degrees[5]))
    expect(page.locator(".link").first).to_be_attached()
    expect(page.locator(".arrow, .timeline")).to_have_count(0)


def test_the_edges_between_neighbours_are_exported_as_they_are_drawn(host):
    graph = Graph(np.ones((6, 6)), np.arange(6))
    page = host(flagging(graph, [5]), graph)
    expect(page.locator(".link")).to_have_count(15)
    assert subgraph(page).number_of_edges() == 15


def test_a_graph_without_edges_opens(host):
    graph = Graph(np.zeros((3, 3)), [1, 2, 3])
    page = host(flagging(graph, []), graph)
    expect(page.locator(".reason")).to_contain_text("no neighbours")
    page.click("#tabs a:has-text('Overview')")
    expect(page.locator("#edges")).to_contain_text("no edges")


def test_show_more_leaves_the_list_where_it_was(page):
    page.click("#after-rows button")
    expect(listed(page)).to_have_count(500)
    expect(listed(page).nth(99)).to_be_in_viewport()


def test_the_overview_names_the_ends_of_its_edges(host):
    graph = Graph(np.ones((2, 2)), [1, 2], ids=["a", "b"]).replace(names=np.array(["Ann", "Bob"]))
    page = host(flagging(graph, [1]), graph)
    page.click("#tabs a:has-text('Overview')")
    page.click("#edges a:text-is('Ann')")
    expect(title(page)).to_have_text("Ann")
