"""Verdicts given in Chromium, and the command that serves them."""

import shlex
import subprocess
import sys
from contextlib import contextmanager

import pytest
from web.sample import MARKUP, RING, TOP, serving

from oddnode.cli import run
from oddnode.verdicts import VerdictFile

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=20_000)
pytestmark = pytest.mark.slow


@pytest.fixture
def served(bank, tmp_path):
    with serving(*bank, tmp_path / "verdicts") as both:
        yield both


def press(page, key, message):
    page.keyboard.press(key)
    expect(page.locator("#message")).to_contain_text(message)
    expect(page.locator("body.saving")).to_have_count(0)


def standing(review):
    return {node: (decision.anomalous, decision.note) for node, decision in review.verdicts.items()}


@contextmanager
def command(words, folder):
    """A process that runs the command, and the address that it prints."""
    arguments = [sys.executable, "-m", *words, "--no-browser", "-q"]
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(line.split()[1] for line in process.stdout if line.startswith("Open "))
        finally:
            process.kill()


def test_one_key_judges_with_the_note_and_opens_the_next_case_and_one_undoes(served, open_page):
    server, review = served
    page = open_page(f"{server.address}#node={TOP}")
    page.keyboard.press("c")
    page.keyboard.type(f"an {MARKUP}\n")
    assert standing(review) == {}
    press(page, "a", f"Saved: {TOP} is anomalous")
    assert standing(review) == {TOP: (True, f"an {MARKUP}")}
    expect(page.locator("#case h2")).to_have_text(review.next(1)[0])
    page.select_option("[name=verdict]", "anomalous")
    expect(page.locator("#rows b")).to_have_text([TOP])
    expect(page.locator("#history p")).to_have_text(f"an {MARKUP}")
    page.click("#case h2")
    press(page, "u", "Undone")
    assert standing(review) == {}
    expect(page.locator("#note")).to_have_value(f"an {MARKUP}")


def test_a_group_is_judged_and_undone_at_once(served, open_page):
    server, review = served
    page = open_page(f"{server.address}#view=groups")
    press(page, "n", "group 1 is normal")
    assert standing(review) == dict.fromkeys(RING, (False, ""))
    expect(page.locator("#members .badge.normal")).to_have_count(len(RING))
    press(page, "u", "Undone")
    assert standing(review) == {}


def test_two_tabs_lose_nothing(served, open_page):
    server, review = served
    first, second = (open_page(f"{server.address}#node={node}") for node in ("n1", "n2"))
    press(first, "a", "Saved")
    press(second, "n", "Saved")
    press(first, "u", "Nothing was undone")
    assert standing(review) == {"n1": (True, ""), "n2": (False, "")}
    expect(first.locator("#undo")).to_contain_text("n2 normal")
    expect(first.locator("#dateline")).to_contain_text("2 judged")


def test_a_key_that_is_held_down_gives_one_verdict(served, open_page):
    server, review = served
    page = open_page(server.address)
    for _ in range(3):
        page.keyboard.down("a")
        expect(page.locator("#undo")).to_be_visible()
        expect(page.locator("body.saving")).to_have_count(0)
    assert len(review.verdicts) == 1


def test_the_reports_command_serves_and_what_the_page_shows_survives_kill_9(open_page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(["demo", "-q", "--folder", "my bank", "--seed", "3", "--report", "report.html"]) == 0
    report = open_page((tmp_path / "report.html").as_uri())
    top = report.locator("#case h2").text_content()
    expect(report.locator("#verdict")).to_have_count(0)
    report.click("#tabs a:has-text('Overview')")
    words = shlex.split(report.locator("#run code").text_content())
    with command(words, tmp_path) as (process, address):
        page = open_page(f"{address}#sort=rank")
        expect(page.locator("#case h2")).to_have_text(top)
        page.keyboard.press("a")
        page.wait_for_selector("#message:has-text('Saved')")
        process.kill()
        process.wait()
    (file,) = tmp_path.glob("*.verdicts")
    assert [decision.anomalous for decision in VerdictFile(file).current().values()] == [True]
    with command(words, tmp_path) as (process, address):
        page = open_page(f"{address}#verdict=anomalous")
        expect(page.locator("#rows b")).to_have_text([top])
        process.kill()
        process.wait()
        page.fill("#note", "kept")
        page.click("#verdict .normal")
        expect(page.locator("#message")).to_contain_text("does not answer")
        expect(page.locator(".title .badge")).to_have_text("anomalous")
        expect(page.locator("#note")).to_have_value("kept")
