import re
import shutil
from contextlib import ExitStack
from functools import cache

import pytest
from web.sample import sample_graph, sample_model, serving
from web.shapes import shapes_sample

from oddnode import write_report

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
ENGINES = {
    "chromium": (["chromium", "chromium-browser", "google-chrome"], {"args": QUIET}),
    "firefox": (["firefox-esr", "firefox"], {"channel": "moz-firefox"}),
}
# The page turns a failed promise into a notice, which would hide a mistake in its own code.
REPORT_SCRIPT_ERRORS = """addEventListener("unhandledrejection", ({ reason }) =>
    /^(Type|Reference|Range)Error/.test(reason.name) && console.log(`Script error: ${reason}`))"""


@pytest.fixture(scope="session")
def bank():
    graph = sample_graph()
    return sample_model(graph), graph


@pytest.fixture(scope="session")
def shapes():
    return shapes_sample()


@pytest.fixture(scope="package")
def launch():
    """Gives the one browser of each engine, which starts when it is first asked for."""
    api = pytest.importorskip("playwright.sync_api")
    api.expect.set_options(timeout=20_000)

    @cache
    def browser(engine):
        programs, settings = ENGINES[engine]
        if not (path := next(filter(None, map(shutil.which, programs)), None)):
            pytest.skip(f"put {programs[0]} on PATH")
        return getattr(playwright, engine).launch(executable_path=path, **settings)

    with api.sync_playwright() as playwright:
        yield browser


@pytest.fixture
def engine():
    """`in_both_browsers` overrides this."""
    return "chromium"


@pytest.fixture
def open_page(launch, engine):
    """Opens an address. Any script error, dialog, blocked content or request for elsewhere fails the test."""
    context, trouble = launch(engine).new_context(viewport={"width": 1400, "height": 900}), []
    context.add_init_script(REPORT_SCRIPT_ERRORS)

    def visit(address):
        page, home = context.new_page(), (address.partition("?")[0].partition("#")[0], "blob:", "data:")
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on(
            "console",
            lambda message: (
                re.search("Security.Policy|Script error", message.text) and trouble.append(message.text)
            ),
        )
        page.on("request", lambda request: request.url.startswith(home) or trouble.append(request.url))
        page.goto(address)
        page.wait_for_selector("body[data-view], #notices div")
        return page

    yield visit
    context.close()
    assert trouble == []


@pytest.fixture(params=["report", "server"])
def host(request, open_page, tmp_path):
    """Opens a model's page, once as a report and once from the server."""
    with ExitStack() as stack:

        def visit(model, graph):
            if request.param == "server":
                return open_page(stack.enter_context(serving(model, graph))[0].address)
            write_report(tmp_path / "report.html", model, graph, name="sample bank")
            return open_page((tmp_path / "report.html").as_uri())

        yield visit


@pytest.fixture
def page(host, bank):
    return host(*bank)
