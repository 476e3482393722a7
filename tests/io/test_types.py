"""Which ids are the same node, what type it has, and what links it to others."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from oddnode import OddnodeError, read_graph
from oddnode.io import write_graph

PAIRS = [(1 + row % 20, 1 + row * 7 % 8) for row in range(40)]
LOGINS = "account,device,ip,time\na,D1,10.0.0.1,5\nb,D1,10.0.0.2,6\nb,D2,n/a,7\nb,D1,10.0.0.2,8\n"


def pairs_under(header, row="{},{}"):
    return "\n".join(filter(None, [header, *(row.format(*pair) for pair in PAIRS)]))


def types(graph):
    return dict(zip(graph.ids.tolist(), np.array(graph.type_names)[graph.types].tolist(), strict=True))


def sizes(graph):
    return {name: len(graph.of_type(name)) for name in graph.type_names}


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("account_id,merchant_id", "account", "merchant"),
        ("patient_id,doctor_id", "patient", "doctor"),
        ("userId,videoId", "user", "video"),
        ("Kunde,Laden", "kunde", "laden"),
    ],
)
def test_differently_named_ends_are_two_types(save, header, first, second):
    path = save("e.csv", pairs_under(header))
    graph = read_graph(path)
    assert sizes(graph) == {first: 20, second: 8}
    assert types(graph)[f"{header.split(',')[1]} 7"] == second
    assert read_graph(path, bipartite=False).n_nodes == 20
    own_ids = read_graph(save("e.csv", pairs_under(header, "u{},p{}")))
    assert (types(own_ids)["u7"], types(own_ids)["p7"]) == (first, second)


@pytest.mark.parametrize(
    "header",
    ["payer,payee", "txId1,txId2", "user_id,friend_id", "user,to_user", "account_a,account_b", "u,v"],
)
def test_ends_that_make_a_pair_are_one_type(save, header):
    graph = read_graph(save("e.csv", pairs_under(header)))
    assert (graph.n_nodes, graph.types) == (20, None)


@pytest.mark.parametrize("row", ["k{},k{}", "{}07310458,{}07310458"])
def test_ids_that_do_not_meet_by_chance_are_the_same_nodes(save, row):
    assert read_graph(save("e.csv", pairs_under("Ordonnateur,Bénéficiaire", row))).n_nodes == 20


def test_two_types_stay_apart_when_a_frame_has_written_their_ids_as_floats(save):
    graph = read_graph(save("e.csv", pairs_under("user_id,shop_id", "{}.0,{}.0")))
    assert sizes(graph) == {"user": 20, "shop": 8}


def test_the_links_of_a_lone_table_take_their_time_from_serials():
    table = {"id": ["a", "b"], "phone": ["555", "555"], "submitted_at": [45_322.5, 45_323]}
    assert read_graph(table, link_on="phone").events.times.tolist() == [1_706_702_400, 1_706_745_600]


def test_names_that_leave_it_open_are_asked_about(save):
    with pytest.raises(OddnodeError, match=r"--bipartite.*--no-bipartite"):
        read_graph(save("e.csv", pairs_under("customer_id,seller_id")))


def test_without_a_header_bipartite_is_suggested_or_marked(save):
    path = save("e.csv", pairs_under("", "{},{},2024-06-19,4"))
    assert any("--bipartite" in note for note in read_graph(path).notes)
    assert sizes(read_graph(path, bipartite=True)) == {"source": 20, "target": 8}
    assert read_graph(save("out.shops", pairs_under("% bip unweighted", "{} {}"))).n_nodes == 28


def test_null_markers_are_skipped_and_counted(save):
    graph = read_graph(save("e.csv", "source,target\na,NA\nb,\\N\nNULL,c\nNA,d\nd,a\n"))
    assert graph.ids.tolist() == ["a", "d", "NA"]
    assert "e.csv: skipped 2 rows for lack of an end." in graph.notes


def test_a_wallet_in_two_letter_cases_is_one_node(save, column):
    one, other = ("0x" + digits * 10 for digits in ("aB3f", "77Cd"))
    edges = save("e.csv", f"from,to\n{one},{other.lower()}\n{other},{one.lower()}\n")
    assert read_graph(edges).ids.tolist() == [other.lower(), one.lower()]
    assert column(read_graph(edges, {"address": [one, other], "age": [5, 6]}), "age") == {one: 5, other: 6}


def test_numbered_classes_are_left_out_and_can_be_the_label(save):
    files = [(1, 2), (2, 3)], save("n.csv", "txId,x,class\n1,0.5,1\n2,0.1,2\n3,0.2,unknown\n")
    assert [column.name for column in read_graph(*files).columns] == ["x"]
    assert read_graph(*files, label="class=1").labels.tolist() == [1, 0, -1]
    with pytest.raises(OddnodeError, match=r"row 3.*'2' is not a verdict.*--label class=VALUE"):
        read_graph(*files, label="class")
    with pytest.raises(OddnodeError, match="Unknown anomalous value"):
        read_graph(*files, label="class=illicit")


def test_several_node_tables_are_types_that_share_columns_by_name(save, column):
    firms = save("leaks-firms.csv", "node_id,name,founded,land\n1,Acme Ltd,1999,MT\n2,Bolt Ltd,2004,CY\n")
    people = save("leaks-people.csv", "node_id,name,land\n8,Ann Lee,DE\n9,Bo Ek,MT\n")
    graph = read_graph(save("e.csv", "node_id_start,node_id_end\n8,1\n9,2\n9,1\n"), [firms, people])
    assert types(graph) == {"1": "firms", "2": "firms", "8": "people", "9": "people"}
    assert graph.names.tolist() == ["Acme Ltd", "Bolt Ltd", "Ann Lee", "Bo Ek"]
    assert column(graph, "founded") == {"1": 1999, "2": 2004, "8": None, "9": None}
    assert column(graph, "land") == {"1": "MT", "2": "CY", "8": "DE", "9": "MT"}


def test_node_tables_of_the_same_nodes_join_and_must_agree(column):
    edges, ages = [("a", "b")], {"id": ["a", "b"], "age": [30, 40]}
    graph = read_graph(edges, [ages, {"id": ["b", "a"], "debt": [2, 3]}])
    assert (graph.attributes.tolist(), graph.types) == ([[30, 3], [40, 2]], None)
    with pytest.raises(OddnodeError, match="Node 'b' is in two node tables, and 'age' in node table 2"):
        read_graph(edges, [ages, {"id": ["b"], "age": [41]}])


def test_node_tables_find_their_type_by_column_file_or_key(save, column):
    edges = save("e.csv", pairs_under("user_id,shop_id"))
    users, shops = pd.DataFrame({"id": range(1, 21), "age": 30}), pd.DataFrame({"id": range(1, 9), "size": 5})
    for nodes in (
        {"user": users, "shop": shops},
        [users.rename(columns={"id": "User ID"}), shops.rename(columns={"id": "shop"})],
        [save("users.csv", users.to_csv(index=False)), save("shops.csv", shops.to_csv(index=False))],
    ):
        graph = read_graph(edges, nodes)
        assert sizes(graph) == {"shop": 8, "user": 20}
        assert (column(graph, "size")["shop_id 7"], column(graph, "size")["user_id 7"]) == (5, None)


def test_a_dict_of_frames_names_relations():
    paid = pd.DataFrame({"from": ["a"], "to": ["b"], "amount": [2.5]})
    called = pd.DataFrame({"caller": ["b"], "callee": ["c"]})
    events = read_graph({"paid": paid, "called": called}).events
    assert [(r.name, r.directed) for r in events.relations] == [("paid", True), ("called", False)]
    np.testing.assert_array_equal(events.amounts, [2.5, np.nan])
    whole = read_graph({"edges": paid, "nodes": pd.DataFrame({"id": ["a", "b"], "age": [3, 4]})})
    assert (whole.n_edges, whole.n_attributes) == (1, 1)


def test_types_and_names_come_from_columns_that_are_then_no_attributes():
    nodes = {"id": ["a", "b", "c"], "role": ["Shop", "user", "user "], "title": ["Deli", None, "Cy"]}
    graph = read_graph([("a", "b"), ("c", "d")], nodes, type_column="role", name_column="title")
    assert types(graph) == {"a": "Shop", "b": "user", "c": "user", "d": "node"}
    assert [graph.display_name(at) for at in range(4)] == ["Deli", "b", "Cy", "d"]
    assert graph.n_attributes == 0


def test_links_from_a_log_and_a_node_table(save, column):
    accounts = save("n.csv", "account,phone,age\na,0171,30\nb, 0171,40\nc,,50\n")
    devices = {"device": ["D1", "D2"], "age": [3, 4]}
    payments = save("e.csv", "payer,payee,time\na,c,1\n")
    graph = read_graph(
        [payments, save("l.csv", LOGINS)], [accounts, devices], link_on=["phone", "device", "IP"]
    )
    events = graph.events
    assert sizes(graph) == {"account": 3, "device": 2, "ip": 2, "phone": 1}
    assert [(r.name, r.link) for r in events.relations][1:] == [
        ("device", True),
        ("ip", True),
        ("phone", True),
    ]
    phone, device = graph.positions(["phone 0171", "device D1"])
    assert (graph.names[phone], graph.ids[graph.neighbours(phone)].tolist()) == ("0171", ["a", "b"])
    assert events.times[events.received(device)].tolist() == [5, 6, 8]
    assert (column(graph, "age")["device D2"], column(graph, "share of edges sent")["b"]) == (4, None)


def test_a_payment_links_its_payer_to_its_device(save):
    graph = read_graph(save("e.csv", "payer,payee,device\na,b,D1\n,b,D2\nc,b,D1\nc,a,\n"), link_on="device")
    assert graph.ids.tolist() == ["a", "b", "c", "device D1"]
    assert graph.ids[graph.neighbours(3)].tolist() == ["a", "c"]


@pytest.mark.parametrize("key", ["application_id", "id", "applicant"])
def test_a_lone_table_of_applications(save, column, key):
    text = f"{key},income,phone,email,applied_at,is_fraud\n"
    text += "p1,300,555,a@x.org,2024-01-01,1\np2,400,555,A@x.org,2024-01-02,1\np3,500,777,,2024-01-03,0\n"
    graph = read_graph(save("a.csv", text), link_on=["phone", "email"], label="is_fraud")
    assert graph.ids.tolist() == ["p1", "p2", "p3", "phone 555", "phone 777", "email a@x.org"]
    assert (graph.n_edges, graph.labels[:4].tolist(), column(graph, "income")["p2"]) == (
        5,
        [1, 1, 0, -1],
        400,
    )
    assert np.ptp(graph.events.times) == 2 * 86400


def test_a_lone_log_has_only_links_and_a_table_with_no_ids_is_asked_about(save):
    graph = read_graph(save("l.csv", LOGINS), link_on="device")
    assert (sizes(graph), len(graph.events)) == ({"account": 2, "device": 2}, 4)
    with pytest.raises(OddnodeError, match="--id-column"):
        read_graph(save("a.csv", "income,phone\n300,555\n400,555\n"), link_on="phone")


def test_tables_that_cannot_be_joined_are_refused(save):
    dated, logins = save("e.csv", "payer,payee,time\na,b,2024-01-31\n"), save("l.csv", LOGINS)
    with pytest.raises(OddnodeError, match=r"e\.csv are dates, and those in l\.csv are plain steps"):
        read_graph([dated, logins], link_on="device")
    with pytest.raises(OddnodeError, match=r"n\.csv has a row for each 'id'.*--nodes"):
        read_graph([dated, save("n.csv", "id,age,land\na,30,DE\nb,40,FR\n")])
    with pytest.raises(OddnodeError, match="given twice"):
        read_graph([dated, dated])
    with pytest.raises(OddnodeError, match=r"column to link on: 'devise'\. Did you mean 'device'"):
        read_graph(logins, link_on=["ip", "devise"])


def test_columns_of_zeros_make_no_word_counts():
    nodes = {"id": ["a", "b"], "age": [3, 4]} | {f"z{at}": [0, 0] for at in range(60)}
    assert not sparse.issparse(read_graph([("a", "b")], nodes).attributes)


def test_a_graph_folder_takes_options_and_keeps_its_events_and_types(save, tmp_path):
    files = save("l.csv", LOGINS), save("n.csv", "account,age,debt\na,30,5\nb,40,7\n")
    write_graph(tmp_path / "graph", read_graph(*files, link_on="device"))
    direct = read_graph(*files, link_on="device", ignore="debt")
    again = read_graph(tmp_path / "graph", ignore="debt")
    assert (again.fingerprint, again.names.tolist()) == (direct.fingerprint, direct.names.tolist())


@pytest.mark.parametrize(
    ("name", "first", "second", "are_one"),
    [
        ("device", "D1", "D1\0\0", True),
        ("device", "aB3x", "Ab3X", False),
        ("device", "3F2504E0-4F89-11D3", "3f2504e0-4f89-11d3", True),
        ("address", "12 Rue Mère", "12  RUE ME\u0300RE", True),
        ("phone", "(0171) 555-12", "0171 55512", True),
        ("iban", "DE89 3704", "de893704", True),
        ("ip", "1.11.1.1", "11.1.1.1", False),
    ],
)
def test_spellings_of_one_identifier_link_within_and_across_tables(name, first, second, are_one):
    lone = read_graph({"id": ["a", "b"], name: [first, second]}, link_on=name)
    edges = {"payer": ["a"], "payee": ["b"], name: [first]}
    joined = read_graph(edges, {"id": ["a", "b"], name: [None, second]}, link_on=name)
    assert sizes(lone)[name] == sizes(joined)[name] == 2 - are_one
    assert lone.ids[-1] == f"{name} {lone.names[-1]}"


def test_a_table_of_identifiers_gives_their_spelling(column):
    accounts = {"account": ["a", "b"], "phone": ["017155", "0171-55"]}
    graph = read_graph([("a", "b")], [accounts, {"phone": ["(0171) 55"], "age": [3]}], link_on="phone")
    assert column(graph, "age") == {"a": None, "b": None, "phone (0171) 55": 3}


def test_a_direction_that_only_the_order_of_columns_gives_is_stated():
    table = {"item_id": ["s"], "account_id": ["a"], "amount": [2.5]}
    assert "Amounts go from 'item_id'; if not, give --source-column." in " ".join(read_graph(table).notes)
    graph = read_graph(table, source_column="account_id")
    assert graph.ids[graph.events.sources].tolist() == ["a"]
    assert "Amounts go from" not in " ".join(graph.notes)


@pytest.mark.parametrize("filler", ["0000000000", "999-999-9999", "123456789", "0.0.0.0"])
def test_a_placeholder_links_nobody(filler):
    table = {"id": list("abcd"), "age": [20, 30, 40, 50], "phone": ["0171 555", "0171 555", filler, filler]}
    assert read_graph(table, link_on="phone").n_edges == 2
