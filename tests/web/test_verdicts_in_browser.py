"""Notes and verdicts given in a browser, and the command that serves them."""

import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import pytest
from explain.given import flagging
from web.driving import expect, in_both_browsers, listed, rows_of, saved, title, visit
from web.sample import BUSINESSES, FLAGGED, MARKUP, RING, START, TOP, serving

from oddnode import Review
from oddnode.cli import run
from oddnode.verdicts import VerdictFile
from oddnode.verdicts.scored import Clue

pytestmark = pytest.mark.slow
LOOK = 650  # milliseconds for which the page wants a case seen, and which part two key presses


@pytest.fixture
def served(bank, tmp_path):
    with serving(*bank, tmp_path / "verdicts") as both:
        yield both


@pytest.fixture
def review(served):
    return served[1]


@pytest.fixture
def page(served, open_page):
    return open_page(f"{served[0].address}#node={TOP}")


def press(page, key, message):
    page.wait_for_timeout(LOOK)
    page.keyboard.press(key)
    expect(page.locator("#message, #notices").filter(has_text=message)).to_have_count(1)
    expect(page.locator("body.saving")).to_have_count(0)


def write(page, text):
    page.keyboard.press("c")
    page.keyboard.type(text)
    page.keyboard.press("Escape")


def standing(review):
    return {node: decision.anomalous for node, decision in review.verdicts.items()}


def notes(review):
    return {str(review.graph.ids[node]): note for node, note in review.notes.items()}


def hold_back(page, question):
    """The requests for this question wait until the returned function is called."""
    waiting = []
    page.route(f"**/api/{question}", lambda route: waiting.append(route))
    return lambda: (page.wait_for_timeout(100), [route.continue_() for route in waiting])


@contextmanager
def command(words, folder):
    """A process that runs the command, and the address that it prints."""
    arguments = [sys.executable, "-m", *words, "--no-browser", "-q"]
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(line.split()[1] for line in process.stdout if line.startswith("Open "))
        finally:
            process.kill()


@in_both_browsers
def test_a_note_has_lines_one_key_judges_and_opens_the_next_case_and_an_undo_can_be_redone(page, review):
    write(page, f"an {MARKUP}\nNo answer")
    assert standing(review) == {}
    press(page, "a", f"Saved: {TOP} is anomalous")
    assert (standing(review), notes(review)) == ({TOP: True}, {TOP: f"an {MARKUP}\nNo answer"})
    expect(title(page)).to_have_attribute("title", review.next(1)[0])
    press(page, "u", "Undone")
    assert standing(review) == {}
    expect(page.locator("#note")).to_have_value(f"an {MARKUP}\nNo answer")
    press(page, "r", "Redone")
    assert standing(review) == {TOP: True}


@in_both_browsers
def test_a_note_without_a_verdict_outlives_a_reload_and_finds_its_case(page, review):
    page.keyboard.press("c")
    page.keyboard.type("rang the branch")
    page.reload()
    expect(page.locator("#note")).to_have_value("rang the branch")
    page.fill("[name=q]", "branch")
    expect(listed(page)).to_have_text([TOP])
    assert (standing(review), notes(review)) == ({}, {TOP: "rang the branch"})


def test_a_note_that_is_being_written_keeps_the_line_that_another_reviewer_adds(page, review):
    page.keyboard.press("c")
    page.keyboard.type("rang")
    expect(page.locator("#note-state")).to_have_text("Saved")
    review.note(TOP, "rang\nshe rang back")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#history")).to_contain_text("she rang back")
    page.keyboard.type(" at noon")
    expect(page.locator("#note-state")).to_have_text("Saved")
    assert notes(review) == {TOP: "rang\nshe rang back at noon"}


@pytest.mark.parametrize("words", ["unusual", "No answer", "what a nuisance"])
def test_typing_outside_the_box_decides_nothing(served, open_page, words):
    server, review = served
    for node in ("n1", "n2", "n3"):
        review.judge(node, True)
    page = open_page(server.address)
    page.wait_for_timeout(LOOK)
    page.keyboard.type(words, delay=60)
    expect(page.locator("#message")).to_contain_text("looked like typing")
    assert (standing(review), review.held.any()) == (dict.fromkeys(("n1", "n2", "n3"), True), False)


def test_a_double_click_or_a_held_key_gives_one_verdict(page, review):
    page.wait_for_timeout(LOOK)
    page.evaluate("""() => new MutationObserver((_, watcher) => {
        if (document.querySelector("#case h2").title === "top") return;
        watcher.disconnect();
        setTimeout(() => document.querySelector("#verdict .anomalous").click());
    }).observe(document.querySelector("#title"), { childList: true })""")
    page.keyboard.down("a")
    expect(page.locator("#message")).to_contain_text("only just opened")
    page.wait_for_timeout(LOOK)
    page.keyboard.down("a")
    page.wait_for_timeout(LOOK)
    assert standing(review) == {TOP: True}


def test_a_note_begun_during_a_save_stays_with_the_judged_case(page, review):
    release = hold_back(page, "decide")
    page.wait_for_timeout(LOOK)
    page.keyboard.type("acan")
    release()
    expect(page.locator("#title .badge")).to_have_text("anomalous")
    page.keyboard.type(" answer")
    expect(page.locator("#note-state")).to_have_text("Saved")
    assert (standing(review), notes(review)) == ({TOP: True}, {TOP: "an answer"})


def test_a_case_that_is_held_or_passed_over_does_not_return(served, open_page):
    server, review = served
    page = open_page(server.address)
    held = title(page).get_attribute("title")
    press(page, "h", "is on hold")
    passed = title(page).get_attribute("title")
    page.keyboard.press("j")
    expect(title(page)).not_to_have_attribute("title", passed)
    press(page, "n", "is normal")
    assert title(page).get_attribute("title") not in (held, passed, *review.verdicts)
    page.select_option("[name=status]", "held")
    expect(page.locator("#rows .badge")).to_have_text(["on hold"])
    expect(title(page)).to_have_attribute("title", held)


@in_both_browsers
def test_work_that_a_stopped_server_missed_is_saved_when_it_is_back(bank, open_page, tmp_path):
    with serving(*bank, tmp_path / "verdicts") as (server, _):
        old = open_page(f"{server.address}#node={TOP}")
    assert "token" not in old.url
    write(old, "kept")
    press(old, "a", f"{TOP} is anomalous")
    expect(old.locator("#notices")).to_contain_text("Not saved")
    expect(old.locator("#title .badge")).to_have_text("flagged")
    with serving(*bank, tmp_path / "verdicts", port=urlsplit(server.address).port) as (server, review):
        open_page(server.address)
        assert (standing(review), notes(review)) == ({TOP: True}, {TOP: "kept"})
        expect(old.locator("#title .badge")).to_have_text("anomalous")
        expect(old.locator("#notices")).to_be_empty()
        press(old, "w", "without a verdict")
        assert standing(review) == {}


def test_waiting_decisions_are_saved_in_the_order_in_which_they_were_made(page, review):
    page.route("**/api/decide", lambda route: route.abort())
    visit(page, RING[0])
    press(page, "h", "is on hold")
    page.keyboard.press("g")
    expect(title(page)).to_contain_text("5 nodes")
    press(page, "a", "group 1 is anomalous")
    visit(page, RING[0])
    press(page, "n", f"{RING[0]} is normal")
    page.unroute("**/api/decide")
    expect(page.locator("#notices")).to_be_empty()
    assert standing(review) == dict.fromkeys(RING, True) | {RING[0]: False}


def test_a_link_to_a_case_has_no_token_and_opens_nothing_elsewhere(page, launch):
    link = page.url
    page.goto("about:blank")
    page.goto(link)
    expect(title(page)).to_have_text(TOP)
    with launch("chromium").new_context() as stranger:
        (tab := stranger.new_page()).goto(link)
        expect(tab.locator("#notices")).to_contain_text("Open the address that oddnode review printed")


def test_a_group_asks_before_it_overturns_a_verdict_and_keeps_a_members_note(served, open_page):
    server, review = served
    review.judge(RING[0], False)
    review.note(RING[0], "the treasurer")
    page = open_page(f"{server.address}#view=groups")
    write(page, "one scheme")
    page.wait_for_timeout(LOOK)
    page.keyboard.press("a")
    expect(page.locator("#question")).to_contain_text("the treasurer")
    page.click("text=Judge only the other 4")
    expect(page.locator("#title .badge")).to_have_count(2)
    assert standing(review) == dict.fromkeys(RING, True) | {RING[0]: False}
    assert notes(review) == dict.fromkeys(RING, "one scheme") | {RING[0]: "the treasurer\none scheme"}
    page.reload()
    expect(page.locator("#note")).to_have_value("one scheme")
    press(page, "u", "Undone")
    assert standing(review) == {RING[0]: False}


def test_a_repeat_changes_nothing_and_decisions_export_with_when_and_why(page, review):
    write(page, "=a mule")
    press(page, "a", "Saved")
    visit(page, TOP)
    version = review.version
    press(page, "a", "Saved")
    assert review.version == version
    page.click("#decisions")
    (row,) = rows_of(saved(page, "#period [value=export]"))
    assert (row["node"], row["label"], row["note"]) == (TOP, "1", "'=a mule")
    assert row["time"] == review.verdicts[TOP].time
    page.click("#decisions")
    page.fill("[name=end]", "2020-01-01")
    assert rows_of(saved(page, "#period [value=export]")) == []


def test_an_event_takes_a_verdict_of_its_own(page, review):
    button = page.locator("#events tbody tr").first.get_by_label("This event is anomalous")
    row = int(page.locator("#events tbody tr").first.get_attribute("data-row"))
    for pressed, rows in (("true", [row]), ("false", [])):
        button.click()
        expect(button).to_have_attribute("aria-pressed", pressed)
        assert np.flatnonzero(review.event_marks == 1).tolist() == rows


def test_a_verdict_from_elsewhere_is_not_said_to_be_withdrawn(shapes, open_page):
    known = {"node": ["ali", ""], "event": ["", "T0000"], "label": [1, 1]}
    with serving(*shapes, known=known) as (server, _):
        page = open_page(f"{server.address}#node=first")
        page.locator("#events tbody tr").first.get_by_label("This event is anomalous").click()
        expect(page.locator("#message")).to_contain_text("cannot be withdrawn")
        expect(page.locator("#message")).to_be_empty()
        visit(page, "ali")
        press(page, "w", "cannot be withdrawn")


def test_two_tabs_lose_nothing(served, open_page):
    server, review = served
    first, second = (open_page(f"{server.address}#node={node}") for node in ("n1", "n2"))
    press(first, "a", "Saved")
    press(second, "n", "Saved")
    press(first, "u", "Nothing was undone")
    assert standing(review) == {"n1": True, "n2": False}
    expect(first.locator("#undo")).to_contain_text("n2 normal")
    expect(first.locator("#dateline")).to_contain_text("2 judged")


def test_the_header_the_filter_and_the_export_count_the_same_flags(bank, open_page):
    with serving(*bank, only="business") as (server, review):
        review.judge(BUSINESSES[0], False)
        page = open_page(f"{server.address}#flagged=1")
        count = int(review.flagged[review.nodes].sum())
        assert count == len(set(BUSINESSES) & set(FLAGGED)) - 1 == len(rows_of(saved(page, "#export-list")))
        expect(page.locator("#dateline")).to_contain_text(f"{count} flagged")
        expect(page.locator("#shown")).to_have_text(f"{count} shown")
        page.goto(f"{server.address}#q={TOP}")
        expect(listed(page)).to_have_text([TOP])  # a search finds the nodes of any type


def test_next_week_new_and_reopened_alerts_lead_and_say_so(shapes, open_page, tmp_path):
    model, graph = shapes
    Review(flagging(graph, []), graph, tmp_path / "verdicts").judge("third", False)
    earlier = {"node": graph.ids.tolist(), "flagged": model.result_.flagged & (graph.ids != "fifth")}
    with serving(model, graph, tmp_path / "verdicts", since=earlier) as (server, _):
        page = open_page(server.address)
        expect(page.locator("#rows .badge")).to_have_text(["reopened", "new"])
        assert listed(page).all_text_contents()[:2] == ["third", "fifth"]
        expect(page.locator("#title .badge")).to_have_text(["flagged", "reopened"])
        expect(page.locator(".reason")).to_contain_text("Reopened")


def test_a_monitors_alert_is_listed_with_its_dates_and_marks_its_events(shapes, open_page):
    day = np.array([START], "datetime64[s]").astype("datetime64[us]")
    alert = {
        "alert": 7,
        "node": "employer",
        "kind": "habit",
        "score": 3.0,
        "reason": "paid far more",
        "new": True,
    }
    table = {name: np.array([cell]) for name, cell in (alert | {"events": "T0041"}).items()}
    with serving(*shapes, alerts=table | dict.fromkeys(("start", "end", "raised"), day)) as (server, _):
        page = open_page(server.address)
        expect(page.locator("#rows a").first).to_contain_text(re.compile("employer.*new.*far more2026-03-02"))
        expect(page.locator("#alerts")).to_contain_text("raised 2026-03-02 00:00:00")
        expect(page.locator("#events tr.marked")).to_have_count(1)


def test_the_reports_command_shows_the_same_results_and_a_verdict_survives_kill_9(
    open_page, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "known.csv").write_text("node,label\nacct-0001,1\n")
    asked = ["--seed", "3", "--flag-top", "9", "--known", "known.csv"]
    assert run(["demo", "-q", "--folder", "my bank", "--report", "report.html", *asked]) == 0
    report = open_page((tmp_path / "report.html").as_uri() + "#flagged=1")
    flagged = sorted(listed(report).all_text_contents())
    expect(report.locator("#verdict")).to_have_count(0)
    report.click("#tabs a:has-text('Overview')")
    words = shlex.split(report.locator("#run code").text_content())
    assert set(asked) < set(words)
    with command(words, tmp_path) as (process, address):
        page = open_page(f"{address}#flagged=1")
        assert sorted(listed(page).all_text_contents()) == flagged
        judged = title(page).text_content()
        press(page, "a", "Saved")
        process.kill()
        process.wait()
    (file,) = tmp_path.glob("*.verdicts")
    assert VerdictFile(file).history(judged)[-1].anomalous


def test_a_node_that_a_verdict_raises_says_why_and_marks_the_path(shapes, open_page, monkeypatch):
    with serving(*shapes) as (server, review):
        review.judge("ali", True)
        path = review.graph.events.received(review.position("dana"))
        monkeypatch.setattr(review, "clue", lambda node: Clue(node, "was paid by ali", path))
        page = open_page(f"{server.address}#node=dana")
        expect(page.locator(".reason")).to_contain_text("From your verdicts: was paid by ali")
        expect(page.locator("#network .legend")).to_contain_text("judged anomalous")
        expect(page.locator("#events tr.marked")).to_have_count(1)
