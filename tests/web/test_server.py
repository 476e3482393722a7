"""The server's answers and refusals, over real connections to one that the test starts."""

import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from web.sample import PLAIN, SHOP, TOP, serving

import oddnode
from oddnode.cli import run
from oddnode.datasets.demo import write_demo
from oddnode.web.server import Server, listen, listen_for

VERDICT = {"ids": [TOP], "action": "anomalous"}


def client_of(server):
    home, token = server.address.split("/?token=")
    return httpx.Client(
        base_url=home, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60
    )


@pytest.fixture(scope="module")
def served(bank):
    with serving(*bank) as (server, review), client_of(server) as client:
        yield server, review, client


def test_it_listens_on_loopback_only():
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize(
    "headers",
    [
        {"Authorization": ""},
        {"Authorization": "Bearer wrong"},
        {"Authorization": b"Bearer \xe9"},
        {"Host": "other.invalid"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
    ],
)
def test_a_wrong_token_host_or_origin_is_refused(served, headers):
    _, review, client = served
    assert client.post("/api/decide", json=VERDICT, headers=headers).status_code == 403
    assert review.verdicts == {}


def test_the_page_itself_holds_no_data_and_the_browsers_address_works_once(served):
    server, _, client = served
    assert "sample bank" not in client.get("/").text
    assert client.get("/?token=wrong").status_code == 403
    assert client.get(server.address, headers={"Host": "other.invalid"}).status_code == 403
    assert client.get(server.first_address, follow_redirects=True).url == server.address
    assert client.get(server.first_address).status_code == 403
    assert client.get(server.address).headers["Content-Security-Policy"] == "frame-ancestors 'none'"


@pytest.mark.parametrize("path", ["/assets/page.html", "/%2e%2e/server.py", "/api/_review", "/api/name"])
def test_no_file_is_served(served, path):
    assert served[2].get(path).status_code == served[2].post(path).status_code == 404


@pytest.mark.parametrize(
    ("question", "body"),
    [
        ("decide", "[]"),
        ("decide", "{"),
        pytest.param("decide", "[" * 100_000, id="nested"),
        pytest.param("decide", '{"ids": ["top"], "action": "normal"}' + " " * 8_000_000, id="large"),
        ("decide", '{"ids": ["top"], "action": "no"}'),
        ("decide", '{"ids": [["top"]], "action": "normal"}'),
        ("decide", '{"ids": ["top", "nobody"], "action": "normal"}'),
        ("decide", '{"ids": [], "action": "normal"}'),
        ("decide_events", '{"rows": [99999], "action": "normal"}'),
        ("note", '{"ids": ["nobody"], "text": "x", "replaces": ""}'),
        ("note", '{"ids": ["top"], "text": "\\ud800", "replaces": ""}'),
        ("undo", '{"step": 1}'),
        ("decisions", '{"start": "last week", "end": ""}'),
        ("nodes", '{"positions": [99999]}'),
        ("node", '{"id": "top", "most": -1}'),
    ],
)
def test_a_bad_request_gets_a_message_and_changes_nothing(served, question, body):
    _, review, client = served
    response = client.post(f"/api/{question}", content=body)
    assert (response.status_code, response.text[-1], review.verdicts) == (400, ".", {})


@pytest.mark.slow
def test_a_half_sent_request_does_not_keep_a_stopped_server_alive(bank):
    with socket.socket() as connection:
        with serving(*bank) as (server, _), client_of(server) as client:
            host, token = client.base_url.netloc.decode(), client.headers["Authorization"]
            connection.connect((client.base_url.host, client.base_url.port))
            head = f"POST /api/about HTTP/1.1\r\nHost: {host}\r\nAuthorization: {token}\r\nContent-Length: 9"
            connection.sendall(f"{head}\r\n\r\n{{".encode())
            client.post("/api/about", json={})
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_a_review_returns_to_its_own_port_unless_that_is_taken(tmp_path):
    with listen_for(str(tmp_path)) as first, listen_for(str(tmp_path)) as second:
        port = first.getsockname()[1]
        assert second.getsockname()[1] != port
    with listen_for(str(tmp_path)) as again:
        assert again.getsockname()[1] == port


def test_a_hub_answers_with_a_sample_of_its_events_and_bins_of_them_all(served):
    answer = served[2].post("/api/node", json={"id": SHOP, "most": 10}).json()
    assert len(answer["events"]["columns"]["row"]) < 100
    assert answer["own"]["n_events"] == [sum(answer["details"]["bins"]["columns"]["count"])] == [len(PLAIN)]


def test_verdicts_that_arrive_together_are_all_kept(bank, tmp_path):
    with serving(*bank, tmp_path / "verdicts") as (server, review), client_of(server) as client:
        with ThreadPoolExecutor(4) as pool:
            pool.map(lambda node: client.post("/api/decide", json=VERDICT | {"ids": [node]}), PLAIN[:12])
        assert sorted(review.verdicts) == sorted(PLAIN[:12])


def test_a_busy_port_or_a_damaged_file_is_refused_before_reading(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with listen(0) as listener:
        assert run(["review", "absent.csv", "--port", str(listener.getsockname()[1])]) == 1
    assert "Choose another --port" in capsys.readouterr().err
    (tmp_path / "mine").write_text("not a database, but long enough to be taken for one")
    assert run(["review", "absent.csv", "--verdicts", "mine"]) == 1
    assert "not a verdict file" in capsys.readouterr().err
    assert (tmp_path / "mine").read_text().startswith("not a database")
    assert run(["review", "-"]) == 1
    assert "Add --verdicts" in capsys.readouterr().err
    assert run(["review", "absent.csv", "--verdicts", "nowhere/mine"]) == 1
    assert "there is no folder" in capsys.readouterr().err


@pytest.mark.slow
def test_the_command_shows_a_monitors_alerts_and_refuses_those_of_other_data(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    payments, _ = write_demo(tmp_path)
    oddnode.Auto(n_jobs=1).fit(oddnode.read_graph(payments)).save("model")
    with oddnode.Monitor(oddnode.load("model"), state="state") as monitor:
        alerted = set(monitor.update(payments).alerts["node"])
    desks = []
    monkeypatch.setattr(Server, "run", lambda server: desks.append(server._desk))
    options = ["--state", "state", "--no-browser", "-q"]
    assert run(["review", str(payments), "--model", "model", *options]) == 0
    new = desks[0].nodes(desks[0].standing()["tags"]["new"])
    assert set(new["id"]) == alerted != set()
    assert desks[0].node(new["id"][0], 1)["details"]["alerts"][-1]["end"] == new["end"][0] > 1e9
    (tmp_path / "other.csv").write_text("source,target\na,b\nb,c\n")
    assert run(["review", "other.csv", *options]) == 1
    assert "No id matches" in capsys.readouterr().err
