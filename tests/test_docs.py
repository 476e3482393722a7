"""The examples in the README and the docs run, and their links lead somewhere."""

import io
import re
import shlex
import shutil
import sys
import webbrowser
from pathlib import Path

import pytest
from example_files import demo_tables, make_described, make_inputs
from typer.main import get_command

import oddnode
from oddnode.bench import cells, peers, worker
from oddnode.cli import app, run
from oddnode.datasets import named
from oddnode.web.server import Server

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))
WITH_BENCH = [page for page in PAGES if "\noddnode bench" in page.read_text(encoding="utf-8")]
each_page = pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(python|sh|toml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def commands(code):
    lines = code.replace("\\\n", "").splitlines()
    return filter(None, (shlex.split(line, comments=True) for line in lines))


def run_example(arguments, tables, with_bench):
    """Only a command that needs a cluster or a GPU, or never ends, is merely parsed."""
    name, *rest = arguments
    if name.startswith("-") or "--help" in rest:
        assert run(arguments) == 0
        return
    values = get_command(app).commands[name].make_context(name, rest).params
    if values.get("ray") or values.get("device") == "cuda" or values.get("follow"):
        return
    if name != "bench" or with_bench:
        if tables:
            make_inputs(name, values, tables)
        assert run(arguments) == 0, arguments


@pytest.fixture
def run_page(in_demo_folder, demo_files, monkeypatch):
    monkeypatch.setattr(Server, "run", lambda server: None)  # `oddnode review` does all but wait for requests
    monkeypatch.setattr(webbrowser, "open", lambda address: True)
    monkeypatch.setattr(peers, "pyod_version", lambda: None)
    shell = {
        "cd": monkeypatch.chdir,
        "mv": shutil.move,
        "cp": shutil.copy,
        "mkdir": lambda name: Path(name).mkdir(),
    }

    def run_blocks(page, with_bench=False):
        tables, names = demo_tables(demo_files), {"__name__": "example"}
        stand_ins = None if page.name.startswith("tutorial") else tables  # a tutorial makes its own files
        for language, code in blocks(page):
            if language == "python":
                exec(code, names)
            elif language == "toml":
                make_described(code, stand_ins or {})
            for words in commands(code) if language == "sh" else ():
                if "|" in words:
                    piped = tables["edges"].to_csv(index=False).encode()
                    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
                    words = words[words.index("|") + 1 :]
                if words[0] == "oddnode":
                    run_example(words[1:], stand_ins, with_bench)
                elif words[0] in shell:
                    shell[words[0]](*words[1:])

    return run_blocks


@each_page
def test_examples_run(page, run_page):
    run_page(page)


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_BENCH, ids=lambda page: page.name)
def test_benchmarks_run_briefly_with_one_small_graph_for_every_data_set(
    page, run_page, tmp_path, monkeypatch
):
    def fit_briefly(_, method, parameters, graph, path):
        brief = {
            name: 1 for name, value in parameters.items() if value and name.endswith(worker._REPETITIONS)
        }
        cost = {"seconds": 0, "peak_bytes": 0}
        worker.write_tree(worker._run(method, parameters | brief, graph) | cost, path)
        return ""

    oddnode.io.write_graph(small := tmp_path / "small.mat", oddnode.generate(200, 800, 8))
    monkeypatch.setattr(named, "find_dataset", lambda name, folder=None: named.Location(name, small))
    monkeypatch.setattr(cells.Cells, "_make", fit_briefly)
    run_page(page, with_bench=True)


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert not [page.name for page in PAGES if f"](docs/{page.name}) |" not in readme]


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings}
